package bench

import (
	"net/http"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/usage"
)

// BenchmarkStorm asks the narrow query without a pause, in quiet and then during a storm on the reference table.
// It reports both latencies, how many rounds the writes were merged into, and how far the live heap rose.
func BenchmarkStorm(b *testing.B) {
	r := newRig(b, synth.Tidy, synth.ReferenceSegments)
	for _, storm := range []struct {
		name    string
		every   time.Duration
		changes func() []synth.Change
	}{
		{"rebalance", 50 * time.Millisecond, func() (changes []synth.Change) {
			for from := 0; from < synth.ReferencePartitions; from += 8 {
				changes = append(changes, r.table.Move(from, from+8))
			}
			return append(changes, r.table.Rebalance())
		}},
		{"restart", 500 * time.Millisecond, func() []synth.Change { return []synth.Change{r.table.StopServer(0), r.table.StartServer(0)} }},
		{"refreshes", time.Millisecond, func() (changes []synth.Change) {
			for n := range 5000 {
				s := r.table.Segment(n * 70)
				changes = append(changes, r.table.Refresh(n*70, s.Start+1, s.End+1))
			}
			return changes
		}},
	} {
		b.Run(storm.name, func(b *testing.B) {
			for b.Loop() {
				changes, writes := storm.changes(), 0
				quiet, stormy := make([]time.Duration, 0, 1<<22), make([]time.Duration, 0, 1<<22)
				base := usage.LiveHeap()
				quiet, _ = r.queriesDuring(quiet, func() { time.Sleep(2 * time.Second) })
				rounds := r.counter("pinot_router_rounds_total")
				stormy, peak := r.queriesDuring(stormy, func() {
					started := time.Now()
					for i, change := range changes {
						time.Sleep(time.Until(started.Add(time.Duration(i) * storm.every)))
						require.NoError(b, change.Apply(r.tree))
						writes += len(change)
					}
					r.Settle()
				})
				b.ReportMetric(microseconds(percentile(quiet, 99)), "quiet-p99-µs")
				b.ReportMetric(microseconds(percentile(stormy, 99)), "storm-p99-µs")
				b.ReportMetric(milliseconds(percentile(stormy, 100)), "storm-max-ms")
				b.ReportMetric(float64(writes), "writes")
				b.ReportMetric(r.counter("pinot_router_rounds_total")-rounds, "rounds")
				b.ReportMetric(float64(peak-base)/1e6, "heap-rise-MB")
			}
		})
	}
}

// queriesDuring appends the time of each query, and returns the greatest live heap that a collection found.
func (r *rig) queriesDuring(times []time.Duration, work func()) (_ []time.Duration, peak int64) {
	var done atomic.Bool
	var querying sync.WaitGroup
	narrow, live := r.table.Queries()[0].SQL, []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	querying.Go(func() {
		for !done.Load() && len(times) < cap(times) {
			started := time.Now()
			r.route(narrow)
			if times = append(times, time.Since(started)); len(times)%1000 == 0 {
				metrics.Read(live)
				peak = max(peak, int64(live[0].Value.Uint64()))
			}
		}
	})
	work()
	done.Store(true)
	querying.Wait()
	return times, peak
}

// BenchmarkLongLife replaces a table of 100,000 segments ten times over, in steps of 2%, under queries. The daemon's
// heap at the end is what is freed when it stops. It is given straight after the last step, when the health monitor
// still holds an older snapshot, and after the monitor's next check.
func BenchmarkLongLife(b *testing.B) {
	for _, shape := range []synth.Shape{synth.Tidy, synth.Scattered} {
		b.Run(shape.String(), func(b *testing.B) { benchmarkLongLife(b, shape) })
	}
}

func benchmarkLongLife(b *testing.B, shape synth.Shape) {
	const segments, step = 100_000, 2000
	for b.Loop() {
		scope := &scoped{TB: b}
		r := newRig(scope, shape, segments)
		first := usage.LiveHeap() - r.empty
		for range 10 * segments / step {
			r.serve(r.table.Advance(step, step))
			r.route(r.table.Queries()[0].SQL)
		}
		last := usage.LiveHeap()
		r.fetch(b, http.MethodGet, "/metrics", "") // a scrape makes the monitor check
		checked := usage.LiveHeap()
		scope.end()
		r.Daemon = nil
		without := usage.LiveHeap()
		b.ReportMetric(float64(first)/1e6, "first-MB")
		b.ReportMetric(float64(last-without)/1e6, "last-MB")
		b.ReportMetric(float64(checked-without)/1e6, "checked-MB")
		runtime.KeepAlive(r)
	}
}

// scoped runs clean-ups before its benchmark ends, and lets go of what they hold.
type scoped struct {
	testing.TB
	cleanups []func()
}

func (s *scoped) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scoped) end() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
	s.cleanups = nil
}
