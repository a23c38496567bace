package routing_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

// The operator's questions, for scenarios.
func init() {
	questions["explain"] = askExplain         // [id=N] [segment=NAME]; the input is SQL
	questions["unavailable"] = askUnavailable // [limit=N]
	questions["can-stop"] = askCanStop        // the input is names
}

func askExplain(t *testing.T, view routing.View, d *datadriven.TestData, out io.Writer) error {
	answer, err := query.Route(view, query.Request{SQL: d.Input, RequestID: number(t, value(d, "id", "0"))})
	if err != nil {
		return err
	}
	e, err := inspect.Explain(t.Context(), answer, value(d, "segment", ""))
	if err != nil {
		return err
	}
	for _, s := range e.Segment {
		fmt.Fprintf(out, "%s: %s\n", s.Outcome, s.Reason)
		if s.ServerReason != "" {
			fmt.Fprintf(out, "server [%s]: %s\n", hostOf(s.Server), s.ServerReason)
		}
		for _, r := range s.Replicas {
			fmt.Fprintln(out, " ", obstacle(r.Instance, r.Cause, r.SpoiledBy))
		}
	}
	if e.Segment != nil {
		return nil
	}
	for _, table := range e.Tables {
		fmt.Fprintln(out, table.Table, table.Stages)
		for _, p := range table.Pruners {
			if fmt.Fprintf(out, "  %s %s", p.Pruner, p.Reason); p.WouldPrune != nil {
				fmt.Fprintf(out, ", would prune %d", *p.WouldPrune)
			}
			fmt.Fprintln(out)
		}
		for _, key := range table.Keys {
			fmt.Fprintln(out, "  key", key.Column, key.Values, "in partitions", key.Partitions)
		}
		for _, w := range table.Warnings {
			fmt.Fprintln(out, "  warning", w.Kind)
		}
	}
	for _, skipped := range e.Skipped {
		fmt.Fprintln(out, skipped.Table, "is skipped:", skipped.Reason)
	}
	return nil
}

func obstacle(instance, cause, spoiledBy string) string {
	return strings.TrimSpace(fmt.Sprint(hostOf(instance), " ", cause, " ", spoiledBy))
}

func printLosses(out io.Writer, tables []wire.TableUnavailable, doubts []wire.Doubt) {
	for _, table := range tables {
		fmt.Fprintln(out, strings.TrimSpace(fmt.Sprint(table.Table, ": ", table.NumSegments, " ", table.Problem)))
		for _, group := range table.Groups {
			fmt.Fprintln(out, " ", group.NumSegments, group.Cause, group.Segments)
			for _, o := range group.Obstacles {
				fmt.Fprintln(out, "   ", obstacle(o.Instance, o.Cause, o.SpoiledBy))
			}
		}
	}
	for _, doubt := range doubts {
		fmt.Fprintln(out, strings.TrimSpace(fmt.Sprint("doubt: ", doubt.Kind, " ", doubt.Table)))
	}
}

func askUnavailable(t *testing.T, view routing.View, d *datadriven.TestData, out io.Writer) error {
	report, err := inspect.Unavailable(t.Context(), view, view.Catalog.Tables(), int(number(t, value(d, "limit", "10"))))
	require.NoError(t, err)
	fmt.Fprintln(out, report.NumSegments, "in all")
	printLosses(out, report.Tables, report.Unknown)
	return nil
}

func askCanStop(t *testing.T, view routing.View, d *datadriven.TestData, out io.Writer) error {
	verdict, err := inspect.CanStop(t.Context(), view, strings.Fields(d.Input), 10)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "safe=%t for %v, %d already unavailable\n", verdict.Safe, verdict.Servers, verdict.NumAlreadyUnavailable)
	printLosses(out, verdict.Losses, verdict.Doubts)
	return nil
}
