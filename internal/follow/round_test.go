package follow_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/follow"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/tabletest"
)

// replacement is the controller's writes when m replaces a and b, or when that is begun and taken back.
func replacement(t *rapid.T, rollups synth.Table, revert bool) synth.Change {
	var writes synth.Change
	write := func(parts ...synth.Part) {
		change, err := synth.Prepare(parts...)
		require.NoError(t, err)
		writes = append(writes, change...)
	}
	setState := func(state string) {
		rollups.Lineage = []synth.LineageEntry{{From: []string{"a", "b"}, To: []string{"m"}, State: state}}
		write(rollups.LineageRecord())
	}
	setState("IN_PROGRESS")
	rollups.Segments = append(slices.Clone(rollups.Segments), tabletest.Segment("m", 1, 100))
	write(rollups.Segments[2].Record(rollups.Config.Name), rollups.IdealState(), rollups.ExternalView())
	if revert {
		setState("REVERTED")
		rollups.Segments = rollups.Segments[:2]
	} else {
		setState("COMPLETED")
		rollups.Segments = rollups.Segments[2:]
	}
	rollups.Lineage = []synth.LineageEntry{}
	write(rollups.IdealState(), rollups.ExternalView(), rollups.LineageRecord())
	return writes
}

// interleaved follows a cluster while the writes fall at random between the reads of t_OFFLINE, and returns what that
// table served after each publication.
func interleaved(t *rapid.T, cluster synth.Cluster, writes synth.Change) (seen []string) {
	tree := newSpy(t, cluster)
	tree.legacy = rapid.Bool().Draw(t, "no atomic reads")
	tree.large = rapid.Bool().Draw(t, "large")
	bursts := rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 0, 1, 1, 2, 4}), 40, 40).Draw(t, "writes before each read")

	var mu sync.Mutex
	var failed error
	write := func(n int) (more bool) {
		mu.Lock()
		defer mu.Unlock()
		if n < 0 && len(bursts) > 0 {
			n, bursts = bursts[0], bursts[1:]
		}
		n = max(min(n, len(writes)), 0)
		if err := writes[:n].Apply(tree); err != nil {
			failed = err
		}
		writes = writes[n:]
		return len(writes) > 0
	}
	tree.onRead(func(path string) {
		if strings.Contains(path, "t_OFFLINE") {
			write(-1)
		}
	})
	var f *follow.Follower
	f = follow.New(tree, follow.Options{Published: func(table string) {
		got := served(f, "SELECT * FROM t")
		if table != "" {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, got)
		}
	}})
	stop := run(t, f)
	for more := true; more; {
		require.NoError(t, f.Settle(context.Background()))
		more = write(1)
	}
	require.NoError(t, f.Settle(context.Background()))
	stop()
	require.NoError(t, failed)
	return seen
}

func TestAReplacementIsNeverSeenTwiceOrNotAtAllWhereverItsWritesFallBetweenReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rollups, revert := tabletest.New("t_OFFLINE", "a", "b"), rapid.Bool().Draw(t, "revert")
		seen := interleaved(t, tabletest.Cluster(rollups), replacement(t, rollups, revert))
		want := map[bool]string{false: "m", true: "a b"}[revert]
		if slices.ContainsFunc(seen, func(s string) bool { return s != "a b" && s != want }) || seen[len(seen)-1] != want {
			t.Fatalf("served %q in turn; want only %q and, at the end, %q", seen, "a b", want)
		}
	})
}

