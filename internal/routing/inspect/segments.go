package inspect

import (
	"context"
	"slices"
	"strings"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Touched marks, by id, the segments of one snapshot that a query needs: those that are routed, and the unavailable ones.
type Touched []bool

func (t Touched) has(id assignment.ID) bool { return int(id) < len(t) && t[id] }

// Touching returns what an answer touches of one table. Ids belong to a snapshot, so it also returns the look at the
// table that the answer took, if it took one.
func Touching(answer *routing.Answer, table routing.TableView) (routing.TableView, Touched, error) {
	name := table.Snapshot.Name()
	for _, route := range answer.Tables {
		if route.Table != name {
			continue
		}
		table.Snapshot = route.Selection.Snapshot
		table.Stale = route.Stale
		touched := make(Touched, table.Snapshot.Records().IDLimit())
		mark := func(segments routing.Segments) {
			for id := range segments.IDs() {
				touched[id] = true
			}
		}
		mark(route.Unavailable)
		for _, share := range route.Servers {
			mark(share.Segments)
			mark(share.Optional)
		}
		return table, touched, nil
	}
	for _, skipped := range answer.Skipped {
		if skipped.Snapshot.Name() == name {
			return table, Touched{}, nil
		}
	}
	return table, nil, routing.Errorf(routing.BadOption, "the query is not on table %s", name)
}

// SegmentFilter picks segments for a list. The zero value picks all.
type SegmentFilter struct {
	Contains    string   // in the name
	Servers     []string // a replica is on one of these instances
	Unavailable bool
	Cause       routing.Cause // of being unavailable
	Touched     Touched
	Partitions  *Range // holds one of these partitions; -1 stands for none
	Times       *Range // overlaps these epoch milliseconds
	Untimed     bool   // has no usable times
}

// Range is inclusive.
type Range struct{ From, To int64 }

func (r *Range) overlaps(from, to int64) bool { return r.From <= to && from <= r.To }

// List returns at most limit segments whose names come after a given one. It takes a step for each segment of the table.
func List(
	ctx context.Context, s *routing.Snapshot, servers *routing.Servers, filter SegmentFilter, after string, limit int,
) (wire.SegmentPage, error) {
	d := describer{snapshot: s, rule: s.Eligibility(servers)}
	wanted := make([]bool, s.ClassLimit())
	for c := range until(ctx, s.Classes()) {
		wanted[c.ID] = filter.takesClass(c, d.rule)
	}
	page := wire.SegmentPage{Segments: []wire.SegmentInfo{}}
	begun := after == ""
	for id := range until(ctx, idealIDs(s)) {
		if !wanted[s.ClassOf(id)] || !filter.takesSegment(s, id) {
			continue
		}
		page.NumSegments++
		if !begun && assignment.Compare(s.Records().Name(id), after) <= 0 {
			continue
		}
		begun = true
		if len(page.Segments) < limit {
			page.Segments = append(page.Segments, d.segment(id))
		} else if limit > 0 {
			page.Next = page.Segments[limit-1].Name
		}
	}
	return ifComplete(ctx, page)
}

func (f *SegmentFilter) takesClass(c routing.Class, rule routing.Eligibility) bool {
	cause := rule.Unavailable(c)
	if f.Unavailable && cause == routing.None || f.Cause != routing.None && cause != f.Cause {
		return false
	}
	for r := range c.Replicas() {
		if slices.Contains(f.Servers, r.Instance()) {
			return true
		}
	}
	return f.Servers == nil
}

func (f *SegmentFilter) takesSegment(s *routing.Snapshot, id assignment.ID) bool {
	if f.Touched != nil && !f.Touched.has(id) {
		return false
	}
	if f.Contains != "" && !strings.Contains(s.Records().Name(id), f.Contains) {
		return false
	}
	if f.Partitions == nil && f.Times == nil && !f.Untimed {
		return true
	}
	facts, _ := s.Index().Facts(id)
	timed := facts.Times == cluster.TimesKnown
	if f.Untimed && timed {
		return false
	}
	if f.Times != nil && (!timed || !f.Times.overlaps(facts.Start, facts.End)) {
		return false
	}
	if f.Partitions == nil {
		return true
	}
	var buffer [4]int32
	return slices.ContainsFunc(partitionsOrNone(buffer[:], s, id, &facts), func(p int32) bool {
		return f.Partitions.overlaps(int64(p), int64(p))
	})
}
