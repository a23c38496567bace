//go:build soak

package daemon_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/routing"
	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/zktest"
)

var soakReplacements = flag.Int("soak.replacements", 75, "the least number of the merged table's segments that are replaced, at five a second")

// replacement is one segment that takes the place of another.
type replacement struct {
	writes   synth.Change
	from, to string
}

// completed returns how many replacements a snapshot shows, and fails if it has both sides of one, or neither.
func completed(t *testing.T, s *routing.Snapshot, replacements []replacement) (n int) {
	routed := func(name string) bool {
		id, named := s.Records().Lookup(name)
		return named && s.ClassOf(id) != 0 && s.Class(s.ClassOf(id)).Standing().Routed()
	}
	for _, r := range replacements {
		require.NotEqual(t, routed(r.from), routed(r.to), "whether %s and its replacement %s are routed", r.from, r.to)
		if routed(r.to) {
			n++
		}
	}
	require.Equal(t, synth.ReferenceSegments, s.Routed())
	return n
}

// One daemon follows the merged table from the start, and a second one starts under the writes.
// They go on until it is ready, for up to twice the number asked for, since a cold load's time depends on the machine.
func TestSoakOfTheMergedTable(t *testing.T) {
	server := zktest.Start(t, zktest.Heap(3072), zktest.FullSpeed(), zktest.Config("commitLogCount", "20"))
	writer := server.Cluster(t, "merged")
	merged := synth.NewMerged(synth.ReferenceOptions{}, synth.MergedEntries)
	require.NoError(t, merged.Write(writer))
	require.NoError(t, merged.Lineage().Apply(writer))
	replacements := make([]replacement, *soakReplacements*2) // made beforehand, as that is slower than the daemon
	for i := range replacements {
		r := &replacements[i]
		r.writes, r.from, r.to = merged.Replace()
	}
	d := daemontest.Start(t, daemontest.ZooKeeper(t, server.Addr(), "merged"), oneLink)
	clock, stopClock := startOwnClock(t, server)
	defer stopClock()
	clock.awaitReady(t, d)

	var written ledger
	written.ack()
	started := time.Now()
	writing, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	done := make(chan error, 1)
	go func() {
		defer close(done)
		for i, r := range replacements {
			if writing.Err() != nil {
				return
			}
			for clock.between(started, time.Now()) < time.Duration(i)*time.Second/5 {
				time.Sleep(5 * time.Millisecond)
			}
			if err := r.writes.Apply(writer); err != nil {
				done <- err
				return
			}
			written.ack()
		}
	}()

	var late *daemontest.Daemon
	var n, lateReadyAt int
	var mostLag, mostBehind, mostBehindOnTheWall time.Duration
	snapshots := map[time.Time]bool{}
	for ; n < *soakReplacements || lateReadyAt == 0; time.Sleep(5 * time.Millisecond) {
		require.Less(t, n, len(replacements), "the second daemon was not ready before the writes ended")
		select {
		case err := <-done:
			require.NoError(t, err)
		default:
		}
		view := d.Follower().Router().View()
		table, err := view.Load(view.Catalog.Table(synth.ReferenceTable))
		require.NoError(t, err)
		n = completed(t, table.Snapshot, replacements)
		behind := written.behind(n, view.Now)
		require.LessOrEqual(t, behind, table.Stale.Lag)
		snapshots[table.Snapshot.PublishedAt()] = true

		switch {
		case n < *soakReplacements/2: // Figures are taken while the daemon has the machine to itself.
			mostLag = max(mostLag, clock.between(view.Now.Add(-table.Stale.Lag), view.Now))
			mostBehind = max(mostBehind, clock.between(view.Now.Add(-behind), view.Now))
			mostBehindOnTheWall = max(mostBehindOnTheWall, behind)
		case late == nil:
			late = daemontest.Start(t, daemontest.ZooKeeper(t, server.Addr(), "merged"), oneLink)
		case lateReadyAt == 0 && late.Follower().Ready():
			lateReadyAt = n
			completed(t, late.Follower().Router().View().Catalog.Table(synth.ReferenceTable).Status().Snapshot, replacements)
		}
	}
	elapsed := clock.between(started, time.Now())
	t.Logf("%.1f replacements a second in %d snapshots: at most %s behind, with a lag of at most %s",
		float64(n)/elapsed.Seconds(), len(snapshots), mostBehind, mostLag)
	t.Logf("other processes took %s besides; with that it was at most %s behind", time.Since(started)-elapsed, mostBehindOnTheWall)
	t.Logf("the second daemon was ready after replacement %d", lateReadyAt)
	require.Less(t, mostBehind, 2*time.Second)
	stopWriting()
	require.NoError(t, <-done)
}
