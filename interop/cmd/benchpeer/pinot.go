//go:build interop

package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
	"pinot-router/interop/jvm"
	"pinot-router/interop/peer"
)

// pinot is Pinot's routing manager. It is spared the work of a broker around it: it is told of each change, does one
// assignment update where a broker may do two, and routes without resolving names or optimizing the filter.
type pinot struct{ *peer.Pinot }

var (
	assignment = peer.Event{Kind: peer.Assignment}
	// build is also what a broker does for the RoutingTableRebuildMessage that ends each replacement.
	build = peer.Event{Kind: peer.Build, Table: synth.ReferenceTable}
)

func measurePinot(ctx context.Context, o options, w *bench.Workload) (*figures, error) {
	program := peer.Program("-XX:+UseG1GC", "-Xms"+o.heap, "-Xmx"+o.heap)
	program.Tuned = true
	process, err := jvm.Start(ctx, program)
	if err != nil {
		return nil, err
	}
	defer process.Close()
	p := pinot{peer.New(process)}

	warmUp, err := bench.NewWorkload(w.Address, synth.ReferenceOptions{Shape: o.shape, Segments: min(o.segments, 60_000/o.shape.Replicas()), Cluster: "WarmUp"}, 10)
	if err != nil {
		return nil, err
	}
	defer warmUp.Writer.Close()
	if _, err := exercise(ctx, "Pinot, warming up on a small table", p, warmUp, bench.Pace{}, o.queryTime/2); err != nil {
		return nil, err
	}
	if _, err := p.Tell(peer.Event{Kind: peer.Remove, Table: synth.ReferenceTable}); err != nil {
		return nil, err
	}
	f, err := exercise(ctx, "Pinot", p, w, o.pace(), o.queryTime)
	if err != nil {
		return nil, err
	}
	f.PeakResident = bench.PeakResident(process.Pid())
	return f, nil
}

func (pinot) phase(string) error { return nil }

func (p pinot) load(w *bench.Workload) (peer.Cost, error) {
	if err := p.Open(w.Address, w.Cluster, nil); err != nil {
		return peer.Cost{}, err
	}
	return p.Tell(peer.Event{Kind: peer.Servers}, build)
}

func (p pinot) follow(w *bench.Workload, change bench.Change) (peer.Cost, error) {
	if err := change.Writes.Apply(w.Writer); err != nil {
		return peer.Cost{}, err
	}
	if w.Merged {
		return p.followReplacement(w, change)
	}
	refresh := peer.Event{Kind: peer.Refresh, Table: synth.ReferenceTable, Segment: change.Old}
	return p.Tell(refresh, assignment)
}

// followReplacement leaves the rebuild out of the time, though not out of the allocation: the assignment update reads
// the lineage too, so it already serves the replacement.
func (p pinot) followReplacement(w *bench.Workload, change bench.Change) (peer.Cost, error) {
	c, err := p.Tell(assignment)
	if err != nil {
		return peer.Cost{}, err
	}
	routes, err := p.route(w.Witness)
	if err != nil {
		return peer.Cost{}, err
	}
	if !change.ShowsIn(routes) {
		return peer.Cost{}, errors.New("an assignment update does not serve the replacement of " + change.Old)
	}
	rebuild, err := p.Tell(build)
	c.Bytes += rebuild.Bytes
	return c, err
}

// keepUp merges notifications as a broker does. Its ClusterChangeMediator makes one assignment update for all that
// have piled up, and its routing manager skips each rebuild that was asked for before the last one started.
func (p pinot) keepUp(w *bench.Workload, written <-chan struct{}) (served time.Time, err error) {
	last := w.Changes[len(w.Changes)-1]
	tell := func(event peer.Event) error {
		if _, err := p.Tell(event); err != nil {
			return err
		}
		told := time.Now()
		routes, err := p.route(w.Witness)
		if served.IsZero() && last.ShowsIn(routes) {
			served = told
		}
		return err
	}
	for range written {
		if err := tell(assignment); err != nil {
			return time.Time{}, err
		}
		select {
		case <-written: // The rebuild covers these too.
		default:
		}
		if err := tell(build); err != nil {
			return time.Time{}, err
		}
	}
	return served, nil
}

func (p pinot) time(sql string, atLeast time.Duration) (peer.Cost, error) {
	return p.Time(typed(sql), atLeast)
}

func (p pinot) route(sql string) ([]peer.Route, error) {
	answer, err := p.Debug(typed(sql), 0)
	if err == nil && answer.Failure != "" {
		err = errors.New(answer.Failure)
	}
	return answer.Tables, err
}

func (p pinot) cpu() (time.Duration, error) { return p.CPU() }

func (p pinot) liveHeap() (int64, error) { return p.LiveHeap() }

// typed gives the table its suffix, which the routing manager needs.
func typed(sql string) string {
	return strings.Replace(sql, "FROM "+strings.TrimSuffix(synth.ReferenceTable, "_REALTIME"), "FROM "+synth.ReferenceTable, 1)
}
