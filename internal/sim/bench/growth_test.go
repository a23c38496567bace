package bench

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/serde"
	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/usage"
	"pinot-router/internal/sim/zktest"
)

// BenchmarkGrowth gives, for each shape and size, the median time of a commit and of its part after the parser, a
// commit's mean CPU time beside that of inflating both znodes, the time of the narrow query, and the daemon's live heap.
func BenchmarkGrowth(b *testing.B) {
	sizes := map[synth.Shape][]int{
		synth.Tidy:      {10_000, 100_000, 1_000_000},
		synth.Scattered: {100_000, 1_000_000},
		synth.Wide:      {100_000},
	}
	for _, shape := range synth.Shapes() {
		for _, segments := range sizes[shape] {
			b.Run(fmt.Sprint(shape, "/", segments), func(b *testing.B) { benchmarkGrowth(b, newRig(b, shape, segments)) })
		}
	}
}

func benchmarkGrowth(b *testing.B, r *rig) {
	const commits = 7
	heap, segments := usage.LiveHeap()-r.empty, r.table.Len()
	var changes []time.Duration
	var cpu, inflating time.Duration
	for range commits {
		commit := r.table.Commit()
		runtime.GC()            // of the generator's garbage
		time.Sleep(time.Second) // as between real commits, so that the round is not held back
		cpu += usage.CPUOf(func() { changes = append(changes, r.serve(commit)) })
		inflating += usage.CPUOf(func() { inflate(b, commit[2:4]) })
	}
	after, narrow := afterTheParse(b, r), r.table.Queries()[0].SQL
	runtime.GC()
	for b.Loop() {
		r.route(narrow)
	}
	b.ReportMetric(milliseconds(percentile(changes, 50)), "ms/change")
	b.ReportMetric(milliseconds(cpu)/commits, "cpu-ms/change")
	b.ReportMetric(float64(cpu)/float64(inflating), "x-inflate-cpu")
	b.ReportMetric(milliseconds(after), "ms/after-parse")
	b.ReportMetric(float64(heap)/1e6, "heap-MB")
	b.ReportMetric(float64(heap)/float64(segments), "heap-B/segment")
}

func inflate(b *testing.B, znodes synth.Change) {
	for _, write := range znodes {
		text, err := gzip.NewReader(bytes.NewReader(write.Data))
		require.NoError(b, err)
		_, err = text.WriteTo(io.Discard)
		require.NoError(b, err)
	}
}

// afterTheParse times what a round does with a commit once both znodes are parsed, on a writer of its own.
func afterTheParse(b *testing.B, r *rig) time.Duration {
	chain, writer := serde.NewChain(serde.Options{}), routing.NewWriter(synth.ReferenceTable)
	def := query.Define(r.snapshot(synth.ReferenceTable).Config(), nil, nil, routing.DefaultSettings())
	writer.Define(def)
	var segments cluster.SegmentParser
	var times []time.Duration
	for i := range 8 {
		commit := r.table.Commit()
		r.serve(commit)
		var drafts [2]*assignment.Draft
		for kind, write := range commit[2:4] {
			var err error
			drafts[kind], err = chain.Assignment(write.Path, write.Data, assignment.Stat{}, writer.Store(), assignment.Kind(kind))
			require.NoError(b, err)
		}
		started := time.Now()
		writer.Commit(drafts[assignment.Ideal], drafts[assignment.External])
		sealed, _ := writer.Lookup(r.table.Segment(r.table.Len() - synth.ReferencePartitions - 1).Name)
		for _, id := range append(writer.Unread(), sealed) {
			path := synth.SegmentPath(synth.ReferenceTable, writer.Store().Current().Name(id))
			n, err := r.tree.Get(path)
			require.NoError(b, err)
			require.NoError(b, chain.SimpleFields(path, n.Data, segments.Field))
			writer.SetSegment(id, segments.Segment())
		}
		if writer.Publish(time.Now(), time.Minute); i > 0 { // the first is the cold load
			times = append(times, time.Since(started))
		}
	}
	return percentile(times, 50)
}

func smallTables(n int) []synth.Table {
	tables := make([]synth.Table, n)
	for i := range tables {
		t := &tables[i]
		t.Config = synth.TableConfig{Name: fmt.Sprintf("small%d_OFFLINE", i), TimeColumn: "ts", Pruners: []string{"time"}}
		t.Schema = &synth.Schema{Times: []synth.TimeColumn{{Name: "ts"}}}
		for s := range int64(10) {
			on := synth.Online(synth.ReferenceServer(i%48).Name, synth.ReferenceServer((i+1)%48).Name)
			t.Segments = append(t.Segments, synth.Segment{Name: fmt.Sprint("s", s), Start: s*1000 + 1, End: s*1000 + 999, Ideal: on})
		}
	}
	return tables
}

