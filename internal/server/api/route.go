package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/capacity"
	"pinot-router/internal/server/wire"
)

// answer routes the query in a request's body.
func (s *Server) answer(w http.ResponseWriter, r *request) (*routing.Answer, wire.RouteRequest, error) {
	var body wire.RouteRequest
	var text bytes.Buffer
	text.Grow(int(min(r.ContentLength, s.opts.Config().Limits.RequestBytes)) + bytes.MinRead)
	_, err := text.ReadFrom(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, capacity.ErrNoMemory) {
		return nil, body, err
	}
	if err := cmp.Or(err, json.Unmarshal(text.Bytes(), &body)); err != nil {
		return nil, body, errorf(wire.KindBadRequest, "the request's body is not the expected JSON: %v", err)
	}
	if body.SQL == "" {
		return nil, body, errorf(wire.KindBadRequest, `the request has no "sql"`)
	}
	req := query.Request{SQL: body.SQL, Database: r.database(), QueryOptions: body.QueryOptions, Access: r.access, Done: r.Context().Done()}
	if body.RequestID != nil {
		req.RequestID = *body.RequestID
	} else {
		req.RequestID = s.queryRequests.Add(1) - 1
	}
	view, err := s.currentView(r, tableInSQL(r, body.SQL))
	if err != nil {
		return nil, body, err
	}
	answer, err := query.Route(view, req)
	if err != nil {
		return nil, body, cmp.Or(r.Context().Err(), err)
	}
	setStaleness(w, answer.Stale, view.Now)
	return answer, body, nil
}

func (s *Server) route(w http.ResponseWriter, r *request) error {
	answer, body, err := s.answer(w, r)
	if err != nil {
		return err
	}
	var explanation []byte
	if body.Explain {
		explained, err := limited(r, s.walks, func() (wire.Explanation, error) {
			return inspect.Explain(r.Context(), answer, body.Segment)
		})
		if err != nil {
			return err
		}
		explanation, err = json.Marshal(explained)
		if err != nil {
			return err
		}
	}
	return s.writeRoutes(w, r, answer.Tables, func(out *stream) { writeAnswer(out, answer, explanation) })
}

func (s *Server) explain(w http.ResponseWriter, r *request) error {
	answer, body, err := s.answer(w, r)
	if err != nil {
		return err
	}
	return writeLimited(w, r, s.walks, func() (wire.ExplainResponse, error) {
		explanation, err := inspect.Explain(r.Context(), answer, body.Segment)
		return wire.ExplainResponse{Explanation: explanation, LagMs: answer.Stale.LagMs(), Freshness: inspect.Freshness(answer.Stale)}, err
	})
}

func setLag(w http.ResponseWriter, stale routing.Staleness) {
	w.Header().Set(wire.LagHeader, strconv.FormatInt(stale.LagMs(), 10))
}

func setStaleness(w http.ResponseWriter, stale routing.Staleness, now time.Time) {
	setLag(w, stale)
	w.Header().Set(wire.StaleHeader, strconv.FormatBool(stale.Is()))
	if stale.Is() {
		w.Header().Set(wire.StaleSecondsHeader, strconv.Itoa(int(now.Sub(stale.Since).Seconds())))
	}
}

// writeRoutes streams an answer that names the segments of some routes, unless too many large ones are under way.
func (s *Server) writeRoutes(w http.ResponseWriter, r *request, routes []routing.TableRoute, body func(*stream)) error {
	var size, pruned, unavailable int
	for i := range routes {
		size += routes[i].Size()
		pruned += routes[i].Pruned
		unavailable += routes[i].Unavailable.Len()
	}
	if size >= s.opts.Config().Limits.LargeAnswerSize {
		if err := s.large.acquire(); err != nil {
			return err
		}
		defer s.large.release()
	}
	s.metrics.kept.Add(float64(size))
	s.metrics.pruned.Add(float64(pruned))
	if unavailable > 0 {
		s.metrics.incomplete.Inc()
	}
	w.Header().Set(wire.UnavailableHeader, strconv.Itoa(unavailable))
	writeStream(w, r.Request, http.StatusOK, body)
	return nil
}

// writeAnswer writes a wire.RouteResponse. The explanation is JSON, or nil.
func writeAnswer(out *stream, answer *routing.Answer, explanation []byte) {
	out.raw(`{"tables":[`)
	for i := range answer.Tables {
		out.comma(i)
		writeTable(out, &answer.Tables[i])
	}
	out.raw("]")
	if answer.Boundary != nil {
		out.raw(`,"timeBoundary":{"timeColumn":`)
		out.string(answer.Boundary.Column)
		out.stringField("timeValue", answer.Boundary.Value)
		out.raw("}")
	}
	if len(answer.Disabled) > 0 {
		out.field("disabledTables")
		out.strings(answer.Disabled)
	}
	if len(answer.Missing) > 0 {
		out.field("missingTables")
		out.strings(answer.Missing)
	}
	out.intField("lagMs", int(answer.Stale.LagMs()))
	out.field("stale")
	out.raw(strconv.FormatBool(answer.Stale.Is()))
	if answer.Stale.Is() {
		out.stringField("staleReason", answer.Stale.Reason.Error())
		out.raw(`,"staleSinceMs":` + strconv.FormatInt(answer.Stale.Since.UnixMilli(), 10))
	}
	if explanation != nil {
		out.raw(`,"explanation":` + string(explanation))
	}
	out.raw("}")
}

func writeTable(out *stream, route *routing.TableRoute) {
	out.raw(`{"table":`)
	out.string(route.Table)
	out.raw(`,"servers":[`)
	for i := range route.Servers {
		out.comma(i)
		writeServer(out, &route.Servers[i])
	}
	out.raw(`],"unavailableSegments":`)
	out.segments(route.Unavailable)
	out.intField("numPrunedSegments", route.Pruned)
	out.raw("}")
}

func writeServer(out *stream, share *routing.ServerRoute) {
	server := share.Server
	out.raw(`{"instance":`)
	out.string(server.ID)
	out.stringField("host", server.Host)
	out.intField("port", server.Port)
	out.intField("grpcPort", server.GRPCPort)
	out.intField("nettyTlsPort", server.NettyTLSPort)
	out.intField("queryServerPort", server.QueryServerPort)
	out.intField("queryMailboxPort", server.QueryMailboxPort)
	out.stringField("adminUrl", server.AdminURL)
	out.intField("pool", server.Pool)
	out.raw(",")
	writeSegmentLists(out, share)
	out.raw("}")
}
