package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"pinot-router/internal/history"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

const defaultHistoryLimit = 100

var errNoHistory = errorf(wire.KindFeatureOff, "this daemon keeps no history; start it with --data-dir")

// historyPage answers with one page of a read. Filters are the parameters that the read takes beyond the usual ones.
func historyPage[Page any](s *Server, read func(*history.Journal, context.Context, history.Query) (Page, error), filters ...string) handler {
	known := append([]string{"since", "until", "cursor", "limit"}, filters...)
	return func(w http.ResponseWriter, r *request) error {
		if s.opts.History == nil {
			return errNoHistory
		}
		q, err := s.historyQuery(r.params(), known)
		if err != nil {
			return err
		}
		for _, kind := range q.Kinds {
			if onlyInTimeline(kind) {
				return errorf(wire.KindBadRequest, "%s is recorded only in the cluster's timeline; ask with no table", kind)
			}
		}
		q.Tables, err = s.historyTables(r)
		if err != nil {
			return err
		}
		if err := s.historyReads.acquire(); err != nil {
			return err
		}
		defer s.historyReads.release()
		catalog := s.opts.Router.View().Catalog
		q.SegmentExists = slices.ContainsFunc(q.Tables, func(table string) bool { return holds(catalog.Table(table), q.Segment) })
		page, err := read(s.opts.History, r.Context(), q)
		if err != nil {
			return historyError(err)
		}
		return writeJSON(w, r, page)
	}
}

func historyError(err error) error {
	switch {
	case errors.Is(err, context.Canceled): // the caller has left, which is no fault of the history
		return err
	case errors.Is(err, history.ErrBadCursor):
		return errorf(wire.KindBadCursor, "%v", err)
	case errors.Is(err, history.ErrOtherReplica):
		return errorf(wire.KindOtherReplica, "%v", err)
	}
	return errorf(wire.KindUnavailable, "history is unavailable: %v", err)
}

// historyTables resolves a name as a query would, in a catalog that also has the tables that only the journal knows.
// That includes all of them while ZooKeeper has not been reached yet.
func (s *Server) historyTables(r *request) ([]string, error) {
	recorded, err := s.opts.History.Tables()
	if err != nil {
		return nil, historyError(err)
	}
	view := s.opts.Router.View()
	notLoaded := view.Loaded()
	tables := slices.Clone(view.Catalog.Tables())
	for _, name := range recorded {
		if view.Catalog.Table(name) == nil {
			tables = append(tables, routing.NewTable(name, routing.Absent))
		}
	}
	view.Cluster = &routing.Cluster{Catalog: routing.NewCatalog(tables, view.Catalog.LogicalTables())}
	target, err := query.Resolve(view, r.table(), r.database(), r.access)
	if e, ok := errors.AsType[*routing.Error](err); ok && e.Kind == routing.NotFound {
		if notLoaded != nil {
			return nil, notLoaded
		}
		return nil, errorf(wire.KindNotFound, "%v, and has no history", err)
	}
	var names []string
	for _, t := range target.Tables {
		if t.Status().Phase == routing.Unfollowed && !slices.Contains(recorded, t.Name()) {
			return nil, errorf(wire.KindNotFollowed, "table %s is left out by this daemon's table filter; ask one that follows it", t.Name())
		}
		names = append(names, t.Name())
	}
	return names, err
}

// historyQuery refuses a parameter that it does not know, or a mistyped filter would seem to match everything.
func (s *Server) historyQuery(p *params, known []string) (history.Query, error) {
	for name := range p.Values {
		if !slices.Contains(known, name) {
			p.fail("unknown parameter %.40q; this route takes %s", name, strings.Join(known, ", "))
		}
	}
	q := history.Query{
		SinceMs: historyTime(p, "since"),
		UntilMs: historyTime(p, "until"),
		Segment: p.Get("segment"),
		Server:  p.Get("server"),
		Kinds:   p.kinds(),
		Oldest:  p.Get("order") == "oldest",
		Cursor:  p.Get("cursor"),
		Limit:   p.count("limit", defaultHistoryLimit, 1, wire.MaxHistoryLimit),
	}
	if q.UntilMs != 0 && q.UntilMs < q.SinceMs {
		p.fail("until is before since")
	}
	if order := p.Get("order"); order != "" && order != "newest" && order != "oldest" {
		p.fail("order must be newest or oldest, not %.40q", order)
	}
	// A name that no server has now is taken for the instance id of one that has gone.
	if servers := s.opts.Router.View().Servers; servers != nil && q.Server != "" {
		if ids := inspect.ServersNamed(servers, q.Server); len(ids) == 1 {
			q.Server = ids[0]
			q.ServerExists = true
		} else if len(ids) > 1 {
			p.fail("%d servers go by the name %q; give an instance id", len(ids), q.Server)
		}
	}
	return q, p.err
}

// historyTime returns zero only if the parameter is not given.
func historyTime(p *params, name string) int64 {
	text := p.Get(name)
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		return max(ms, 1)
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return max(t.UnixMilli(), 1)
	}
	if text != "" {
		p.fail("%s must be epoch milliseconds or a time such as 2025-09-30T03:12:00Z, not %.40q", name, text)
	}
	return 0
}
