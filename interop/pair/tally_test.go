//go:build interop

package pair

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pinot-router/interop/peer"
	"pinot-router/interop/world"
)

// tally counts what a run exercised, so that a generator that stops reaching a feature fails the test.
type tally struct {
	answers int
	counts  map[string]map[string]int // by heading, then by feature
}

const (
	paths      = "Answers compared"
	selectors  = "Selectors, with a segment really pruned or unavailable"
	options    = "Options, with a segment really pruned or unavailable"
	pruners    = "Pruners that really pruned"
	functions  = "Partition functions that really pruned"
	formats    = "Time formats that really pruned"
	situations = "Answers with"
	others     = "Other comparisons"
	stopping   = "Verdicts of can-stop, and tables' unavailable segments, checked by stopping the servers"
	steps      = "Changes"
	differing  = "Routes that differ, by the defect of Pinot's that the query meets"
	proven     = "Of those, routes in which brute force shows that Pinot loses rows, and no other defect applies"
)

// noGroupLeft is too rare for a short run.
const noGroupLeft = "no replica group left"

func newTally() *tally {
	t := &tally{counts: map[string]map[string]int{}}
	expect := func(heading string, features ...string) {
		for _, feature := range features {
			t.count(heading, feature, false)
		}
	}
	expect(paths, "debug route", "real query", "real query of a hybrid table", "real query of a logical table")
	expect(selectors, world.Selectors()...)
	expect(options, "useFixedReplica", "numReplicaGroupsToQuery", "orderedPreferredPools", "sampler", "fixed replica in force")
	expect(pruners, "empty", "time", "partition", "partition, on two columns")
	for _, f := range world.Functions() {
		expect(functions, f.Label)
	}
	for _, f := range world.TimeFormats() {
		expect(formats, f.Spec)
	}
	expect(situations, "every pick compared exactly", "an unavailable segment", "an optional segment",
		"a new segment left out", "a pauseless commit under way", "a lineage entry", "a disabled table", "a failure on both sides")
	expect(others, "time boundary", "time boundary that waits for a load", "partition info", "candidates over a cycle of request ids")
	expect(stopping, "safe", "unsafe", "an old segment lost", "a new segment lost", noGroupLeft,
		"a table with unavailable segments", "a table with none")
	expect(steps, world.StepNames()...)
	for _, d := range world.Defects() {
		expect(proven, string(d))
	}
	return t
}

func (t *tally) count(heading, feature string, happened bool) {
	if t.counts[heading] == nil {
		t.counts[heading] = map[string]int{}
	}
	n := t.counts[heading][feature]
	if happened {
		n++
	}
	t.counts[heading][feature] = n
}

// route counts one table's route that passed.
func (t *tally) route(q world.Query, table *world.Table, h hearing, v verdict) {
	if v.differs {
		for _, d := range h.Defects {
			t.count(differing, string(d), true)
			t.count(proven, string(d), v.lost && len(h.Defects) == 1)
		}
		return
	}
	if !h.routed {
		return
	}
	bites := h.theirs.NumPrunedSegments > 0 || h.unavailable > 0
	t.count(selectors, table.Selector, bites)
	t.count(options, "fixed replica in force", bites && q.Fixed(table))
	for _, option := range q.Options {
		t.count(options, option, bites && (option != "sampler" || table.Config.Samplers != nil))
	}
	t.pruned(q, table, h)
	ours, _ := picks(h.ours)
	kept := func(test func(segment string) bool) bool { return slices.ContainsFunc(h.theirs.Kept, test) }
	t.count(situations, "every pick compared exactly", h.exact && len(ours) > 0)
	t.count(situations, "an unavailable segment", h.unavailable > 0)
	t.count(situations, "an optional segment", slices.ContainsFunc(h.ours.Servers, func(s peer.Server) bool {
		return len(s.OptionalSegments) > 0
	}))
	t.count(situations, "a new segment left out", kept(func(s string) bool { return mayVanish(h.states[s]) && !h.shows(ours, s) }))
	t.count(situations, "a pauseless commit under way", kept(func(s string) bool { return table.Segment(s).Status == "COMMITTING" }))
	t.count(situations, "a lineage entry", len(table.Lineage) > 0)
}

// pruned credits a pruner only where no other can have done the work, and a segment with rows is left too.
func (t *tally) pruned(q world.Query, table *world.Table, h hearing) {
	// The states lack exactly what the empty pruner removes.
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(h.states)), func(s string) bool { return slices.Contains(h.theirs.Kept, s) })
	t.count(pruners, "empty", h.theirs.NumPrunedSegments > len(gone))
	if len(gone) == 0 || len(h.theirs.Kept) == 0 {
		return
	}
	byTime, byKey := table.Prunes("time") && (q.Timed || q.Split()), table.Prunes("partition") && q.Keyed
	switch {
	case byTime && !byKey:
		t.count(pruners, "time", true)
		t.count(formats, q.Family.Format.Spec, true)
	case byKey && !byTime && len(table.Config.Partitions) > 1:
		t.count(pruners, "partition, on two columns", true)
	case byKey && !byTime:
		t.count(pruners, "partition", true)
		labels := map[string]bool{}
		for _, segment := range gone {
			labels[table.Function[segment]] = true
		}
		for label := range labels {
			t.count(functions, label, true)
		}
	}
}

// report prints the counts and fails on a zero. Only a long run is sure to meet every change and defect.
func (t *tally) report(tb testing.TB, long bool) {
	var b strings.Builder
	fmt.Fprintf(&b, "%d answers compared with Pinot's\n", t.answers)
	for _, heading := range []string{paths, selectors, options, pruners, functions, formats, situations, others, stopping, steps, differing, proven} {
		fmt.Fprintf(&b, "%s:\n", heading)
		for _, feature := range slices.Sorted(maps.Keys(t.counts[heading])) {
			n := t.counts[heading][feature]
			fmt.Fprintf(&b, "%8d  %s\n", n, feature)
			if n == 0 && (long || heading != proven && heading != steps && feature != noGroupLeft) {
				tb.Errorf("%s: none for %q", heading, feature)
			}
		}
	}
	tb.Log(b.String())
}
