package routing_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
)

// leaving is the context of a caller who leaves at a given look at it. At zero it stays.
type leaving struct {
	context.Context
	cancel          context.CancelFunc
	looks, leavesAt int
}

func leavingAt(t *testing.T, look int) *leaving {
	ctx, cancel := context.WithCancel(t.Context())
	return &leaving{Context: ctx, cancel: cancel, leavesAt: look}
}

func (l *leaving) Err() error {
	l.looks++
	if l.looks == l.leavesAt {
		l.cancel()
	}
	return l.Context.Err()
}

// wideView has an upsert table with a class for each segment. Every other segment is unavailable, and the rest need a.
func wideView(segments int) routing.View {
	d := newDriver(cluster.TableConfig{UpsertOrDedup: true})
	for i := range segments {
		replicas := map[string]string{fmt.Sprint("gone", i): "ONLINE"}
		if i%2 == 0 {
			replicas["a"] = "ONLINE"
		}
		d.ideal[fmt.Sprint("s", i)] = replicas
	}
	d.external = d.ideal
	d.commit()
	table := routing.NewTable("t_OFFLINE", routing.Untried)
	table.SetStatus(routing.TableStatus{Phase: routing.Serving, Snapshot: d.Publish(noon, expiry)})
	known := &routing.Cluster{Catalog: routing.NewCatalog([]*routing.Table{table}, nil), Servers: serversOf(&cluster.Instance{ID: "a"})}
	return routing.View{Cluster: known, Settings: routing.DefaultSettings(), Now: noon}
}

func TestAReportStopsMidwayWhenItsCallerLeaves(t *testing.T) {
	snapshot := func(v routing.View) *routing.Snapshot { return v.Catalog.Tables()[0].Status().Snapshot }
	small, large := wideView(2), wideView(600)
	for name, report := range map[string]func(context.Context, routing.View) (any, error){
		"explain": func(ctx context.Context, v routing.View) (any, error) {
			answer, err := query.Route(v, query.Request{SQL: "SELECT * FROM t WHERE ts > 1"})
			require.NoError(t, err)
			return inspect.Explain(ctx, answer, "s0")
		},
		"unavailable": func(ctx context.Context, v routing.View) (any, error) {
			return inspect.Unavailable(ctx, v, v.Catalog.Tables(), 1000)
		},
		"can-stop": func(ctx context.Context, v routing.View) (any, error) {
			return inspect.CanStop(ctx, v, []string{"a"}, 1000)
		},
		"replicas": func(ctx context.Context, v routing.View) (any, error) { return inspect.Replicas(ctx, v, nil) },
		"choices": func(ctx context.Context, v routing.View) (any, error) {
			return inspect.Choices(ctx, snapshot(v), v.Servers)
		},
		"segments": func(ctx context.Context, v routing.View) (any, error) {
			return inspect.List(ctx, snapshot(v), v.Servers, inspect.SegmentFilter{}, "", 1)
		},
		"layout": func(ctx context.Context, v routing.View) (any, error) {
			return inspect.Layout(ctx, snapshot(v), v.Servers, nil, nil, 1, 1)
		},
	} {
		looks := func(v routing.View) int {
			stays := leavingAt(t, 0)
			_, err := report(stays, v)
			require.NoError(t, err, name)
			return stays.looks
		}
		all := looks(large)
		require.Greater(t, all, looks(small), "%s does not look at its context within a table", name)
		for look := 1; look <= all; look++ {
			got, err := report(leavingAt(t, look), large)
			require.ErrorIs(t, err, context.Canceled, "%s, at look %d", name, look)
			require.Zero(t, got, "%s, at look %d", name, look)
		}
	}
}

func TestARouteWhoseCallerHasLeftFails(t *testing.T) {
	view, left := wideView(2), make(chan struct{})
	close(left)
	table, err := view.Load(view.Catalog.Tables()[0])
	require.NoError(t, err)
	// With no filter there is nothing to plan, so only the look after the pruning can tell.
	_, err = table.Prune(routing.Request{Done: left})
	require.ErrorIs(t, err, context.Canceled)
	for _, sql := range []string{"SELECT * FROM t_OFFLINE", "SELECT * FROM t_OFFLINE WHERE ts > 1"} {
		_, err = query.Route(view, query.Request{SQL: sql, Done: left})
		require.Equal(t, context.Canceled, err, sql)
		_, err = query.DebugSQL(view, sql, func() int64 { return 0 }, nil, left)
		require.Equal(t, context.Canceled, err, sql)
	}
}
