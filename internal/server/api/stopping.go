package api

import (
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"time"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

// syncTimeout is how long can-stop waits for the daemon to catch up with ZooKeeper.
const syncTimeout = 10 * time.Second

// selected is the servers that a request names, and the view in which to judge them.
type selected struct {
	view     routing.View // without the ignored tables
	servers  []inspect.Picked
	ignored  []string
	unknown  []wire.Doubt // the names that fit no server
	caughtUp bool
}

// selectServers first catches up with ZooKeeper. Otherwise a script that has just stopped one server could hear yes for
// the next from a daemon that has not seen that yet, or whose link has died unnoticed.
func (s *Server) selectServers(r *request, p *params) (selected, error) {
	selection := inspect.Selection{Names: p.Values["server"], Tags: p.Values["tag"], Pools: p.Values["pool"], Zones: p.Values["zone"]}
	given := slices.Concat(selection.Names, selection.Tags, selection.Pools, selection.Zones)
	if len(given) == 0 || slices.Contains(given, "") {
		p.fail("name each server with ?server=NAME: an instance id, a host name, a pod name or a pattern; or give a tag, pool or zone")
	}
	if slices.Contains(p.Values["ignoreTable"], "") {
		p.fail("ignoreTable is empty")
	}
	if p.err != nil {
		return selected{}, p.err
	}
	var sel selected
	if s.opts.Ready() && s.opts.Router.View().Outage == nil {
		ctx, cancel := context.WithTimeout(r.Context(), min(syncTimeout, s.opts.Config().Limits.WriteTimeout/2))
		defer cancel()
		sel.caughtUp = s.opts.Sync(ctx) == nil
	}
	sel.view = s.opts.Router.View()
	if sel.view.Loaded() != nil {
		return sel, nil // The verdict will say so.
	}
	sel.servers, sel.unknown = selection.Pick(sel.view.Servers)
	return sel, sel.ignoreTables(r, p.Values["ignoreTable"])
}

// ignoreTables takes tables out of the view. Each name is a query's name for some, or a pattern.
func (sel *selected) ignoreTables(r *request, names []string) error {
	if len(names) == 0 {
		return nil
	}
	catalog := sel.view.Catalog
	ignored := map[string]bool{}
	for _, name := range names {
		tables, err := tablesNamed(sel.view, r, name)
		if err != nil {
			return err
		}
		for _, t := range tables {
			ignored[t.Name()] = true
		}
	}
	kept := slices.DeleteFunc(slices.Clone(catalog.Tables()), func(t *routing.Table) bool { return ignored[t.Name()] })
	without := *sel.view.Cluster
	without.Catalog = routing.NewCatalog(kept, catalog.LogicalTables())
	sel.view.Cluster = &without
	sel.ignored = slices.Sorted(maps.Keys(ignored))
	return nil
}

func tablesNamed(view routing.View, r *request, name string) ([]*routing.Table, error) {
	if !inspect.IsPattern(name) {
		return query.Select(view, name, r.database(), r.access)
	}
	tables := slices.DeleteFunc(slices.Clone(view.Catalog.Tables()), func(t *routing.Table) bool {
		typed, _ := path.Match(name, t.Name()) // A bad pattern matches nothing.
		raw, _ := path.Match(name, cluster.RawName(t.Name()))
		return !typed && !raw
	})
	if len(tables) == 0 {
		return nil, errorf(wire.KindNotFound, "no table matches %.100q", name)
	}
	return tables, nil
}

// verdict judges the stop of some servers, and adds the selection's own doubts.
func (sel *selected) verdict(ctx context.Context, ids []string, limit int) (wire.StopVerdict, error) {
	verdict, err := inspect.CanStop(ctx, sel.view, ids, limit)
	if err != nil {
		return wire.StopVerdict{}, err
	}
	verdict.Doubts = slices.Insert(verdict.Doubts, 0, sel.unknown...)
	if !sel.caughtUp && len(verdict.Doubts) == 0 {
		verdict.Doubts = []wire.Doubt{{Kind: wire.DoubtStale, Detail: "the daemon could not catch up with ZooKeeper"}}
	}
	verdict.Safe = verdict.Safe && len(verdict.Doubts) == 0
	verdict.IgnoredTables = sel.ignored
	return verdict, nil
}

func (s *Server) canStop(w http.ResponseWriter, r *request) error {
	p := r.params()
	limit := p.count("limit", defaultNames, 0, maxNames)
	sel, err := s.selectServers(r, p)
	if err != nil {
		return err
	}
	var ids []string
	for _, server := range sel.servers {
		ids = append(ids, server.ID)
	}
	w.Header().Set("Cache-Control", "no-store")
	return writeLimited(w, r, s.walks, func() (wire.StopVerdict, error) { return sel.verdict(r.Context(), ids, limit) })
}

// namings are the values of the parameter nameBy.
var namings = map[string]func(inspect.Picked) string{
	"":         func(p inspect.Picked) string { return p.Name },
	"instance": func(p inspect.Picked) string { return p.ID },
	"host":     func(p inspect.Picked) string { return p.Host },
	"pod":      func(p inspect.Picked) string { return inspect.PodName(p.Host) },
}

func (s *Server) replicas(w http.ResponseWriter, r *request) error {
	p := r.params()
	nameOf := namings[p.Get("nameBy")]
	if nameOf == nil {
		p.fail("nameBy must be instance, host or pod, not %.40q", p.Get("nameBy"))
	}
	sel, err := s.selectServers(r, p)
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "no-store")
	return writeLimited(w, r, s.walks, func() (wire.ReplicasResponse, error) {
		servers, err := inspect.Replicas(r.Context(), sel.view, sel.servers)
		if err != nil {
			return wire.ReplicasResponse{}, err
		}
		verdict, err := sel.verdict(r.Context(), nil, 0)
		if err != nil {
			return wire.ReplicasResponse{}, err
		}
		answer := wire.ReplicasResponse{
			Servers:       servers,
			Names:         []wire.ServerName{},
			Doubts:        verdict.Doubts,
			IgnoredTables: sel.ignored,
		}
		seen := map[string]bool{}
		for _, server := range sel.servers {
			if name := nameOf(server); !seen[name] {
				seen[name] = true
				answer.Names = append(answer.Names, wire.ServerName{Name: name, Servers: inspect.ServersNamed(sel.view.Servers, name)})
			}
		}
		return answer, nil
	})
}