// BenchmarkSmallTables loads 5,000 tables of ten segments from a real ZooKeeper.
func BenchmarkSmallTables(b *testing.B) {
	server := zktest.Start(b, zktest.FullSpeed(), zktest.Heap(1024))
	all := synth.NewReference(synth.ReferenceOptions{}).Cluster()
	all.Tables = smallTables(5000)
	require.NoError(b, synth.Put(server.Cluster(b, synth.DefaultClusterName), all))
	var heap int64
	for b.Loop() {
		b.StopTimer()
		empty := usage.LiveHeap()
		b.StartTimer()
		d := daemontest.Start(b, daemontest.ZooKeeper(b, server.Addr(), synth.DefaultClusterName))
		d.Settle()
		b.StopTimer()
		if heap = usage.LiveHeap() - empty; d.Metric(`pinot_router_tables{phase="serving"}`) != "5000" {
			b.Fatal("not all tables are served")
		}
		require.NoError(b, d.Stop())
		b.StartTimer()
	}
	b.ReportMetric(float64(heap)/1e6, "heap-MB")
}

func TestAChangeToOneTableTouchesNoOther(t *testing.T) {
	r, tables := newRig(t, synth.Tidy, 1000), smallTables(50)
	for _, table := range tables {
		require.NoError(t, synth.Put(r.tree, table))
	}
	r.Settle()
	before := map[string]*routing.Snapshot{}
	for _, table := range r.Follower().Router().View().Catalog.Tables() {
		before[table.Name()] = table.Status().Snapshot
	}
	tables[7].Segments = tables[7].Segments[1:]
	require.NoError(t, synth.Put(r.tree, tables[7].IdealState(), tables[7].ExternalView()))
	r.Settle()
	for name, snapshot := range before {
		if republished := r.snapshot(name) != snapshot; republished != (name == tables[7].Config.Name) {
			t.Errorf("%s: republished is %t", name, republished)
		}
	}
}

// BenchmarkSmallBesideHuge times changes of small tables on a real ZooKeeper, alone and while the reference table
// commits twice a second.
func BenchmarkSmallBesideHuge(b *testing.B) {
	server := zktest.Start(b, zktest.FullSpeed(), zktest.Heap(3072))
	huge, small := synth.NewReference(synth.ReferenceOptions{}), smallTables(100)
	writer, hugeWriter := server.Cluster(b, synth.DefaultClusterName), server.Cluster(b, synth.DefaultClusterName)
	require.NoError(b, huge.Write(writer))
	for _, table := range small {
		require.NoError(b, synth.Put(writer, table))
	}
	var commits []synth.Change
	for range 12 {
		commits = append(commits, huge.Commit())
	}
	r := &rig{Daemon: daemontest.Start(b, daemontest.ZooKeeper(b, server.Addr(), synth.DefaultClusterName)), tb: b}
	r.Settle()
	changeAll := func(rounds int) (times []time.Duration) {
		for _, table := range slices.Repeat(small, rounds) {
			before := r.snapshot(table.Config.Name)
			require.NoError(b, synth.Put(writer, table.ExternalView()))
			written := time.Now()
			for r.snapshot(table.Config.Name) == before {
				time.Sleep(50 * time.Microsecond)
			}
			times = append(times, time.Since(written))
			time.Sleep(20 * time.Millisecond)
		}
		return times
	}
	var alone, beside []time.Duration
	for b.Loop() {
		alone = append(alone, changeAll(1)...)
		stop, stopped := make(chan struct{}), make(chan error)
		go func() {
			var err error
			tick := time.Tick(time.Second / 2)
			for i := 0; err == nil; i++ {
				select {
				case <-stop:
					stopped <- nil
					return
				case <-tick:
					err = commits[i%len(commits)].Apply(hugeWriter)
				}
			}
			stopped <- err
		}()
		beside = append(beside, changeAll(5)...)
		close(stop)
		require.NoError(b, <-stopped)
	}
	for name, times := range map[string][]time.Duration{"alone": alone, "beside": beside} {
		b.ReportMetric(milliseconds(percentile(times, 50)), name+"-p50-ms")
		b.ReportMetric(milliseconds(percentile(times, 99)), name+"-p99-ms")
	}
}
