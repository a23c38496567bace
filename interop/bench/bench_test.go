//go:build interop

package bench_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"pinot-router/interop/bench"
	"pinot-router/interop/peer"
)

func TestInteropATargetIsJudgedOnlyByWhatWasMeasured(t *testing.T) {
	for _, c := range []struct {
		row  bench.Row
		want string
	}{
		{bench.Row{Ours: 1, Peer: 5, Ratio: 5}, "met"},
		{bench.Row{Ours: 1, Peer: 4.99, Ratio: 5}, "MISSED"},
		{bench.Row{Peer: 5, Ratio: 5}, ""},
		{bench.Row{Ours: 2, Limit: 2}, "met"},
		{bench.Row{Ours: 3, Limit: 2}, "MISSED"},
		{bench.Row{Peer: 1, Limit: 2}, ""},
		{bench.Row{Ours: 3, Peer: 2, Excess: 1}, "met"},
		{bench.Row{Ours: 4, Peer: 2, Excess: 1}, "MISSED"},
		{bench.Row{Ours: 0.5, Excess: 1}, ""},
		{bench.Row{Ours: 1, Peer: 9}, ""},
	} {
		c.row.Format = bench.FormatSeconds
		require.Equal(t, c.want, c.row.Cells()[5], "%+v", c.row)
	}
}

func TestInteropAnswersAreEqualInAnyOrderAndOnNoOtherServer(t *testing.T) {
	answers := func(servers ...peer.Server) []bench.Answer {
		return []bench.Answer{bench.NewAnswer("a query", []peer.Route{{Servers: servers}})}
	}
	on := func(instance string, segments ...string) peer.Server {
		return peer.Server{Instance: instance, Segments: segments}
	}
	want := answers(on("a", "s0", "s1"), on("b", "s2"))
	require.NoError(t, bench.Compare(answers(on("b", "s2"), on("a", "s1", "s0")), want))
	require.ErrorContains(t, bench.Compare(answers(on("a", "s0", "s2"), on("b", "s1")), want), "a query")
	require.Error(t, bench.Compare(nil, want))
}

func TestInteropOnlyTheChangesWrittenMayBeServed(t *testing.T) {
	w := bench.Workload{Changes: []bench.Change{{Old: "a", New: "x"}, {Old: "b", New: "y"}}}
	routes := func(segments ...string) []peer.Route {
		return []peer.Route{{Servers: []peer.Server{{Segments: segments}}}}
	}
	require.NoError(t, w.CheckServed(routes("a", "b"), 0))
	require.NoError(t, w.CheckServed(routes("x", "b"), 1))
	require.NoError(t, w.CheckServed(routes("x", "y"), 2))
	require.ErrorContains(t, w.CheckServed(routes("a", "x", "b"), 1), "change 1 is not served")
	require.ErrorContains(t, w.CheckServed(routes("b"), 1), "change 1 is not served")
	require.ErrorContains(t, w.CheckServed(routes("x"), 1), "before change 2")
}

func TestInteropSlowWritesLowerTheRateReached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := bench.Pace{Length: 2 * time.Second, Every: bench.ReplaceEvery}
		for writeTime, want := range map[time.Duration]float64{time.Millisecond: 5, 500 * time.Millisecond: 2} {
			rate, err := pace.Play(t.Context(), func(int) error {
				time.Sleep(writeTime)
				return nil
			})
			require.NoError(t, err)
			require.Equal(t, want, rate)
		}
	})
}
