package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/compare"
	"pinot-router/internal/server/wire"
)

func (s *Server) brokers(w http.ResponseWriter, r *request) error {
	view := s.opts.Router.View()
	if err := view.Loaded(); err != nil {
		return err
	}
	answer := wire.BrokersResponse{Brokers: []wire.Broker{}, Forwarding: s.opts.Proxy != nil}
	for _, b := range view.Brokers {
		broker := wire.Broker{Instance: b.ID, Host: b.Host, Port: b.Port, Tables: readableTables(b, r.access)}
		if answer.Forwarding {
			broker.InFlight = s.opts.Proxy.InFlight(b.ID)
		}
		answer.Brokers = append(answer.Brokers, broker)
	}
	return writeJSON(w, r, answer)
}

func readableTables(b routing.Broker, access query.Access) []string {
	tables := []string{}
	for table := range b.Tables {
		if access == nil || access(cluster.RawName(table)) {
			tables = append(tables, table)
		}
	}
	slices.Sort(tables)
	return tables
}

// choices gives broker compare the daemon's side. That command asks the broker itself, as its address may be any.
func (s *Server) choices(w http.ResponseWriter, r *request) error {
	if err := s.large.acquire(); err != nil {
		return err
	}
	defer s.large.release()
	expected, err := compare.Expect(r.Context(), s.opts.Router.View(), r.table(), r.database(), r.access)
	if err != nil {
		return err
	}
	return writeJSON(w, r, expected)
}

const (
	maxCompareWait = time.Minute
	maxCompareTime = 10 * time.Minute // so that a broker that hangs cannot keep its slot
)

// compare checks one of the cluster's own brokers, with the caller's credentials.
func (s *Server) compare(w http.ResponseWriter, r *request) error {
	if s.opts.Proxy == nil {
		return errNotForwarding
	}
	p := r.params()
	wait, err := time.ParseDuration(cmp.Or(p.Get("wait"), "10s"))
	if err != nil || wait < 0 || wait > maxCompareWait {
		p.fail("wait must be a duration from 0s to 60s, not %q", p.Get("wait"))
	}
	if p.Get("broker") == "" {
		p.fail("broker must be an instance id from /v1/brokers")
	}
	if p.err != nil {
		return p.err
	}
	view := s.opts.Router.View()
	readable, err := query.Select(view, "", "", r.access)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(view.Brokers, func(b routing.Broker) bool { return b.ID == p.Get("broker") })
	if i < 0 {
		return errorf(wire.KindNotFound, "the cluster has no live broker %q; /v1/brokers lists them", p.Get("broker"))
	}
	broker := view.Brokers[i]
	followed := map[string]bool{}
	for _, t := range readable {
		followed[t.Name()] = t.Status().Phase != routing.Unfollowed
	}
	names := slices.DeleteFunc(p.Values["table"], func(name string) bool { return name == "" })
	tables, err := compare.Select(followed, readableTables(broker, r.access), names)
	if err != nil {
		return errorf(wire.KindNotFound, "%v", err)
	}
	if err := s.comparisons.acquire(); err != nil {
		return err
	}
	defer s.comparisons.release()

	ctx, cancel := context.WithTimeout(r.Context(), maxCompareTime)
	defer cancel()
	comparison := compare.Comparison{
		Broker: broker.ID,
		Wait:   wait,
		Ours: func(ctx context.Context, table string) (*wire.ChoicesResponse, error) {
			expected, err := compare.Expect(ctx, s.opts.Router.View(), table, "", r.access)
			if compare.IsNotFound(err) {
				return nil, nil
			}
			return expected, err
		},
		Get: func(ctx context.Context, path string) (*http.Response, error) {
			return s.opts.Proxy.Get(ctx, r.Request, broker.Instance, path)
		},
	}
	setWriteDeadline(w, time.Time{})
	report, err := comparison.Run(ctx, tables)
	setWriteDeadline(w, time.Now().Add(s.opts.Config().Limits.WriteTimeout))
	if err != nil {
		return cmp.Or(r.Context().Err(), error(errorf(wire.KindBrokerFailed, "%v", err)))
	}
	return writeJSON(w, r, report)
}
