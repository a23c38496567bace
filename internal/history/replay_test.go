package history_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/history"
	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/server/wire"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/tabletest"
)

// tableState is a table as plain values, with nothing for what is absent.
type tableState struct {
	Exists   bool
	Segments map[string]*segmentState
	Lineage  map[string]string
	Boundary string
}

type segmentState struct {
	Ideal, External       map[string]string
	Standing, Unavailable string
}

func emptyState() tableState {
	return tableState{Segments: map[string]*segmentState{}, Lineage: map[string]string{}}
}

// replay applies events to nothing. Each must start from what those before it led to.
func replay(t tester, events []wire.Event) tableState {
	state := emptyState()
	for i, e := range events {
		move := func(value *string, from, to string) {
			if *value != from {
				t.Fatal(fmt.Sprintf("event %d starts from %q, not %q: %q", i, from, *value, lines(events)))
			}
			*value = to
		}
		moveIn := func(values map[string]string, key, from, to string) {
			value := values[key]
			move(&value, from, to)
			if value == "" {
				delete(values, key)
			} else {
				values[key] = value
			}
		}
		switch e.Kind {
		case wire.EventTableCreated:
			state.Exists = true
		case wire.EventTableDeleted:
			state = emptyState()
		case wire.EventBoundaryMoved:
			move(&state.Boundary, e.From, e.To)
		case wire.EventLineageChanged:
			moveIn(state.Lineage, e.Replacement.ID, e.From, e.To)
			continue
		}
		for _, name := range e.Segments {
			s := state.Segments[name]
			if (s == nil) != (e.Kind == wire.EventSegmentsAdded) {
				t.Fatal(fmt.Sprintf("event %d does not fit segment %s: %q", i, name, lines(events)))
			}
			switch e.Kind {
			case wire.EventSegmentsAdded:
				s = &segmentState{Ideal: map[string]string{}, External: map[string]string{}}
				state.Segments[name] = s
			case wire.EventSegmentsRemoved:
				delete(state.Segments, name)
			case wire.EventUnavailable:
				s.Unavailable = e.Cause
			case wire.EventAvailable:
				move(&s.Unavailable, e.Cause, "")
				continue
			}
			for _, r := range e.Replicas {
				moveIn(s.Ideal, r.Server, r.IdealFrom, r.IdealTo)
				moveIn(s.External, r.Server, r.ExternalFrom, r.ExternalTo)
			}
			if e.To != "" {
				move(&s.Standing, e.From, e.To)
			}
		}
	}
	return state
}

// served reads the whole table from the router.
func (w *world) served() tableState {
	state, view := emptyState(), w.follower.Router().View()
	table := view.Catalog.Table(offline)
	if table == nil || table.Status().Snapshot == nil {
		return state
	}
	snapshot := table.Status().Snapshot
	records := snapshot.Records()
	asMap := func(replicas assignment.Replicas) map[string]string {
		states := map[string]string{}
		for r := range replicas.All() {
			states[r.Instance] = r.State
		}
		return states
	}
	for id, ideal := range records.Ideal().All() {
		standing := snapshot.Class(snapshot.ClassOf(id)).Standing()
		name := records.Name(id)
		state.Segments[name] = &segmentState{asMap(ideal), asMap(records.Replicas(assignment.External, name)), standing.String(), ""}
	}
	report, err := inspect.Unavailable(context.Background(), view, view.Catalog.Tables(), 10_000)
	require.NoError(w.t, err)
	for _, unavailable := range report.Tables {
		for _, group := range unavailable.Groups {
			for _, name := range group.Segments {
				state.Segments[name].Unavailable = group.Cause
			}
		}
	}
	for _, entry := range snapshot.Lineage() {
		state.Lineage[entry.ID] = string(entry.State)
	}
	if boundary, _ := snapshot.TimeBoundary(); boundary != nil {
		state.Boundary = boundary.Value
	}
	state.Exists = true
	return state
}

func TestReplayingTheJournalGivesTheFinalState(t *testing.T) {
	replicas := rapid.MapOfN(rapid.SampledFrom([]string{a, b}), rapid.SampledFrom([]string{"ONLINE", "ONLINE", "OFFLINE", "ERROR"}), 1, 2)
	rapid.Check(t, func(t *rapid.T) {
		w, tab, segments := newWorld(t), tabletest.New(offline), map[string]synth.Segment{}
		w.live = rapid.Bool().Draw(t, "live")
		w.start()
		tab.Lineage = []synth.LineageEntry{}
		write := func() {
			tab.Segments = slices.Collect(maps.Values(segments))
			w.put(tab)
		}
		place := func(name string) {
			s := synth.Segment{Name: name, Ideal: replicas.Draw(t, "ideal"), Start: 1, End: rapid.Int64Range(1, 4).Draw(t, "end") * day}
			if rapid.Bool().Draw(t, "behind") {
				s.External = replicas.Draw(t, "external")
			}
			segments[name] = s
			write()
		}
		edits := []func(name string){
			place, place, place,
			func(name string) { delete(segments, name); write() },
			func(name string) {
				state := rapid.SampledFrom([]string{"IN_PROGRESS", "COMPLETED", "REVERTED"}).Draw(t, "state")
				tab.Lineage = []synth.LineageEntry{{ID: name, From: []string{name}, To: []string{"s0"}, State: state}}
				write()
			},
			func(string) { tab.Config.Selector, tab.Config.Upsert = "replicaGroup", !tab.Config.Upsert; write() },
			func(string) {
				server := synth.Server(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "server"))
				server.Disabled = rapid.Bool().Draw(t, "disabled")
				w.put(server)
			},
			func(string) { write(); require.NoError(t, tab.Drop().Apply(w.tree)) },
			func(string) { w.pass(10 * time.Minute) },
			func(string) {
				failing := rapid.SampledFrom([]errorfs.OpKind{errorfs.OpFileWrite, errorfs.OpFileSyncData}).Draw(t, "failing")
				w.onWrite(func(op errorfs.Op) error {
					if op.Kind == failing {
						return syscall.EIO
					}
					return nil
				})
			},
			func(string) { w.onWrite(nil) },
		}
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")](fmt.Sprint("s", rapid.IntRange(0, 3).Draw(t, "segment")))
			w.settle()
			if rapid.Bool().Draw(t, "look") {
				_ = w.flush() // the disk may be failing
			}
		}
		w.onWrite(nil)
		// A write may still be under way that fails, and a segment may still turn old.
		var state tableState
		w.await("all is written", func() bool {
			state = w.served()
			w.journal.Wake("")
			return w.flush() == nil && reflect.DeepEqual(state, w.served())
		})
		require.Equal(t, state, replay(t, w.events(history.Query{})))

		unavailable := slices.ContainsFunc(slices.Collect(maps.Values(state.Segments)), func(s *segmentState) bool { return s.Unavailable != "" })
		outages := w.outages(history.Query{})
		require.Equal(t, unavailable, len(outages) > 0 && outages[0].EndMs == 0)
	})
}
