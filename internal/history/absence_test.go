package history_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/history"
	"pinot-router/internal/sim/tabletest"
)

// counting is a context that counts the looks at it, and ends at a given one.
type counting struct {
	context.Context
	looks, endsAt int
}

func (c *counting) Err() error {
	c.looks++
	if c.endsAt > 0 && c.looks >= c.endsAt {
		return context.Canceled
	}
	return nil
}

func TestTheSearchForAnUnknownSegmentEndsWhenItsCallerLeaves(t *testing.T) {
	large := tabletest.New(offline, numbered("s%05d", 10_001)...)
	for i := range large.Segments {
		large.Segments[i].NoRecord = true // which saves time
	}
	w := newWorld(t, large).start()
	w.put(tabletest.New(offline).IdealState()) // too large a change to have a tag for each segment
	w.sync()

	// A segment that exists is not searched for, so this counts the looks that the page itself takes.
	q := history.Query{Tables: []string{offline}, Segment: "nonesuch", SegmentExists: true, Limit: 10}
	page := &counting{Context: t.Context()}
	_, err := w.journal.Events(page, q)
	require.NoError(t, err)

	q.SegmentExists = false
	_, err = w.journal.Events(&counting{Context: t.Context(), endsAt: page.looks + 1}, q)
	require.ErrorIs(t, err, context.Canceled)
}
