// Package query stands between a caller's words and the routing core. It parses SQL, resolves table names, checks
// access, and keeps the contract of Pinot's debug endpoints.
//
// It keeps no state. Its functions answer from the [routing.View] that they are given, and fail as the core does.
package query

import (
	"errors"
	"time"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pinot/sql"
	"pinot-router/internal/routing"
)

// Request is a query to route.
type Request struct {
	SQL          string
	RequestID    int64  // picks among replicas
	Database     string // the request's database header
	QueryOptions string // "a=b;c=d", beneath the options in the SQL
	Access       Access
	Done         <-chan struct{} // closed when the caller has left, which ends a long parse and the pruning
}

// Route follows a real single-stage query through Pinot's broker: names are resolved, the filter is simplified, and a
// hybrid or logical table is split at its time boundary.
func Route(v routing.View, req Request) (*routing.Answer, error) {
	q, err := parse(v, req.SQL, req.Done)
	if err != nil {
		return nil, err
	}
	if err := q.Options.Merge(req.QueryOptions); err != nil {
		return nil, sqlError(err)
	}
	if option := q.Options.Database; req.Database != "" && option != "" && req.Database != option {
		return nil, routing.Errorf(routing.BadOption, "the database header says %q, but the query's option says %q", req.Database, option)
	}
	// The single-stage engine finds tables by the header alone.
	target, err := Resolve(v, q.QualifiedTable(), req.Database, req.Access)
	if err != nil {
		return nil, err
	}
	loaded, err := v.LoadTarget(target)
	if err != nil {
		return nil, err
	}
	scope := sql.Scope{Table: target.Name, Columns: columnsOf(loaded.Tables), IgnoreCase: v.Settings.CaseInsensitive}
	if target.Logical != nil && scope.Columns != nil {
		scope.Columns = openSchema{scope.Columns}
	}
	if err := q.Resolve(scope); err != nil {
		return nil, sqlError(err)
	}
	loaded.Name = q.QualifiedTable() // from here on, errors use the query's own spelling
	return loaded.Route(requestOf(q, req.RequestID, req.Done))
}

func requestOf(q *sql.Query, requestID int64, done <-chan struct{}) routing.Request {
	return routing.Request{Filter: q.Filter, Options: Options(&q.Options), Policy: routing.Policy{RequestID: requestID}, Done: done}
}

// Options picks out the query options that the core acts on.
func Options(parsed *sql.Options) routing.Options {
	options := routing.Options{
		ReplicaGroups:    parsed.NumReplicaGroupsToQuery,
		ReplicaGroupsErr: parsed.ReplicaGroupsErr,
		Sampler:          parsed.Sampler,
	}
	if parsed.UseFixedReplica != sql.Unset {
		options.FixedReplica = new(parsed.UseFixedReplica == sql.On)
	}
	return options
}

func env(s *routing.Settings, now time.Time) sql.Env {
	return sql.Env{Now: now, Zone: s.Zone, MaxDepth: s.MaxSQLDepth, MaxTerms: s.MaxSQLTerms, LegacyUnescape: s.LegacyUnescape}
}

func parse(v routing.View, text string, done <-chan struct{}) (*sql.Query, error) {
	e := env(v.Settings, v.Now)
	e.Done = done
	q, err := sql.Parse(text, e)
	if err != nil {
		return nil, sqlError(err)
	}
	if q.Table == "" {
		return nil, routing.Errorf(routing.NoTableNamed, "Table name is not set in the query")
	}
	return q, nil
}

// sqlError gives an error of the package sql its kind.
func sqlError(err error) error {
	kind := routing.BadQuery
	switch {
	case errors.As(err, new(*sql.UnsupportedError)):
		kind = routing.Unsupported
	case errors.As(err, new(*sql.OptionError)):
		kind = routing.BadOption
	case errors.As(err, new(*sql.UnknownColumnError)):
		kind = routing.UnknownColumn
	}
	return &routing.Error{Kind: kind, Err: err}
}

// anySchema knows the columns that any of several tables has.
type anySchema []routing.TableView

func (a anySchema) ColumnName(name string, ignoreCase bool) (string, bool) {
	for _, t := range a {
		if spelled, ok := t.Snapshot.Schema().ColumnName(name, ignoreCase); ok {
			return spelled, true
		}
	}
	return "", false
}

// openSchema spells the columns that it knows, and takes any other name as it is. Pinot checks a query on a logical
// table against that table's own schema, which may have columns that no member has.
type openSchema struct{ known sql.Columns }

func (o openSchema) ColumnName(name string, ignoreCase bool) (string, bool) {
	if spelled, ok := o.known.ColumnName(name, ignoreCase); ok {
		return spelled, true
	}
	return name, true
}

// columnsOf is nil if some table has no schema, since any name may then be a column.
func columnsOf(tables []routing.TableView) sql.Columns {
	for _, t := range tables {
		if t.Snapshot.Schema() == nil {
			return nil
		}
	}
	if len(tables) == 1 { // saves an allocation
		return tables[0].Snapshot.Schema()
	}
	return anySchema(tables)
}

// Define parses a table's expression overrides, which are SQL, and calls [routing.NewDefinition].
func Define(config *cluster.TableConfig, schema *cluster.Schema, groups *cluster.InstancePartitions,
	settings *routing.Settings,
) *routing.Definition {
	overrides := sql.ParseOverrides(config.ExpressionOverrides, env(settings, time.Time{}))
	return routing.NewDefinition(config, schema, groups, overrides, settings.Zone)
}

// NewLogical prepares a logical table's config for routing.
func NewLogical(config *cluster.LogicalTable, settings *routing.Settings) *routing.Logical {
	overrides := sql.ParseOverrides(config.ExpressionOverrides, env(settings, time.Time{}))
	return &routing.Logical{Name: config.Name, Config: config, Overrides: overrides}
}
