package routing_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/sim/synth"
)

// withCluster runs a test on a followed cluster that has the server a.
func withCluster(t *testing.T, test func(t *testing.T, s *scenario)) {
	synctest.Test(t, func(t *testing.T) {
		s := newScenario(t)
		s.put(t, synth.Server("a"))
		test(t, s)
	})
}

func (s *scenario) put(t *testing.T, parts ...synth.Part) {
	require.NoError(t, synth.Put(s.tree, parts...))
	require.NoError(t, s.follower.Settle(t.Context()))
	synctest.Wait()
}

func (s *scenario) route(sql string) (*routing.Answer, error) {
	return query.Route(s.follower.Router().View(), query.Request{SQL: sql})
}

// tableOf returns a table whose i-th segment holds the i-th day since 1970-04-11, the day 100.
func tableOf(config synth.TableConfig, names ...string) *synth.Table {
	table := &synth.Table{Config: config}
	for i, name := range names {
		day := int64(100 + i)
		table.Segments = append(table.Segments, synth.Segment{Name: name, Ideal: parseReplicas("a"), Start: day, End: day, Unit: "DAYS"})
	}
	return table
}

func TestSelectorNamesAreReadAsByAnyRelease(t *testing.T) {
	for name, want := range map[string]routing.Selector{
		"ReplicaGroup":           routing.ReplicaGroup,
		"STRICTREPLICAGROUP":     routing.StrictReplicaGroup,
		"MultiStageReplicaGroup": routing.MultiStage,
		"default":                routing.Balanced,
		"com.example.Nearest":    "com.example.Nearest",
		"plugin:Nearest":         "plugin:Nearest",
		"org.apache.pinot.broker.routing.instanceselector.ReplicaGroupInstanceSelector": routing.ReplicaGroup,
	} {
		require.Equal(t, want, routing.SelectorOf(&cluster.TableConfig{SelectorType: name}), name)
	}
	require.Equal(t, routing.ReplicaGroup, routing.SelectorOf(&cluster.TableConfig{SelectorType: "default", PartitionAware: true}))
	require.Equal(t, routing.StrictReplicaGroup, routing.SelectorOf(&cluster.TableConfig{SelectorType: "ReplicaGroup", UpsertOrDedup: true}))
}

func TestWhatPinotShrugsOffIsANoticeAndTheTableIsRouted(t *testing.T) {
	withCluster(t, func(t *testing.T, s *scenario) {
		table := tableOf(synth.TableConfig{
			Name: "t_OFFLINE", TimeColumn: "ts", Selector: "default", Pruners: []string{"Time", "tiem"},
			Partitions:          []synth.Partitioning{{Column: "k", Count: 2}},
			ExpressionOverrides: map[string]string{"f(": "x", "day(ts)": "ts"},
			Sections:            map[string]string{"isMaterializedView": "true", "tableSamplers": `[{"name":"s","type":"com.example.S"}]`},
		}, "first", "second")
		table.Schema = &synth.Schema{
			Dimensions: []synth.Column{{Name: "k", Type: "UUID"}}, Times: []synth.TimeColumn{{Name: "ts", Format: "1:DAYS:EPOCH"}},
		}
		logical := synth.LogicalTable{Name: "all", Tables: []string{"t_OFFLINE"}}.Records()[0]
		logical.Simple["query"] = `{"expressionOverrideMap":{"1 +":"x","month(ts)":"ts"}}`
		s.put(t, table, logical)

		ofTable := []string{
			"t_OFFLINE badOverride", "t_OFFLINE unknownSelector", "t_OFFLINE unknownPruner", "t_OFFLINE ignoredSampler",
			"t_OFFLINE unusableKeyType", "t_OFFLINE materializedView",
		}
		for sql, want := range map[string][]string{
			"SELECT * FROM t WHERE day(ts) = 101":       ofTable,
			`SELECT * FROM "all" WHERE month(ts) = 101`: slices.Concat([]string{"all badOverride"}, ofTable),
		} {
			answer, err := s.route(sql)
			require.NoError(t, err)
			require.False(t, answer.Stale.Is())
			require.Equal(t, "second", names(answer.Tables[0].Servers[0].Segments), "the good override applies")
			var got []string
			explanation, err := inspect.Explain(t.Context(), answer, "")
			require.NoError(t, err)
			for _, notice := range explanation.Notices {
				got = append(got, notice.Table+" "+notice.Kind)
			}
			require.Equal(t, want, got)
		}
	})
}

func TestSchemaNameIsFollowedWhileNoSchemaHasTheTablesName(t *testing.T) {
	withCluster(t, func(t *testing.T, s *scenario) {
		config := func(name, schema string) synth.TableConfig {
			return synth.TableConfig{Name: name, Pruners: []string{"time"}, Sections: map[string]string{
				"segmentsConfig": `{"timeColumnName":"ts","schemaName":"` + schema + `"}`,
			}}
		}
		schema := func(name, format string) synth.Part {
			return synth.Schema{Times: []synth.TimeColumn{{Name: "ts", Format: format}}}.Record(name)
		}
		boundary := func() string {
			answer, err := s.route("SELECT * FROM t")
			require.NoError(t, err)
			return answer.Boundary.Value
		}
		s.put(t, tableOf(config("t_OFFLINE", "shared"), "o0", "o1"), tableOf(config("t_REALTIME", "shared"), "r0", "r1"))
		_, err := s.route("SELECT * FROM t")
		require.ErrorContains(t, err, "cannot be known")

		s.put(t, schema("shared", "1:DAYS:EPOCH"))
		require.Equal(t, "100", boundary())
		answer, err := s.route("SELECT * FROM t_REALTIME WHERE ts = 101")
		require.NoError(t, err)
		require.Equal(t, 1, answer.Tables[0].Pruned)

		s.put(t, schema("shared", "1:HOURS:EPOCH"))
		require.Equal(t, "2400", boundary(), "an edit of the named schema is followed")

		s.put(t, schema("next", "1:MINUTES:EPOCH"))
		s.put(t, config("t_OFFLINE", "next"), config("t_REALTIME", "next"))
		require.Equal(t, "144000", boundary(), "and so is a new name")

		s.put(t, schema("t", "1:DAYS:EPOCH"))
		require.Equal(t, "100", boundary(), "the table's own schema wins")

		require.NoError(t, s.tree.Delete(cluster.SchemasDir+"/t"))
		s.put(t)
		require.Equal(t, "144000", boundary())
	})
}

func TestATableWithHighLevelConsumersIsRefused(t *testing.T) {
	const lowLevel, uploaded = "t__0__1__20240501T0000Z", "uploaded__t__0__1714521600000__1714521600001"
	for _, name := range []string{
		"t_REALTIME_1433316466991_0__0__1465314044238",
		"mygroup_1__ALL__1465314044238",
		"t_REALTIME__Server_host_8001__t_REALTIME_1449605490946_1__0__1450910568438",
	} {
		withCluster(t, func(t *testing.T, s *scenario) {
			realtime := synth.TableConfig{Name: "t_REALTIME"}
			s.put(t, tableOf(realtime, lowLevel, uploaded, name), tableOf(synth.TableConfig{Name: "u_OFFLINE"}, name))
			_, err := s.route("SELECT * FROM t")
			require.ErrorContains(t, err, "1 of its segments come from high-level consumers")
			_, err = s.route("SELECT * FROM u")
			require.NoError(t, err)

			s.put(t, tableOf(realtime, lowLevel, uploaded))
			answer, err := s.route("SELECT * FROM t")
			require.NoError(t, err)
			require.Equal(t, 2, answer.Tables[0].Size())
		})
	}
}
