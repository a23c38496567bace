package compare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

// Expect works out the daemon's side for a name that means one physical table.
func Expect(ctx context.Context, view routing.View, table, database string, access query.Access) (*wire.ChoicesResponse, error) {
	loaded, err := query.Physical(view, table, database, access)
	if err != nil {
		return nil, err
	}
	snapshot := loaded.Snapshot
	if err := snapshot.Unroutable(); err != nil {
		return nil, &wire.Error{
			Code:    http.StatusInternalServerError,
			Message: fmt.Sprintf("table %s cannot be routed: %v", snapshot.Name(), err),
			Kind:    wire.KindUnroutable,
		}
	}
	choices, err := inspect.Choices(ctx, snapshot, view.Servers)
	if err != nil {
		return nil, err
	}
	e := &wire.ChoicesResponse{Table: snapshot.Name(), Choices: choices}
	if _, typ := cluster.SplitType(e.Table); typ == cluster.Offline {
		boundary, _, err := query.DebugBoundary(view, e.Table, "", nil)
		if err != nil && !IsNotFound(err) {
			return nil, err
		}
		e.TimeBoundary = inspect.Boundary(boundary)
	}
	if loaded.Stale.Is() {
		e.Stale = loaded.Stale.Reason.Error()
	}
	return e, nil
}

// IsNotFound reports whether Expect failed because there is no such table.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*routing.Error](err)
	return ok && e.Kind == routing.NotFound
}

// Table is a physical table to compare.
type Table struct {
	Name string
	// Assigned is set if the cluster has the table online on the broker, which must then have a route for it.
	Assigned bool
}

// Select picks what to compare, out of the daemon's tables, which say whether it follows them, and those assigned to
// the broker. A name covers both halves of a hybrid table unless it has a type suffix. No names at all mean every table
// but those that the daemon does not follow.
func Select(followed map[string]bool, assigned, names []string) ([]Table, error) {
	all := map[string]bool{}
	for table := range followed {
		all[table] = false
	}
	for _, table := range assigned {
		if cluster.IsTable(table) { // a logical table has no route of its own
			all[table] = true
		}
	}
	var tables []Table
	unmatched := slices.Clone(names)
	for _, table := range slices.Sorted(maps.Keys(all)) {
		means := func(name string) bool {
			name = strings.TrimPrefix(name, cluster.DefaultDatabase+".")
			return strings.EqualFold(name, table) || strings.EqualFold(name, cluster.RawName(table))
		}
		follows, exists := followed[table]
		byDefault := len(names) == 0 && (follows || !exists)
		if byDefault || slices.ContainsFunc(names, means) {
			tables = append(tables, Table{table, all[table]})
			unmatched = slices.DeleteFunc(unmatched, means)
		}
	}
	if len(unmatched) > 0 {
		return nil, fmt.Errorf("there is no physical table %q", unmatched[0])
	}
	return tables, nil
}
