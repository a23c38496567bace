package routing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pruner"
)

// Selection is all that a table's route depends on. Its exported methods let an explanation repeat the route's steps.
type Selection struct {
	Request
	Snapshot *Snapshot
	Plan     pruner.Plan

	view View
}

// Servers returns the servers that the route chooses from.
func (q *Selection) Servers() *Servers { return cmp.Or(q.Policy.Servers, q.view.Servers) }

// Sample returns the segments of the sampler that the request names, and false if it names none of the table's.
func (q *Selection) Sample() ([]assignment.ID, bool) {
	if q.Options.Sampler == "" {
		return nil, false
	}
	name := cluster.SamplerName(q.Options.Sampler)
	for _, sampler := range q.Snapshot.Config().Samplers {
		if sampler.Name == name {
			return q.Snapshot.firstRouted(sampler.NumSegments), true
		}
	}
	return nil, false
}

// Match is the result of pruning.
type Match struct {
	IDs   []assignment.ID // the segments that the pruners keep, among which some may not be routed
	OutOf int             // how many routed segments they chose from
	Rule  Eligibility     // for those segments' replicas; a sample has replica groups of its own
}

// Match prunes. It builds the list of ids in buffer, which must be empty and may be nil.
// The list is incomplete if the plan has stopped.
func (q *Selection) Match(buffer []assignment.ID) Match {
	s := q.Snapshot
	ids, all := s.index.Select(q.Plan, buffer)
	rule := s.Eligibility(q.Servers())
	sample, sampled := q.Sample()
	if !sampled {
		if all {
			ids = s.AppendAll(ids)
		}
		return Match{ids, s.Routed(), rule}
	}
	rule.spoiled = s.spoilers(s.classesOf(sample))
	if all {
		return Match{append(ids, sample...), len(sample), rule}
	}
	var inSample idSet
	for _, id := range sample {
		inSample.add(id)
	}
	ids = slices.DeleteFunc(ids, func(id assignment.ID) bool { return !inSample.has(id) })
	return Match{ids, len(sample), rule}
}

// Rotation says which of its n candidates each segment gets: number (Start + offset) mod n, where the offset grows by
// one with each segment and wraps at Period.
type Rotation struct {
	Start, Period uint32
	Fixed         bool // Start does not depend on the request
}

// Rotation returns the rotation that the table's selector makes of the request.
func (q *Selection) Rotation() Rotation {
	const maxRequestID = 1_000_000_000
	def := q.Snapshot.def
	r := Rotation{Period: 1, Fixed: q.fixedReplica()}
	if !r.Fixed {
		r.Start = uint32((q.Policy.RequestID%maxRequestID + maxRequestID) % maxRequestID)
	} else if def.selector != MultiStage {
		r.Start = def.nameHash
	}
	// The replicas of an upsert table consume at their own pace, so two of them may each hold a key's latest row.
	if def.byGroup() && !def.config.UpsertOrDedup {
		r.Period = uint32(max(q.Options.ReplicaGroups, 1))
	} else if def.selector == Balanced && !r.Fixed {
		r.Period = math.MaxUint32
	}
	return r
}

func (q *Selection) fixedReplica() bool {
	if option := q.Options.FixedReplica; option != nil {
		return *option
	}
	if configured := q.Snapshot.Config().FixedReplica; configured != nil {
		return *configured
	}
	return q.view.Settings.FixedReplica
}

// route prunes, and then gives each segment that is left to one server.
func (q *Selection) route() (TableRoute, error) {
	s := q.Snapshot
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)

	match := q.Match(w.ids[:0])
	if q.Plan.Stopped() {
		return TableRoute{}, context.Canceled
	}
	w.reset(match.IDs, s, len(q.Servers().all))
	rotation := q.Rotation()
	w.ranking = q.ranking(rotation)
	defer func() { w.ranking = ranking{} }() // the pool must keep no request alive
	if s.def.selector == MultiStage {
		if err := q.chooseReplicaGroups(w, match.Rule, rotation.Start); err != nil {
			return TableRoute{}, err
		}
	}
	w.pick(s, match.Rule, rotation)

	kept := len(match.IDs) - w.counts[notRouted]
	route := TableRoute{Table: s.Name(), Pruned: match.OutOf - kept, Selection: *q}
	route.Servers, route.Unavailable = w.gather(s, q.Servers().all)
	return route, nil
}
