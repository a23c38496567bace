package sql

import (
	"cmp"
	"slices"
	"strings"

	"pinot-router/internal/pinot/filter"
)

// Limits past which RequestTables gives up, and which keep its work linear.
const (
	maxCTEs          = 1000 // in scope at once
	maxTables        = 100_000
	maxSubqueryDepth = 3 // of IN_SUBQUERY within IN_SUBQUERY
)

// TableRef is a table that a query names.
type TableRef struct {
	// Database is the name's prefix, else the database that the query chose,
	// else empty, which leaves it to the request's header.
	Database string
	// Table is the name as written, with its type suffix if it has one.
	Table string
}

// UncertainError is valid SQL whose tables depend on more than its text.
type UncertainError struct {
	Reason string
}

func (e *UncertainError) Error() string {
	return "cannot tell which tables a query reads when it has " + e.Reason
}

// RequestTables names every table that a query reads, on either engine: in joins,
// subqueries, common table expressions and set operations, in the SQL given to
// IN_SUBQUERY, and in lookUp. They are sorted, with no repeats. When it cannot
// be sure, it returns a *SyntaxError or an *UncertainError.
//
// queryOptions is the request's field of that name, and multiStage says that it
// was sent to the multi-stage engine's own path. Both can decide the database.
// Of env only MaxTerms and Done count, since the tables must be right for a broker with any settings.
func RequestTables(sql, queryOptions string, multiStage bool, env Env) ([]TableRef, error) {
	limits := Env{MaxTerms: env.MaxTerms, Done: env.Done}
	tables, err := findTables(sql, queryOptions, multiStage, limits, 0)
	slices.SortFunc(tables, func(a, b TableRef) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), strings.Compare(a.Table, b.Table))
	})
	return slices.Compact(tables), err
}

func findTables(sql, queryOptions string, multiStage bool, limits Env, depth int) ([]TableRef, error) {
	p := newParser(sql, limits)
	p.wantTables = true
	p.keepCalls = true
	p.statements()
	p.checkDone() // the parser checks only every so many tokens, and a query can have many short subqueries
	options := &p.q.Options
	if err := cmp.Or(p.err, options.mergeRequest(queryOptions)); err != nil {
		return nil, err
	}
	if multiStage {
		options.set(optionKeys[optionMultistage], "true", options.given) // the path is only a default
	}
	// Of two spellings of one key, Pinot takes either.
	multiStage = depth == 0 && options.multistage && options.repeated&(1<<optionMultistage) == 0
	if options.multiCluster {
		p.markUncertain("multi-cluster routing")
	}
	if len(p.subqueries) > 0 && (depth == maxSubqueryDepth || options.Database != "") {
		p.markUncertain("IN_SUBQUERY nested deeply, or with the database option")
	}
	for i, table := range p.tables {
		if table.Database != "" || options.Database == "" {
			continue
		}
		// The single-stage engine ignores the option, and would read another table.
		if !multiStage {
			p.markUncertain("the database option without useMultistageEngine")
		}
		p.tables[i].Database = options.Database
	}
	if p.uncertainty != "" {
		return nil, &UncertainError{Reason: p.uncertainty}
	}
	for _, subquery := range p.subqueries {
		more, err := findTables(subquery, "", false, limits, depth+1)
		if err != nil {
			return nil, err
		}
		p.tables = append(p.tables, more...)
	}
	return p.tables, nil
}

func (p *parser) addTable(table TableRef) {
	if len(p.tables) == maxTables {
		p.markUncertain("over 100,000 references to tables")
		return
	}
	p.tables = append(p.tables, table)
}

func (p *parser) markUncertain(reason string) { p.uncertainty = cmp.Or(p.uncertainty, reason) }

// noteTableArgument looks at the functions that reach other tables through a string.
func (p *parser) noteTableArgument(function string, args []*filter.Expr) {
	position := 0
	switch function {
	case "lookup":
	case "insubquery", "inpartitionedsubquery":
		position = 1
	default:
		return
	}
	if !p.wantTables {
		return
	}
	if position >= len(args) || args[position].Kind != filter.Constant || args[position].Value.Type != filter.String {
		p.markUncertain("lookUp or IN_SUBQUERY with an argument that is not a plain string")
		return
	}
	// Whether '' is unescaped a second time is a broker's setting, so both readings count.
	text := args[position].Value.Text()
	for _, reading := range slices.Compact([]string{text, strings.ReplaceAll(text, "''", "'")}) {
		if function != "lookup" {
			p.subqueries = append(p.subqueries, reading)
		} else if database, table, ok := strings.Cut(reading, "."); ok && database != "" {
			p.addTable(TableRef{Database: database, Table: table})
		} else {
			// Servers take the name as it is, whatever the request's database.
			p.addTable(TableRef{Database: "default", Table: reading})
		}
	}
}

// cte is the name of a common table expression.
type cte struct {
	name string
	// ending is set in the ORDER BY of the query that defines it, which
	// Calcite sometimes reads outside the WITH.
	ending bool
}

func (p *parser) defineCTE(name string) {
	if len(p.ctes) == maxCTEs {
		p.markUncertain("over a thousand common table expressions")
		return
	}
	p.ctes = append(p.ctes, cte{name: name})
}

// isCTE reports whether a name in FROM is a common table expression, not a table.
func (p *parser) isCTE(name string) bool {
	if slices.Contains(p.ctes, cte{name: name}) {
		return true
	}
	if slices.ContainsFunc(p.ctes, func(c cte) bool { return strings.EqualFold(c.name, name) }) {
		p.markUncertain("a name that may mean a table or a common table expression, " + excerpt(name))
	}
	return false
}
