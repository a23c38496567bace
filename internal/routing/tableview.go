package routing

import (
	"context"
	"errors"
	"slices"
	"time"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
)

// TableView is one look at a physical table. Its staleness, its time boundary and any route from it belong together.
type TableView struct {
	Snapshot *Snapshot // nil if the table does not exist
	Stale    Staleness
	Frozen   bool // a record cannot be read, so the last good snapshot stays

	view View
}

// Load looks at a table once. It fails if the table exists but must not be served. A nil table does not exist.
func (v View) Load(t *Table) (TableView, error) {
	table, err := v.LoadEvenIfStale(t)
	limit := v.Settings.MaxStaleness
	if err != nil || limit <= 0 || !table.Stale.Is() {
		return table, err
	}
	if age := v.Now.Sub(table.Stale.Since); age > limit {
		return TableView{}, Errorf(TooStale, "table %s has been stale for %s, longer than the limit of %s: %w",
			t.name, age.Round(time.Second), limit, table.Stale.Reason)
	}
	return table, nil
}

// LoadEvenIfStale is Load without the limit of Settings.MaxStaleness.
func (v View) LoadEvenIfStale(t *Table) (TableView, error) {
	if t == nil {
		return TableView{Stale: Staleness{Lag: v.ClusterStaleness().Lag}}, nil
	}
	status := t.Status()
	switch status.Phase {
	case Untried:
		return TableView{}, Errorf(Loading, "table %s is still loading", t.name)
	case Unreadable:
		return TableView{}, Errorf(Loading, "table %s has never been readable: %w", t.name, status.Err)
	case Unfollowed:
		return TableView{}, Errorf(NotFollowed, "table %s is left out by this daemon's table filter; ask one that follows it", t.name)
	}
	return TableView{Snapshot: status.Snapshot, Stale: v.Staleness(t, status), Frozen: status.Err != nil, view: v}, nil
}

// Route routes a filter as it is given: it adds no time boundary and applies no expression override.
// The table must exist. It is routed even if it is disabled.
func (t TableView) Route(req Request) (TableRoute, error) {
	selection, err := t.plan(req)
	if err != nil {
		return TableRoute{}, err
	}
	if t.Snapshot.def.byGroup() && req.Options.ReplicaGroupsErr != nil {
		return TableRoute{}, &Error{BadOption, req.Options.ReplicaGroupsErr}
	}
	route, err := selection.route()
	route.Stale = t.Stale
	return route, err
}

// Prune returns the routed segments that the request's sampler and the pruners keep, whether or not they are available.
func (t TableView) Prune(req Request) (Segments, error) {
	selection, err := t.plan(req)
	if err != nil {
		return Segments{}, err
	}
	s := t.Snapshot
	ids := slices.DeleteFunc(selection.Match(nil).IDs, func(id assignment.ID) bool { return !s.classAt(id).standing.Routed() })
	if selection.Plan.Stopped() {
		return Segments{}, context.Canceled
	}
	return s.Segments(ids), nil
}

func (t TableView) plan(req Request) (Selection, error) {
	s := t.Snapshot
	if err := s.Unroutable(); err != nil {
		return Selection{}, Errorf(Unroutable, "table %s cannot be routed: %w", s.Name(), err)
	}
	plan, err := s.def.rules.PlanUntil(req.Done, req.Filter, req.Mode)
	if errors.Is(err, context.Canceled) {
		return Selection{}, context.Canceled
	}
	if err != nil && s.Routed() > 0 { // Pinot runs no pruner on a table with no segments
		return Selection{}, &Error{BadLiteral, err}
	}
	return Selection{Request: req, Snapshot: s, Plan: plan, view: t.view}, nil
}

// Serving lists those of the servers that are a candidate for some routed segment.
func (t TableView) Serving(servers *Servers) []*cluster.Instance {
	s := t.Snapshot
	rule := s.Eligibility(servers)
	seen := make([]bool, len(servers.all))
	var serving []*cluster.Instance
	add := func(server *Server, cause Cause) {
		if cause == None && !seen[server.index] {
			seen[server.index] = true
			serving = append(serving, server.Instance)
		}
	}
	for id, count := range s.classes.counts.byRole {
		r := &s.classes.replicas[id]
		if rule.spoiled[r.instance] != nil {
			continue
		}
		if count.old > 0 {
			add(rule.judgeAlone(Old, r))
		}
		if count.routed > count.old {
			add(rule.judgeAlone(New, r))
		}
	}
	// A server that is shut out of one strict replica group may still serve another.
	for c := range s.ClassesWith(func(r Replica) bool { return rule.spoiled[r.instance] != nil }) {
		for _, r := range c.assigned() {
			if c.standing.Routed() {
				add(rule.judge(&c, r))
			}
		}
	}
	return serving
}
