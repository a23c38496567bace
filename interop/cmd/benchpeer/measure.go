//go:build interop

package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"runtime/debug"
	"time"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
	"pinot-router/interop/peer"
)

const warmUpChanges = 2

// side is the daemon or Pinot.
type side interface {
	// phase names the work that follows.
	phase(name string) error
	// load connects to the workload's cluster and returns once the table is served.
	load(*bench.Workload) (peer.Cost, error)
	// follow writes a change. The time runs from the last write until the change is served.
	follow(*bench.Workload, bench.Change) (peer.Cost, error)
	// keepUp follows the changes that written announces, until it is closed and no work is left. It returns when the
	// workload's last change came to be served.
	keepUp(w *bench.Workload, written <-chan struct{}) (served time.Time, err error)
	// time takes a query from SQL to route, in process, over and over.
	time(sql string, atLeast time.Duration) (peer.Cost, error)
	route(sql string) ([]peer.Route, error)
	liveHeap() (int64, error)
	// cpu is the processor time that the whole process has used so far.
	cpu() (time.Duration, error)
}

// cost is that of one piece of work.
type cost struct {
	Seconds   float64 `json:"seconds"`
	Allocated int64   `json:"allocatedBytes"`
}

func costOf(c peer.Cost) cost {
	return cost{c.Nanos.Seconds() / float64(c.Runs), c.Bytes / int64(c.Runs)}
}

// figures is what was measured of one side.
type figures struct {
	ColdLoad     cost            `json:"coldLoad"`
	Change       cost            `json:"change"` // the median time, and the mean allocation
	Changes      []cost          `json:"changes"`
	Stream       stream          `json:"stream,omitzero"`
	LiveHeap     int64           `json:"liveHeapBytes"`     // after the changes and queries, less that before the load
	PeakResident int64           `json:"peakResidentBytes"` // zero where the system does not tell
	Queries      map[string]cost `json:"queries"`

	changeCPU float64 // the mean, in seconds
	answers   []bench.Answer
}

func measure(ctx context.Context, o options) (*result, error) {
	zk, err := bench.LaunchZooKeeper(o.shape, o.segments)
	if err != nil {
		return nil, err
	}
	defer zk.Close()
	defer context.AfterFunc(ctx, zk.Close)()
	log.Printf("writing a %s table of %d segments", o.shape, o.segments)
	table := synth.ReferenceOptions{Shape: o.shape, Segments: o.segments, Cluster: synth.DefaultClusterName}
	w, err := bench.NewWorkload(zk.Addr(), table, warmUpChanges+o.changes+o.pace().Changes())
	if err != nil {
		return nil, err
	}
	defer w.Writer.Close()
	if err := w.WarmUpZooKeeper(ctx); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // so that this process does not collect while another is measured
	floor, err := inflateFloor(w.Changes[0].Writes)
	if err != nil {
		return nil, err
	}
	r := &result{
		Shape: o.shape.String(), shape: o.shape,
		Segments: o.segments, Cores: runtime.NumCPU(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		InflateSeconds: floor.Seconds(), Queries: w.Queries, Connections: o.connections,
	}
	if err := measureOurs(ctx, o, w, r); err != nil {
		return nil, fmt.Errorf("the daemon: %w", err)
	}
	if o.oursOnly {
		return r, nil
	}
	if err := w.Undo.Apply(w.Writer); err != nil {
		return nil, err
	}
	if r.Pinot, err = measurePinot(ctx, o, w); err != nil {
		return nil, fmt.Errorf("the peer: %w", err)
	}
	if w.Merged {
		r.PinotChangeCPUSeconds = r.Pinot.changeCPU
	}
	if err := bench.Compare(r.Ours.answers, r.Pinot.answers); err != nil {
		return nil, err
	}
	r.SameAnswers = len(r.Ours.answers)
	return r, nil
}

// exercise takes one side through the workload. The changes that the pace leaves over come first, one by one.
func exercise(ctx context.Context, name string, s side, w *bench.Workload, pace bench.Pace, queryTime time.Duration) (*figures, error) {
	f := &figures{Queries: map[string]cost{}}
	begin := func(phase string) error {
		log.Printf("%s: %s", name, phase)
		return s.phase(phase)
	}
	empty, err := s.liveHeap()
	if err != nil {
		return nil, err
	}
	if err := begin("load"); err != nil {
		return nil, err
	}
	loaded, err := s.load(w)
	if err != nil {
		return nil, err
	}
	f.ColdLoad = costOf(loaded)
	if err := begin("changes"); err != nil {
		return nil, err
	}
	if err := f.followChanges(s, w, len(w.Changes)-pace.Changes()); err != nil {
		return nil, err
	}
	if pace.Changes() > 0 {
		if err := begin("stream"); err != nil {
			return nil, err
		}
		if err := f.followStream(ctx, s, w, pace); err != nil {
			return nil, err
		}
	}
	for _, q := range w.Queries {
		if err := begin("query-" + q.Name); err != nil {
			return nil, err
		}
		for range 2 { // The first run warms up.
			c, err := s.time(q.SQL, queryTime)
			if err != nil {
				return nil, err
			}
			f.Queries[q.Name] = costOf(c)
		}
	}
	if err := begin("answers"); err != nil {
		return nil, err
	}
	if f.LiveHeap, err = s.liveHeap(); err != nil {
		return nil, err
	}
	f.LiveHeap -= empty
	for _, q := range w.Queries {
		if _, err := f.ask(s, "the query "+q.Name, q.SQL); err != nil {
			return nil, err
		}
		if got := f.answers[len(f.answers)-1].Segments; got != q.Segments {
			return nil, fmt.Errorf("the query %s goes to %d segments, not %d", q.Name, got, q.Segments)
		}
	}
	return f, nil
}

// followChanges takes the side through the workload's first n changes.
func (f *figures) followChanges(s side, w *bench.Workload, n int) error {
	if err := f.checkServed(s, w, 0); err != nil {
		return err
	}
	measured := n - warmUpChanges
	var seconds []float64
	for i, change := range w.Changes[:n] {
		before, err := s.cpu()
		if err != nil {
			return err
		}
		c, err := s.follow(w, change)
		if err != nil {
			return err
		}
		after, err := s.cpu()
		if err != nil {
			return err
		}
		if err := f.checkServed(s, w, i+1); err != nil {
			return err
		}
		if i >= warmUpChanges {
			seconds = append(seconds, c.Nanos.Seconds())
			f.Changes = append(f.Changes, costOf(c))
			f.Change.Allocated += c.Bytes / int64(measured)
			f.changeCPU += (after - before).Seconds() / float64(measured)
		}
	}
	f.Change.Seconds = bench.Median(seconds)
	return nil
}

// checkServed notes the route in which changes show, and fails unless it shows so many.
func (f *figures) checkServed(s side, w *bench.Workload, written int) error {
	routes, err := f.ask(s, fmt.Sprintf("the table after %d changes", written), w.Witness)
	if err != nil {
		return err
	}
	return w.CheckServed(routes, written)
}

// ask notes a query's route. It asks for a fixed replica, since only then is the server of each segment defined.
func (f *figures) ask(s side, about, sql string) ([]peer.Route, error) {
	routes, err := s.route("SET useFixedReplica = true; " + sql)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", about, err)
	}
	f.answers = append(f.answers, bench.NewAnswer(about, routes))
	return routes, nil
}
