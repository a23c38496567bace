package inspect

import (
	"context"
	"fmt"
	"math"
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pruner"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

const maxFilterBytes = 2000

// Explain explains an answer, and if a segment is named, its fate. It works from the snapshots, plans and servers that
// the answer used, and takes a step for each segment of each table.
func Explain(ctx context.Context, a *routing.Answer, segment string) (wire.Explanation, error) {
	e := wire.Explanation{Tables: []wire.TableExplanation{}, Skipped: []wire.SkippedTable{}, TimeBoundary: Boundary(a.Boundary)}
	if a.Logical != nil {
		e.Notices = appendNotices(e.Notices, a.Logical.Name, a.Logical.Notices())
	}
	for _, route := range a.Tables {
		route.Selection.Plan = route.Selection.Plan.Until(ctx.Done())
		e.Tables = append(e.Tables, explainTable(ctx, &route))
		if err := ctx.Err(); err != nil {
			return wire.Explanation{}, err
		}
		e.Notices = appendNotices(e.Notices, route.Table, route.Selection.Snapshot.Notices())
		if id, ok := route.Selection.Snapshot.Records().Lookup(segment); ok {
			e.Segment = append(e.Segment, explainSegment(&route, id))
		}
	}
	for _, skipped := range a.Skipped {
		table := skipped.Snapshot.Name()
		e.Skipped = append(e.Skipped, wire.SkippedTable{Table: table, Reason: skipped.Reason, RowsMissing: slices.Contains(a.Disabled, table)})
		if _, ok := skipped.Snapshot.Records().Lookup(segment); ok {
			e.Segment = append(e.Segment, bareSegment(table, segment, wire.OutcomeDropped, "its table is skipped: "+skipped.Reason))
		}
	}
	for _, table := range a.Missing {
		e.Skipped = append(e.Skipped, wire.SkippedTable{Table: table, Reason: "this member does not exist", RowsMissing: true})
	}
	if segment != "" && e.Segment == nil {
		e.Segment = append(e.Segment, bareSegment("", segment, wire.OutcomeUnknown, "no table of this query has a segment of that name"))
	}
	return ifComplete(ctx, e)
}

func appendNotices(to []wire.Notice, table string, notices []routing.Notice) []wire.Notice {
	for _, notice := range firstFew(notices) {
		to = append(to, wire.Notice{Table: table, Kind: string(notice.Kind), Detail: notice.Detail})
	}
	return to
}

func explainTable(ctx context.Context, r *routing.TableRoute) wire.TableExplanation {
	q := &r.Selection
	s := q.Snapshot
	e := wire.TableExplanation{
		Table:          r.Table,
		Filter:         q.Filter.Abridged(maxFilterBytes),
		Stages:         stages(r),
		Pruners:        []wire.PrunerStatus{},
		TimeRanges:     []wire.TimeRange{},
		Keys:           []wire.KeyTerm{},
		Selector:       string(s.Selector()),
		SelectorRule:   selectorRule(q),
		Servers:        []wire.ServerShare{},
		NumUnavailable: r.Unavailable.Len(),
		Warnings:       []wire.Warning{},
	}
	for _, share := range r.Servers {
		e.Servers = append(e.Servers, wire.ServerShare{
			Instance: share.Server.ID, Segments: share.Segments.Len(), OptionalSegments: share.Optional.Len(),
		})
	}
	if q.Filter.HasCut() {
		e.Warnings = append(e.Warnings, wire.Warning{
			Kind:    wire.WarningTooManyTerms,
			Problem: "The filter has more terms than pinot.router.limits.sqlTerms. The part shown as tooManyTerms() prunes nothing; no row is lost.",
			Remedy:  "Split the query, or raise the limit.",
		})
	}
	if s.Routed() == 0 { // the filter may have given no plan
		return e
	}
	if ctx.Err() != nil {
		return e
	}
	explainPlan(ctx, &e, r)
	if ctx.Err() != nil {
		return e
	}
	for _, fault := range s.Index().Faults(q.Plan) {
		e.Warnings = append(e.Warnings, wire.Warning{Kind: string(fault.Kind), Problem: fault.Problem, Remedy: fault.Remedy})
	}
	if n := TakeCensus(s, q.Servers()).Unavailable[routing.NoReplicaGroup]; n > 0 {
		e.Warnings = append(e.Warnings, wire.Warning{
			Kind:    "outsideInstancePartitions",
			Problem: fmt.Sprintf("%d segments are served only by servers that the instance partitions do not list. Pinot leaves them out with no error.", n),
			Remedy:  "Rebalance the table, so that its segments lie on the servers of its instance partitions.",
		})
	}
	e.Warnings = append(e.Warnings, splitWarnings(ctx, q)...)
	return e
}

// explainPlan says what the pruners made of the filter.
func explainPlan(ctx context.Context, e *wire.TableExplanation, r *routing.TableRoute) {
	plan := r.Selection.Snapshot.Index().Explain(r.Selection.Plan)
	e.TimeColumn = plan.TimeColumn
	for _, span := range firstFew(plan.Times) {
		e.TimeRanges = append(e.TimeRanges, wire.TimeRange{FromMs: unless(span.From, math.MinInt64), ToMs: unless(span.To, math.MaxInt64)})
	}
	for _, term := range firstFew(plan.Keys) {
		for _, h := range term.Hashes {
			e.Keys = append(e.Keys, wire.KeyTerm{
				Column:        term.Column,
				Values:        firstFew(term.Values),
				NumValues:     len(term.Values),
				Function:      h.Function,
				NumPartitions: h.NumPartitions,
				Partitions:    orEmpty(h.Partitions),
				Problem:       h.Problem,
			})
		}
	}
	for _, term := range firstFew(plan.Idle) {
		e.IdleTerms = append(e.IdleTerms, wire.IdleTerm{Term: term.Term, Reason: string(term.Reason), Detail: term.Detail})
	}
	for _, status := range plan.Pruners {
		p := wire.PrunerStatus{Pruner: string(status.Pruner), Reason: string(status.Reason), Detail: status.Detail}
		if status.Reason == pruner.NotEnabled {
			p.WouldPrune = gainFrom(ctx, r, status.Pruner)
		}
		e.Pruners = append(e.Pruners, p)
	}
}

func firstFew[T any](list []T) []T { return orEmpty(list[:min(len(list), wire.MaxListed)]) }

// unless returns the end of a range, or nil if that is open.
func unless(end, open int64) *int64 {
	if end == open {
		return nil
	}
	return &end
}

// stages counts the segments that are left after each step, in the order in which Pinot takes them.
func stages(r *routing.TableRoute) []wire.Stage {
	q := &r.Selection
	s := q.Snapshot
	var stages []wire.Stage
	left := s.Records().Ideal().Len()
	drop := func(name string, segments int) {
		left -= segments
		stages = append(stages, wire.Stage{Name: name, Segments: left})
	}
	drop("idealState", 0)
	drop("online", s.Count(routing.Offline))
	drop("lineage", s.Count(routing.Hidden))
	if sample, ok := q.Sample(); ok {
		drop("sampler", left-len(sample))
	}
	isConsidered := considered(q)
	var verdicts [pruner.PrunedPartition + 1]int
	for id, verdict := range s.Index().Verdicts(q.Plan) {
		if verdict.Pruned() && isConsidered(id) {
			verdicts[verdict]++
		}
	}
	pruned := map[pruner.Pruner]int{
		pruner.Empty:     verdicts[pruner.PrunedEmpty],
		pruner.Time:      verdicts[pruner.PrunedTime],
		pruner.Partition: verdicts[pruner.PrunedPartition],
	}
	for _, p := range s.Rules().Enabled() {
		drop(string(p)+"Pruner", pruned[p])
	}
	drop("available", r.Unavailable.Len())
	return append(stages, wire.Stage{Name: "routed", Segments: r.Size() - r.Unavailable.Len()})
}

// considered returns a test for the segments that the pruners choose from.
func considered(q *routing.Selection) func(assignment.ID) bool {
	sample, sampled := q.Sample()
	if !sampled {
		return func(id assignment.ID) bool { return isRouted(q.Snapshot, id) }
	}
	inSample := make(Touched, q.Snapshot.Records().IDLimit())
	for _, id := range sample {
		inSample[id] = true
	}
	return inSample.has
}

// gainFrom runs the query's filter as if the config listed one more pruner. It is nil if that pruner would refuse the filter.
func gainFrom(ctx context.Context, r *routing.TableRoute, p pruner.Pruner) *int {
	q := r.Selection
	plan, err := q.Snapshot.Rules().With(p).PlanUntil(ctx.Done(), q.Filter, pruner.Query)
	if err != nil {
		return nil
	}
	q.Plan = plan
	match := q.Match(nil)
	gain := match.OutOf - r.Pruned
	for _, id := range match.IDs {
		if isRouted(q.Snapshot, id) {
			gain--
		}
	}
	return &gain
}

// selectorRule says in words what the query's rotation does.
func selectorRule(q *routing.Selection) string {
	rotation := q.Rotation()
	selector := q.Snapshot.Selector()
	picks := fmt.Sprintf("picks candidate %d mod n of a segment's n candidates, in order of instance id", rotation.Start)
	rule := fmt.Sprintf("request id %d %s", q.Policy.RequestID, picks)
	switch {
	case selector == routing.MultiStage && rotation.Fixed:
		return "fixed replica: each instance partition goes to the first replica group that serves all of its segments"
	case selector == routing.MultiStage:
		return fmt.Sprintf("each instance partition goes to one replica group that serves all of its segments, trying from group %d mod n", rotation.Start)
	case rotation.Fixed:
		rule = "fixed replica: the hash of the table's name " + picks
	case selector == routing.Balanced:
		return rule + "; each further segment moves on by one"
	}
	if rotation.Period > 1 {
		rule += fmt.Sprintf("; segments take turns among %d replica groups", rotation.Period)
	}
	if selector == routing.StrictReplicaGroup {
		rule += "; a server that lacks one old segment of its group is no candidate for any"
	}
	return rule
}
