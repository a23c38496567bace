package routing_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"pinot-router/internal/cow"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
)

func describeState(s inspect.SegmentState) string {
	if !s.Exists() {
		return ""
	}
	return fmt.Sprint(s.Ideal, s.External, s.Standing, s.Unavailable)
}

// everySegment is the slow twin's half: it reads all of a moment, and takes the causes from the unavailability report.
func everySegment(m inspect.Moment) map[string]string {
	states := map[string]string{}
	if m.Snapshot == nil {
		return states
	}
	table, causes := routing.NewTable(m.Snapshot.Name(), routing.Untried), map[string]routing.Cause{}
	table.SetStatus(routing.TableStatus{Phase: routing.Serving, Snapshot: m.Snapshot})
	view := routing.View{Cluster: &routing.Cluster{Servers: m.Servers}, Settings: m.Settings}
	report, _ := inspect.Unavailable(context.Background(), view, []*routing.Table{table}, math.MaxInt32) // fails only with its context
	for _, unavailable := range report.Tables {
		for _, group := range unavailable.Groups {
			for _, name := range group.Segments {
				causes[name], _ = routing.ParseCause(group.Cause)
			}
		}
	}
	records := m.Snapshot.Records()
	all := map[string]inspect.SegmentState{}
	for id, ideal := range records.Ideal().All() {
		standing := m.Snapshot.Class(m.Snapshot.ClassOf(id)).Standing()
		all[records.Name(id)] = inspect.SegmentState{Ideal: ideal, Standing: standing, Unavailable: causes[records.Name(id)]}
	}
	for id, external := range records.External().All() {
		state := all[records.Name(id)]
		state.External = external
		all[records.Name(id)] = state
	}
	for name, state := range all {
		states[name] = describeState(state)
	}
	return states
}

func TestDiffEqualsAFullComparisonAtAnyDistance(t *testing.T) {
	hosts := []string{"a", "b", "c"}
	replicas := rapid.MapOfN(rapid.SampledFrom(hosts), rapid.SampledFrom([]string{"ONLINE", "ONLINE", "OFFLINE", "ERROR"}), 1, 2)
	both := map[string]string{"a": "ONLINE", "b": "ONLINE"}
	rapid.Check(t, func(t *rapid.T) {
		m := &twin{ideal: assignments{}, external: assignments{}, strict: rapid.Bool().Draw(t, "strict")}
		// With a page of bystanders, some segments change only by what happens to their servers or their group.
		for i := range rapid.SampledFrom([]int{0, 0, cow.PageSize}).Draw(t, "bystanders") {
			m.ideal[fmt.Sprint("b", i)], m.external[fmt.Sprint("b", i)] = both, both
		}
		s, now, settings := newSubject(m.strict), time.Unix(1_700_000_000, 0), routing.DefaultSettings()
		var servers *routing.Servers
		drawServers := func(string) {
			var instances []*cluster.Instance
			for _, host := range hosts {
				if fate := rapid.IntRange(0, 3).Draw(t, "fate"); fate < 3 {
					instances = append(instances, &cluster.Instance{ID: host, ShuttingDown: fate == 2})
				}
			}
			servers = routing.NewServers(instances, func(string) bool { return true })
		}
		edits := []func(segment string){
			func(segment string) { m.ideal[segment] = replicas.Draw(t, "ideal") },
			func(segment string) { m.external[segment] = replicas.Draw(t, "external") },
			func(segment string) { m.ideal[segment], m.external[segment] = both, both },
			func(segment string) { delete(m.ideal, segment); delete(m.external, segment) },
			func(segment string) { delete(m.ideal, segment) },
			func(segment string) { delete(m.external, segment) },
			func(segment string) { m.lineage = cluster.Lineage{{From: []string{segment}, State: cluster.Completed}} },
			func(string) { now = now.Add(2 * expiry) },
			func(string) { s = newSubject(rapid.Bool().Draw(t, "strict")) },
			drawServers,
		}
		drawServers("")
		moments, states := []inspect.Moment{{}}, []map[string]string{{}}
		for range rapid.IntRange(2, 7).Draw(t, "steps") {
			for range rapid.IntRange(1, 6).Draw(t, "edits") {
				edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")](fmt.Sprint("s", rapid.IntRange(0, 4).Draw(t, "segment")))
			}
			next := inspect.Moment{Snapshot: s.step(m, now), Servers: servers, Settings: settings}
			moments, states = append(moments, next), append(states, everySegment(next))
		}
		for i := range moments {
			for k := i; k < len(moments); k++ {
				want, got := map[string][2]string{}, map[string][2]string{}
				for _, side := range []map[string]string{states[i], states[k]} {
					for name := range side {
						if states[i][name] != states[k][name] {
							want[name] = [2]string{states[i][name], states[k][name]}
						}
					}
				}
				for _, transition := range inspect.Diff(moments[i], moments[k]) {
					change := [2]string{describeState(transition.From), describeState(transition.To)}
					for _, name := range transition.Segments {
						if _, twice := got[name]; twice {
							t.Fatalf("from %d to %d, %s is named twice", i, k, name)
						}
						got[name] = change
					}
				}
				if !maps.Equal(want, got) {
					t.Fatalf("from %d to %d (-twin +ours):\n%s", i, k, gocmp.Diff(want, got))
				}
			}
		}
	})
}