func TestASegmentMovedWithoutDowntimeIsServedWhereverTheWritesFallBetweenReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moving := tabletest.New("t_OFFLINE", "s")
		cluster := synth.Cluster{Instances: synth.Servers("a", "b", "c", "d"), Tables: []synth.Table{tabletest.New("t_OFFLINE", "s")}}
		var writes synth.Change
		for i, to := range cluster.Instances[1:] {
			for _, replicas := range []synth.Replicas{synth.Online(cluster.Instances[i].Name, to.Name), synth.Online(to.Name)} {
				moving.Segments[0].Ideal = replicas
				step, err := synth.Prepare(moving.IdealState(), moving.ExternalView())
				require.NoError(t, err)
				writes = append(writes, step...)
			}
		}
		if seen := interleaved(t, cluster, writes); slices.ContainsFunc(seen, func(s string) bool { return s != "s" }) {
			t.Fatalf("served %q in turn", seen)
		}
	})
}

func TestALoadingTableIsNeverTakenForAMissingOneAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := newSpy(t, tabletest.Cluster(tabletest.New("h_OFFLINE", "o"), tabletest.New("h_REALTIME", "r"), tabletest.New("small_OFFLINE", "s")))
		slow := make(chan struct{})
		tree.onRead(func(path string) {
			if path == synth.SegmentPath("h_OFFLINE", "o") {
				<-slow
			}
		})
		f := follow.New(tree, follow.Options{})
		if _, err := query.Route(f.Router().View(), query.Request{SQL: "SELECT * FROM unknown"}); kindOf(err) != routing.Loading {
			t.Errorf("before the first listing: %v", err)
		}
		defer run(t, f)()
		synctest.Wait()

		view := f.Router().View()
		_, routeErr := query.Route(view, query.Request{SQL: "SELECT * FROM h"})
		_, debugErr := query.DebugTable(view, "h", "", 0, nil)
		_, _, boundaryErr := query.DebugBoundary(view, "h_REALTIME", "", nil)
		for _, err := range []error{routeErr, debugErr, boundaryErr} {
			if kindOf(err) != routing.Loading {
				t.Errorf("while the offline side loads: %v", err)
			}
		}
		expect(t, f, "SELECT * FROM small", "s")
		if tried, total := f.Progress(); f.Ready() || tried != 2 || total != 3 {
			t.Errorf("ready: %t, with %d of %d tables tried", f.Ready(), tried, total)
		}
		close(slow)
		require.NoError(t, f.Settle(t.Context()))
		expect(t, f, "SELECT * FROM h_OFFLINE", "o")
		if !f.Ready() {
			t.Error("not ready with every table loaded")
		}
	})
}

func TestAChangeReadsOnlyWhatChanged(t *testing.T) {
	one := tabletest.New("one_OFFLINE", "a", "b", "c")
	tree := newSpy(t, tabletest.Cluster(one, tabletest.New("other_OFFLINE", "x")))
	f := loaded(t, tree, follow.Options{})
	other := f.Router().View().Catalog.Table("other_OFFLINE").Status()

	reads := tree.reads()
	one.Segments = append(one.Segments, tabletest.Segment("d", 200, 300))
	require.NoError(t, synth.Put(tree, one.Segments[3].Record("one_OFFLINE"), one.IdealState(), one.ExternalView()))
	require.NoError(t, f.Settle(t.Context()))

	expect(t, f, "SELECT * FROM one WHERE ts > 100", "d")
	got := slices.Compact(slices.Sorted(slices.Values(reads())))
	want := []string{
		synth.ExternalViewPath("one_OFFLINE"), synth.IdealStatePath("one_OFFLINE"),
		synth.SegmentPath("one_OFFLINE", "d"), synth.LineagePath("one_OFFLINE"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
	if f.Router().View().Catalog.Table("other_OFFLINE").Status() != other {
		t.Error("the other table was published again")
	}
}

func TestASmallTableIsFetchedWholeInOneTripAndALargeOneInPart(t *testing.T) {
	for _, c := range []struct {
		large          bool
		reads, fetched int
	}{
		{large: false, reads: 3, fetched: 3},
		{large: true, reads: 3 + 1 + 2, fetched: 1}, // a look at all, the view, and a second look at the others
	} {
		synctest.Test(t, func(t *testing.T) {
			table := tabletest.New("t_OFFLINE", "a", "b")
			tree := newSpy(t, tabletest.Cluster(table))
			tree.large = c.large
			f := loaded(t, tree, follow.Options{})
			reads := tree.reads()
			tree.fetched.Store(0)
			table.Segments = table.Segments[1:]
			require.NoError(t, synth.Put(tree, table.ExternalView()))
			synctest.Wait()

			expect(t, f, "SELECT * FROM t", "b")
			require.Len(t, reads(), c.reads)
			require.EqualValues(t, c.fetched, tree.fetched.Load())
		})
	}
}

func TestAViewThatIsWrittenDuringTheReadOfTheIdealStateIsFetchedAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := tabletest.New("t_OFFLINE", "a")
		tree := newSpy(t, tabletest.Cluster(table))
		tree.large = true
		f := loaded(t, tree, follow.Options{})
		tree.fetched.Store(0)
		table.Segments = append(table.Segments, tabletest.Segment("b", 1, 100))
		writeView := sync.OnceFunc(func() { assert.NoError(t, synth.Put(tree, table.ExternalView())) })
		tree.onRead(func(string) {
			if tree.fetched.Load() == 1 {
				writeView()
			}
		})
		require.NoError(t, synth.Put(tree, table.IdealState()))
		synctest.Wait()

		expect(t, f, "SELECT * FROM t", "a b")
		require.EqualValues(t, 2, tree.fetched.Load())
	})
}

