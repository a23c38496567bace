package history_test

import (
	"context"
	"flag"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"pinot-router/internal/follow"
	"pinot-router/internal/history"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/usage"
	"pinot-router/internal/zkwatch/memtree"
)

var referenceSegments = flag.Int("segments", 0, "the size of the benchmarks' tables, if not each shape's own")

// cost is time on the clock, and CPU time of the whole process.
type cost struct{ wall, cpu time.Duration }

func (c *cost) add(work func()) {
	start := time.Now()
	c.cpu += usage.CPUOf(work)
	c.wall += time.Since(start)
}

// BenchmarkJournalCost makes changes to a table of each shape, with the journal on a real disk.
//
// The journal is woken only once a change is served, so each change is measured both without it, until served, and
// with it, until also synced to disk. In the daemon the second part runs beside routing, and no query waits for it.
func BenchmarkJournalCost(b *testing.B) {
	for _, shape := range synth.Shapes() {
		b.Run(shape.String(), func(b *testing.B) { benchmarkJournalCost(b, shape) })
	}
}

func benchmarkJournalCost(b *testing.B, shape synth.Shape) {
	reference, tree := synth.NewReference(synth.ReferenceOptions{Shape: shape, Segments: *referenceSegments}), memtree.New()
	require.NoError(b, reference.Write(tree))
	follower := follow.New(tree, follow.Options{})
	journal := history.New(history.Options{
		Dir: b.TempDir(), Router: follower.Router(), Logger: zap.NewNop(), MaxAge: 7 * 24 * time.Hour, MaxBytes: 1 << 30,
	})
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { _ = follower.Run(ctx) }) // it fails only on a mistyped cluster name
	require.NoError(b, follower.Settle(ctx))
	running.Go(func() { journal.Run(ctx) })
	require.NoError(b, journal.Flush(ctx))

	stopped := false
	for _, c := range []struct {
		name string
		next func() synth.Change
	}{
		{"commit", reference.Commit},
		{"server", func() synth.Change { // stops and starts in turn
			stopped = !stopped
			if stopped {
				return reference.StopServer(7)
			}
			return reference.StartServer(7)
		}},
		{"rebalance", reference.Rebalance},
	} {
		b.Run(c.name, func(b *testing.B) {
			var routing, journaling cost
			events := 0
			for b.Loop() {
				change, since := c.next(), time.Now().UnixMilli()
				runtime.GC() // of the generator's garbage
				routing.add(func() {
					require.NoError(b, change.Apply(tree))
					require.NoError(b, follower.Settle(ctx))
				})
				journaling.add(func() {
					journal.Wake(synth.ReferenceTable)
					require.NoError(b, journal.Flush(ctx))
				})
				written := countEvents(b, journal, history.Query{SinceMs: since})
				require.Positive(b, written)
				events += written
			}
			b.ReportMetric(float64(events)/float64(b.N), "events")
			report := func(without, added time.Duration, unit string) {
				b.ReportMetric(without.Seconds()*1000/float64(b.N), "without-"+unit+"ms")
				b.ReportMetric((without+added).Seconds()*1000/float64(b.N), "with-"+unit+"ms")
				b.ReportMetric(100*added.Seconds()/without.Seconds(), "added-"+unit+"%")
			}
			report(routing.wall, journaling.wall, "")
			report(routing.cpu, journaling.cpu, "cpu-")
			b.ReportMetric(0, "ns/op") // most of it is generating the change
		})
	}

	since := time.Now().UnixMilli()
	require.NoError(b, reference.Rebalance().Apply(tree))
	require.NoError(b, follower.Settle(ctx))
	journal.Wake(synth.ReferenceTable)
	require.NoError(b, journal.Flush(ctx))
	for name, q := range map[string]history.Query{
		"search a rebalance by segment": {Segment: reference.Segment(0).Name, SinceMs: since},
		"search a rebalance by server":  {Server: reference.Cluster().Instances[7].Name, SinceMs: since},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.Positive(b, countEvents(b, journal, q))
			}
		})
	}
}

func countEvents(b *testing.B, journal *history.Journal, q history.Query) (events int) {
	q.Tables = []string{synth.ReferenceTable}
	q.Limit = 1000
	for {
		page, err := journal.Events(b.Context(), q)
		require.NoError(b, err)
		events += len(page.Events)
		if !page.More {
			return events
		}
		q.Cursor = page.Next
	}
}
