package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Unavailable judges some tables, and names at most limit segments for each cause in each. It leaves out disabled
// tables, whose queries fail with another error. A dead server serves nothing, whatever the external view says. It walks
// only the tables that have unavailable segments.
func Unavailable(ctx context.Context, v routing.View, tables []*routing.Table, limit int) (wire.Unavailability, error) {
	report := wire.Unavailability{Tables: []wire.TableUnavailable{}, Unknown: []wire.Doubt{}}
	report.Totals.ByCause = map[string]int{}
	if v.Controller.State == routing.ControllerAbsent {
		report.Unknown = append(report.Unknown, doubt(wire.DoubtNoController, "", "no controller leads the cluster, so the external views are frozen"))
	}
	v = Live(v)
	stale := v.ClusterStaleness()
	for _, t := range tables {
		if ctx.Err() != nil {
			break
		}
		status := t.Status()
		if doubt, ok := phaseDoubt(t, status); ok {
			report.Unknown = append(report.Unknown, doubt)
			continue
		}
		stale = stale.Or(v.Staleness(t, status))
		s := status.Snapshot
		if s == nil || s.Disabled() {
			continue
		}
		rule := s.Eligibility(v.Servers)
		var causes map[routing.ClassID]routing.Cause
		if s.Census(v.Servers).TotalUnavailable > 0 {
			causes = map[routing.ClassID]routing.Cause{}
			for c := range until(ctx, s.Classes()) {
				if cause := rule.Unavailable(c); cause != routing.None {
					causes[c.ID] = cause
				}
			}
		}
		entry := losses(ctx, s, rule, causes, limit)
		if failed := rule.FailedPartitions(); len(failed) > 0 {
			entry.Problem = failed[0].String()
		}
		if entry.NumSegments > 0 || entry.Problem != "" {
			report.Tables = append(report.Tables, entry)
			report.NumSegments += entry.NumSegments
		}
		addToTotals(&report.Totals, s, entry)
	}
	report.Freshness = Freshness(stale)
	return ifComplete(ctx, report)
}

func addToTotals(totals *wire.UnavailableTotals, s *routing.Snapshot, entry wire.TableUnavailable) {
	totals.Tables++
	totals.Segments += s.Routed()
	if entry.NumSegments > 0 {
		totals.AffectedTables++
	}
	for _, group := range entry.Groups {
		totals.ByCause[group.Cause] += group.NumSegments
	}
}

// phaseDoubt says why a table in this status has no snapshot to judge. A table that does not exist leaves no doubt.
func phaseDoubt(t *routing.Table, status *routing.TableStatus) (wire.Doubt, bool) {
	switch status.Phase {
	case routing.Untried:
		return doubt(wire.DoubtLoading, t.Name(), "it is still loading"), true
	case routing.Unreadable:
		return doubt(wire.DoubtUnreadable, t.Name(), fmt.Sprintf("it has never been readable: %v", status.Err)), true
	case routing.Unfollowed:
		return doubt(wire.DoubtUnfollowed, t.Name(), "this daemon's table filter leaves it out"), true
	}
	return wire.Doubt{}, false
}

func doubt(kind wire.DoubtKind, table, detail string) wire.Doubt {
	return wire.Doubt{Kind: kind, Table: table, Detail: detail}
}

// losses groups the segments of some classes by their causes, the largest group first.
func losses(
	ctx context.Context, s *routing.Snapshot, rule routing.Eligibility, causes map[routing.ClassID]routing.Cause, limit int,
) wire.TableUnavailable {
	d := describer{snapshot: s, rule: rule}
	var counts [routing.NumCauses]int
	var obstacles [routing.NumCauses]map[obstacle]bool
	for id := range until(ctx, maps.Keys(causes)) {
		c, cause := s.Class(id), causes[id]
		counts[cause] += c.Size
		if obstacles[cause] == nil {
			obstacles[cause] = map[obstacle]bool{}
		}
		for r := range c.Replicas() {
			if o := d.obstacle(c, r); o.cause != routing.None {
				obstacles[cause][o] = true
			}
		}
	}
	names := firstNames(ctx, s, causes, counts, limit)
	table := wire.TableUnavailable{Table: s.Name(), Groups: []wire.SegmentGroup{}}
	for cause, n := range counts {
		if n == 0 {
			continue
		}
		table.NumSegments += n
		table.Groups = append(table.Groups, wire.SegmentGroup{
			Cause:       routing.Cause(cause).String(),
			NumSegments: n,
			Segments:    orEmpty(names[cause]),
			Obstacles:   sortedObstacles(obstacles[cause]),
		})
	}
	slices.SortStableFunc(table.Groups, func(a, b wire.SegmentGroup) int { return b.NumSegments - a.NumSegments })
	return table
}

// firstNames lists at most limit segments for each cause. It walks the table only until it has them all.
func firstNames(
	ctx context.Context, s *routing.Snapshot, causes map[routing.ClassID]routing.Cause, counts [routing.NumCauses]int, limit int,
) (names [routing.NumCauses][]string) {
	wanted := 0
	for _, n := range counts {
		wanted += min(n, limit)
	}
	for id := range until(ctx, idealIDs(s)) {
		if wanted == 0 {
			break
		}
		if cause := causes[s.ClassOf(id)]; cause != routing.None && len(names[cause]) < limit {
			names[cause] = append(names[cause], s.Records().Name(id))
			wanted--
		}
	}
	return names
}

func sortedObstacles(set map[obstacle]bool) []wire.Obstacle {
	sorted := slices.SortedFunc(maps.Keys(set), func(a, b obstacle) int {
		return cmp.Or(assignment.Compare(a.instance, b.instance), cmp.Compare(a.cause, b.cause), cmp.Compare(a.spoiledBy, b.spoiledBy))
	})
	list := make([]wire.Obstacle, len(sorted))
	for i, o := range sorted {
		list[i] = wire.Obstacle{Instance: o.instance, Cause: o.cause.String(), SpoiledBy: o.spoiledBy}
	}
	return list
}