func TestABurstIsMergedAndEndsOnItsLastWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := newSpy(t, tabletest.Cluster(tabletest.New("t_OFFLINE", "s")))
		published := 0
		f := loaded(t, tree, follow.Options{MinRoundInterval: 1e9, Published: func(table string) {
			if table != "" {
				published++
			}
		}})
		for i := range int64(1000) {
			require.NoError(t, synth.Put(tree, tabletest.Segment("s", 1000+i, 1000+i).Record("t_OFFLINE")))
		}
		require.NoError(t, f.Settle(t.Context()))
		expect(t, f, "SELECT * FROM t WHERE ts = 1999", "s")
		if published != 2 {
			t.Errorf("published %d times, want once for the load and once for the burst", published)
		}
	})
}

func TestTablesComeAndGo(t *testing.T) {
	tree := newSpy(t, tabletest.Cluster())
	f := loaded(t, tree, follow.Options{})
	for i := range 3 {
		name := fmt.Sprint("s", i)
		visits := tabletest.New("visits_OFFLINE", name)
		require.NoError(t, synth.Put(tree, visits.Config))
		require.NoError(t, f.Settle(t.Context()))
		expect(t, f, "SELECT * FROM visits", "table visits does not exist")

		require.NoError(t, synth.Put(tree, visits))
		require.NoError(t, f.Settle(t.Context()))
		expect(t, f, "SELECT * FROM visits", name)

		// Either deletion is enough.
		require.NoError(t, tree.Delete([]string{synth.IdealStatePath("visits_OFFLINE"), synth.TableConfigPath("visits_OFFLINE")}[i%2]))
		require.NoError(t, f.Settle(t.Context()))
		expect(t, f, "SELECT * FROM visits", "table visits does not exist")
		require.NoError(t, visits.Drop().Apply(tree))
	}
}

func TestASegmentWhoseNameIsNoPathIsRoutedWithoutARecord(t *testing.T) {
	odd := tabletest.New("t_OFFLINE", "plain")
	for _, name := range []string{"", "..", "a/b", "nul\x00"} {
		odd.Segments = append(odd.Segments, synth.Segment{Name: name, Ideal: synth.Online(server), NoRecord: true})
	}
	f := loaded(t, newSpy(t, tabletest.Cluster(odd)), follow.Options{})
	expect(t, f, "SELECT * FROM t WHERE ts > 100", " .. a/b nul\x00")
}
