package history_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/history"
	"pinot-router/internal/server/wire"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/tabletest"
)

// scatteredWorld has a table whose segments are each on three of its servers, at random.
type scatteredWorld struct {
	*world
	table   synth.Table
	servers []string
	random  *rand.Rand
	cursor  string // past the events of the steps so far
}

func newScatteredWorld(t *testing.T, segments int) *scatteredWorld {
	w := &scatteredWorld{world: newWorld(t), table: tabletest.New(offline), random: rand.New(rand.NewPCG(1, 2))}
	for _, server := range synth.Servers(numbered("h%02d", 20)...) {
		w.put(server)
		w.servers = append(w.servers, server.Name)
	}
	for _, name := range numbered("s%04d", segments) {
		w.table.Segments = append(w.table.Segments, synth.Segment{Name: name, Ideal: w.anywhere(), NoRecord: true})
	}
	w.start()
	return w
}

func (w *scatteredWorld) anywhere() synth.Replicas {
	order := w.random.Perm(len(w.servers))
	return synth.Online(w.servers[order[0]], w.servers[order[1]], w.servers[order[2]])
}

// step edits each segment, writes the table, and returns the new events. All events so far must add up to the table.
func (w *scatteredWorld) step(edit func(i int, s *synth.Segment)) []wire.Event {
	for i := range w.table.Segments {
		edit(i, &w.table.Segments[i])
	}
	w.pass(time.Second)
	w.put(w.table)
	w.sync()
	require.Equal(w.t, w.served(), replay(w.t, w.events(history.Query{})))
	events := w.events(history.Query{Cursor: w.cursor})
	w.cursor = events[len(events)-1].Cursor
	return events
}

func TestAScatteredTableIsJournalledByServer(t *testing.T) {
	for _, segments := range []int{600, 2000} { // a rebalance of the larger is not indexed
		t.Run(fmt.Sprint(segments), func(t *testing.T) {
			w := newScatteredWorld(t, segments)
			held := map[string][]string{} // by segment, the servers that ever had it
			for _, edit := range []func(int, *synth.Segment){
				func(int, *synth.Segment) {},
				func(_ int, s *synth.Segment) { s.Ideal = w.anywhere() },
				func(_ int, s *synth.Segment) { s.External, s.Ideal = s.Ideal, w.anywhere() }, // with downtime
				func(_ int, s *synth.Segment) { s.External = nil },
				func(i int, s *synth.Segment) {
					switch i % 3 {
					case 0:
						s.Ideal = nil
					case 1:
						s.Ideal = synth.Replicas{w.servers[w.random.IntN(20)]: "OFFLINE"}
					}
				},
			} {
				require.Less(t, len(w.step(edit)), 4*len(w.servers))
				for _, s := range w.table.Segments {
					held[s.Name] = append(held[s.Name], slices.Collect(maps.Keys(s.Ideal))...)
				}
			}
			w.stop()
			all := w.start().events(history.Query{})

			for _, segment := range []string{"s0000", "s0001", "s0599"} {
				got := w.events(history.Query{Segment: segment})
				want := slices.DeleteFunc(slices.Clone(all), func(e wire.Event) bool {
					return len(e.Segments) > 0 && !slices.Contains(e.Segments, segment)
				})
				require.Equal(t, cursors(want), cursors(got))
				for _, e := range got {
					require.Subset(t, []string{segment}, e.Segments)
					require.Subset(t, held[segment], e.Servers)
				}
			}
			require.Equal(t, kinds(w.events(history.Query{Segment: "s000"})), []wire.EventKind{wire.EventTableCreated, wire.EventGap, wire.EventTableLoaded})
		})
	}
}

func TestASearchByServerNamesOnlyThatServersSegments(t *testing.T) {
	w := newScatteredWorld(t, 600)
	w.step(func(int, *synth.Segment) {})
	before, server := w.cursor, w.servers[7]
	var want []string
	var elsewhere string
	removed := w.step(func(_ int, s *synth.Segment) {
		if s.Ideal[server] != "" {
			want = append(want, s.Name)
		} else {
			elsewhere = s.Name
		}
		s.Ideal = nil
	})
	require.Equal(t, []wire.EventKind{wire.EventSegmentsRemoved, wire.EventSegmentsRemoved}, kinds(removed))
	require.Equal(t, w.servers, removed[0].Servers)

	var got []string
	for _, e := range w.events(history.Query{Server: server, Cursor: before}) {
		got = append(got, e.Segments...)
	}
	require.Equal(t, want, got)
	require.Len(t, w.events(history.Query{Server: server, Segment: want[0], Cursor: before}), 1)
	require.Empty(t, w.events(history.Query{Server: server, Segment: elsewhere, Cursor: before}))
}

func cursors(events []wire.Event) (list []string) {
	for _, e := range events {
		list = append(list, e.Cursor)
	}
	return list
}

func TestASegmentThatOnlyARebalanceNamesIsKnown(t *testing.T) {
	w := newScatteredWorld(t, 2000)
	w.stop()
	w.put(w.table) // while the journal is away, so no event tells of the segments' arrival
	w.start()
	for i := range w.table.Segments {
		w.table.Segments[i].Ideal = w.anywhere()
	}
	w.put(w.table)
	w.sync()
	for segment, unknown := range map[string]bool{"s1999": false, "s2000": true} {
		page, err := w.journal.Events(t.Context(), history.Query{Tables: []string{offline}, Segment: segment, Limit: 100})
		require.NoError(t, err)
		require.Equal(t, unknown, page.UnknownSegment, segment)
	}
}
