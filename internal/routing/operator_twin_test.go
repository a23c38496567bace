package routing_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/server/wire"
)

var fleet = []string{"a", "b", "c", "d"}

// randomTable draws a table of old segments, some with times and partitions.
func randomTable(t *rapid.T) *twin {
	m := &twin{ideal: assignments{}, external: assignments{}, records: map[string]cluster.Segment{}, strict: rapid.Bool().Draw(t, "strict")}
	for i := range rapid.IntRange(0, 12).Draw(t, "segments") {
		name := fmt.Sprint("s", i)
		m.ideal[name] = rapid.MapOfN(rapid.SampledFrom(fleet), rapid.Just("ONLINE"), 1, 3).Draw(t, "ideal")
		m.external[name] = maps.Clone(m.ideal[name])
		if rapid.IntRange(0, 3).Draw(t, "broken") == 0 {
			m.external[name][rapid.SampledFrom(fleet).Draw(t, "on")] = rapid.SampledFrom([]string{"ERROR", "OFFLINE"}).Draw(t, "state")
		}
		if start := rapid.Int64Range(0, 100).Draw(t, "start"); start > 0 {
			m.records[name] = cluster.Segment{Recorded: true, Times: cluster.TimesKnown, Start: start, End: start + rapid.Int64Range(0, 40).Draw(t, "length")}
		}
	}
	return m
}

func viewOf(t *rapid.T, m *twin, dead string) routing.View {
	s := newSubject(m.strict)
	s.step(m, time.Unix(1_700_000_000, 0))
	var instances []*cluster.Instance
	for _, id := range fleet {
		instances = append(instances, &cluster.Instance{ID: id, Host: id, ShuttingDown: id == m.unroutable})
	}
	servers := routing.NewServers(instances, func(id string) bool { return id != dead })
	return routing.View{Cluster: &routing.Cluster{Catalog: routing.NewCatalog([]*routing.Table{s.table}, nil), Servers: servers}, Settings: routing.DefaultSettings()}
}

// unavailableWithout takes servers out of the external view, as Helix does when they stop, and routes the slow way.
func unavailableWithout(m twin, stopped ...string) []string {
	external := assignments{}
	for segment, states := range m.external {
		external[segment] = maps.Clone(states)
		maps.DeleteFunc(external[segment], func(server, _ string) bool { return slices.Contains(stopped, server) })
	}
	m.external = external
	m.step(time.Unix(1_700_000_000, 0))
	route := m.route(0)
	maps.DeleteFunc(route, func(_, where string) bool { return where != "unavailable" })
	return slices.Sorted(maps.Keys(route))
}

func named(tables []wire.TableUnavailable) (names []string) {
	for _, table := range tables {
		for _, group := range table.Groups {
			names = append(names, group.Segments...)
		}
	}
	slices.Sort(names)
	return names
}

func TestCanStopForetellsWhatStoppingDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := randomTable(t)
		m.unroutable = rapid.SampledFrom([]string{"", "", "a"}).Draw(t, "shutting down")
		dead, stopping := rapid.SampledFrom([]string{"", "", "b"}).Draw(t, "dead"), rapid.SliceOfN(rapid.SampledFrom(fleet), 1, 2).Draw(t, "stopping")
		view := viewOf(t, m, dead)
		report, err := inspect.Unavailable(t.Context(), view, view.Catalog.Tables(), 100)
		require.NoError(t, err)
		if got, want := named(report.Tables), unavailableWithout(*m, dead); !slices.Equal(got, want) {
			t.Fatalf("unavailable: %v, want %v", got, want)
		}
		already := unavailableWithout(*m, dead)
		want := slices.DeleteFunc(unavailableWithout(*m, append(stopping, dead)...), func(s string) bool { return slices.Contains(already, s) })
		verdict, err := inspect.CanStop(t.Context(), view, stopping, 100)
		require.NoError(t, err)
		if !slices.Equal(named(verdict.Losses), want) || verdict.Safe != (len(want) == 0) || verdict.NumAlreadyUnavailable != len(already) {
			t.Fatalf("got %+v, want %v lost beside %v", verdict, want, already)
		}
	})
}

func TestLayoutAndPagesEqualACountByHand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := randomTable(t)
		view, down := viewOf(t, m, ""), unavailableWithout(*m)
		s := view.Catalog.Tables()[0].Status().Snapshot
		var window *inspect.Range
		if from := rapid.Int64Range(-1, 100).Draw(t, "from"); from >= 0 {
			window = &inspect.Range{From: from, To: from + rapid.Int64Range(0, 60).Draw(t, "span")}
		}
		buckets := rapid.IntRange(1, 9).Draw(t, "buckets")
		layout, err := inspect.Layout(t.Context(), s, view.Servers, nil, window, 4, buckets)
		require.NoError(t, err)
		if layout.Buckets > buckets || layout.NumUnavailable != len(down) || len(layout.Rows) != min(len(m.ideal), 1) {
			t.Fatalf("layout %+v", layout)
		}
		for column := 0; len(layout.Rows) > 0 && column <= layout.Buckets; column++ {
			filter := inspect.SegmentFilter{Untimed: column == layout.Buckets}
			if from := layout.FromMs + int64(column)*layout.BucketMs; !filter.Untimed {
				if filter.Times = (&inspect.Range{From: from, To: from + layout.BucketMs - 1}); window != nil {
					filter.Times.To = min(filter.Times.To, window.To)
				}
			}
			var want, got []string
			var wantDown int32
			for name := range m.ideal {
				r := m.records[name]
				if filter.Untimed && !r.Recorded || !filter.Untimed && r.Recorded && r.Start <= filter.Times.To && filter.Times.From <= r.End {
					if want = append(want, name); slices.Contains(down, name) {
						wantDown++
					}
				}
			}
			for after := ""; ; {
				page, err := inspect.List(t.Context(), s, view.Servers, filter, after, 2)
				require.NoError(t, err)
				for _, segment := range page.Segments {
					got = append(got, segment.Name)
				}
				if after = page.Next; after == "" || page.NumSegments != len(want) {
					break
				}
			}
			row := layout.Rows[0]
			gotDown := append(row.Unavailable, make([]int32, column+1)...)[column]
			if slices.SortFunc(want, strings.Compare); !gocmp.Equal(got, want) || int(row.Segments[column]) != len(want) || gotDown != wantDown {
				t.Fatalf("column %d of %+v lists %v, want %v with %d unavailable", column, layout, got, want, wantDown)
			}
		}
	})
}
