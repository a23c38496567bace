package health

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/server/wire"
	"pinot-router/internal/sim/synth"
)

func drawReplicas(t *rapid.T, states ...string) synth.Replicas {
	return rapid.MapOfN(rapid.SampledFrom([]string{a, b, c}), rapid.SampledFrom(states), 1, 3).Draw(t, "replicas")
}

// After any changes, the running counts are those of a fresh walk, and the findings agree with real routes.
func TestRunningCountsAgreeWithAWalkAndWithRoutes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := synth.Table{Config: synth.TableConfig{
			Name: "r_REALTIME", Replication: 2, Upsert: true,
			Selector:     rapid.SampledFrom([]string{"balanced", "strictReplicaGroup"}).Draw(t, "selector"),
			FixedReplica: new(rapid.Bool().Draw(t, "fixed")),
		}}
		w := newWorld(t, table)
		w.expect()
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			for range rapid.IntRange(1, 3).Draw(t, "changes") {
				name := streamed(rapid.IntRange(0, 1).Draw(t, "partition"), rapid.IntRange(8, 11).Draw(t, "sequence"))
				table.Segments = slices.DeleteFunc(table.Segments, func(s synth.Segment) bool { return s.Name == name })
				if rapid.IntRange(0, 3).Draw(t, "kept") > 0 {
					s := synth.Segment{Name: name, Ideal: drawReplicas(t, "ONLINE", "ONLINE", "CONSUMING", "OFFLINE"), Created: epoch}
					if rapid.Bool().Draw(t, "differs") {
						s.External = drawReplicas(t, "ONLINE", "OFFLINE", "ERROR")
					}
					table.Segments = append(table.Segments, s)
				}
			}
			w.put(table)
			status := w.status()
			fresh := w.newMonitor()
			fresh.Check()
			view := w.follower.Router().View()
			source := view.Catalog.Table("r_REALTIME")
			running, walked := w.monitor.tables[source], fresh.tables[source]
			require.Equal(t, walked.replicas, running.replicas)
			require.Equal(t, lastNames(walked), lastNames(running))

			unavailable, err := inspect.Unavailable(t.Context(), view, view.Catalog.Tables(), 0)
			require.NoError(t, err)
			require.Equal(t, unavailable.NumSegments, affected(status, wire.FindingSegmentsUnavailable).NumSegments)
			require.Subset(t, affected(status, wire.FindingPartitionSplit).Partitions, splitByRoutes(t, view, source))
			if running.snapshot.Count(routing.New) == 0 && running.snapshot.Selector() == routing.StrictReplicaGroup {
				require.Equal(t, splitByRoutes(t, view, source), affected(status, wire.FindingPartitionSplit).Partitions)
			}
		}
	})
}

func lastNames(t *table) map[int32]string {
	names := map[int32]string{}
	for partition, last := range t.streams.last {
		names[partition] = last.name + last.state.Ideal.String() + last.state.External.String()
	}
	return names
}

func affected(status wire.Status, kind wire.FindingKind) wire.Affected {
	for _, f := range status.Findings {
		if f.Kind == kind {
			return f.Affected[0]
		}
	}
	return wire.Affected{}
}

// splitByRoutes routes until every rotation of up to three replicas has come round.
func splitByRoutes(t *rapid.T, view routing.View, source *routing.Table) []int32 {
	loaded, err := view.Load(source)
	require.NoError(t, err)
	split := map[int32]bool{}
	for id := range int64(6) {
		route, err := loaded.Route(routing.Request{Policy: routing.Policy{RequestID: id}})
		require.NoError(t, err)
		serverOf := map[int32]string{}
		for _, share := range route.Servers {
			for segment := range share.Segments.All() {
				name, _ := cluster.ParseStreamName(segment)
				if other, seen := serverOf[name.Partition]; seen && other != share.Server.ID {
					split[name.Partition] = true
				}
				serverOf[name.Partition] = share.Server.ID
			}
		}
	}
	return slices.Sorted(maps.Keys(split))
}
