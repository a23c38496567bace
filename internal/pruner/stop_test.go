package pruner

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/pinot/filter"
)

func closed() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

func TestPlanningEndsWhenItsCallerLeaves(t *testing.T) {
	r := plainRules()
	// To reach the bad literal would be another error.
	for _, where := range []string{"ts > 1 OR ts < 'noon'", "a = 1"} {
		_, err := r.PlanUntil(closed(), parse(t, r, where, Query), Query)
		require.ErrorIs(t, err, context.Canceled, where)
	}
	times, _ := r.time.possible(closed(), parse(t, r, "ts > 5 OR ts < 3", Query), nil)
	require.Empty(t, times)
}

func TestAPlanThatHasStoppedDoesNoWork(t *testing.T) {
	k := newKeyedTable(2 * numPartitions)
	byTime := join(filter.And, term(filter.Greater, "ts", 1), term(filter.In, "ts", firstStart+1, firstStart))
	byKey := term(filter.Equal, "key", 1)

	x := k.writer.Publish()
	plan := mustPlan(t, k.rules, byTime, Debug)
	require.NotEmpty(t, selected(x, plan))
	require.NotEmpty(t, x.Faults(plan))
	plan = plan.Until(closed())
	require.Empty(t, selected(x, plan))
	require.Empty(t, x.Faults(plan))
	require.Empty(t, maps.Collect(x.Verdicts(plan)))

	k.writer.fold()
	x = k.writer.Publish()
	plan = mustPlan(t, k.rules, byKey, Query)
	require.NotEmpty(t, selected(x, plan))
	require.Empty(t, selected(x, plan.Until(closed())))
}
