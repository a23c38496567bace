package query

import (
	"cmp"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pruner"
	"pinot-router/internal/routing"
)

// The functions in this file answer as Pinot's debug endpoints do, which connectors rely on: names are case-sensitive,
// no time boundary is applied, the filter is not optimized, and a disabled table is routed like any other.

// DebugTable routes all the segments of a table, or of both sides if the name has no type suffix.
func DebugTable(v routing.View, table, database string, requestID int64, access Access) ([]routing.TableRoute, error) {
	name, err := qualify(table, database, false)
	if err != nil {
		return nil, err
	}
	raw, typ := cluster.SplitType(name)
	entry := v.Catalog.Entry(raw)
	tables := sides(entry, typ)
	if err := cmp.Or(v.Loaded(), access.check(name, tables)); err != nil {
		return nil, err
	}
	var routes []routing.TableRoute
	var absent routing.Staleness // a side that is missing from the answer may exist by now
	for _, t := range tables {
		loaded, err := v.Load(t)
		if err != nil {
			return nil, err
		}
		if loaded.Snapshot == nil {
			absent = loaded.Stale
			continue
		}
		route, err := loaded.Route(routing.Request{Mode: pruner.Debug, Policy: routing.Policy{RequestID: requestID}})
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	if len(routes) > 0 {
		routes[0].Stale = routes[0].Stale.Or(absent)
		return routes, nil
	}
	// Pinot pastes the name into a query, so it refuses one that is no identifier.
	if entry.Name == "" {
		if _, err := parse(v, "SELECT * FROM "+cluster.Offline.Of(raw), nil); err != nil {
			return nil, routing.Errorf(routing.BadQuery, "%q is not a valid table name: %w", table, err)
		}
	}
	return nil, routing.Errorf(routing.NotFound, "Cannot find routing for table: %s", name)
}

// DebugSQL routes a query on one physical table. It asks for a request id only once the query is accepted.
func DebugSQL(v routing.View, text string, nextRequestID func() int64, access Access, done <-chan struct{}) (routing.TableRoute, error) {
	q, err := parse(v, text, done)
	if err != nil {
		return routing.TableRoute{}, err
	}
	if err := cmp.Or(access.check(q.QualifiedTable(), nil), v.Loaded()); err != nil {
		return routing.TableRoute{}, err
	}
	req := requestOf(q, nextRequestID(), done)
	req.Mode = pruner.Debug
	loaded, err := v.Load(v.Catalog.Table(q.QualifiedTable()))
	if err != nil {
		return routing.TableRoute{}, err
	}
	if loaded.Snapshot == nil {
		return routing.TableRoute{}, routing.Errorf(routing.NotFound, "Cannot find routing for query: %.10000s", text)
	}
	return loaded.Route(req)
}

// DebugBoundary returns the time boundary of an offline table that has a realtime twin or that a logical table uses.
// Connectors take NotFound for "no filter", so it is never the answer while either side is in doubt.
func DebugBoundary(v routing.View, table, database string, access Access) (*routing.TimeBoundary, routing.Staleness, error) {
	name, err := qualify(table, database, false)
	if err != nil {
		return nil, routing.Staleness{}, err
	}
	entry := v.Catalog.Entry(cluster.RawName(name))
	// The right to the offline side is enough, if there is one.
	tables := sides(entry, "")
	if err := cmp.Or(v.Loaded(), access.check(name, tables[:min(len(tables), 1)])); err != nil {
		return nil, routing.Staleness{}, err
	}
	offline, offlineErr := v.Load(entry.Offline)
	realtime, realtimeErr := v.Load(entry.Realtime)
	if err := cmp.Or(offlineErr, realtimeErr); err != nil {
		return nil, routing.Staleness{}, err
	}
	stale := offline.Stale.Or(realtime.Stale)
	if offline.Snapshot != nil && (entry.BoundsLogical || realtime.Snapshot != nil) {
		if boundary, err := offline.Snapshot.TimeBoundary(); boundary != nil || err != nil {
			return boundary, stale, err
		}
	}
	return nil, stale, routing.Errorf(routing.NotFound, "Cannot find time boundary for table: %s", name)
}
