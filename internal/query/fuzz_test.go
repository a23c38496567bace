package query

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

// statements returns queries that all read the table t, and no other. The
// interop tests check that Pinot parses each.
func statements(tb testing.TB) []string {
	tb.Helper()
	text, err := os.ReadFile("testdata/statements.sql")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n\n")
}

// wellFormed checks what the documentation of Kind promises of a filter.
func wellFormed(e *Expr, resolved bool) bool {
	child := func(arg *Expr) bool { return !wellFormed(arg, resolved) || arg.Kind == e.Kind && e.Kind != Not }
	switch {
	case e.Kind == And, e.Kind == Or:
		return len(e.Args) >= 2 && !slices.ContainsFunc(e.Args, child)
	case e.Kind == Not:
		return len(e.Args) == 1 && !child(e.Args[0])
	case e.Kind.IsComparison():
		values := map[Kind]int{Between: 2, In: len(e.Values), NotIn: len(e.Values)}[e.Kind]
		return len(e.Args) == 1 && e.Args[0].Kind != Constant && len(e.Values) == max(values, 1) && !hasNull(e.Values)
	default:
		return e.Kind == Opaque || e.Kind == Constant && !resolved
	}
}

func FuzzParse(f *testing.F) {
	for _, sql := range statements(f) {
		f.Add(sql)
	}
	for _, c := range filterCases {
		f.Add("SELECT * FROM t WHERE " + c.filter)
	}
	for _, c := range tableCases {
		f.Add(c.sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		tables, tablesErr := Tables(sql)
		q, err := Parse(sql, testEnv)
		if syntax, ok := errors.AsType[*SyntaxError](err); ok && syntax.Line > strings.Count(sql, "\n")+1 {
			t.Fatalf("the position is outside the query: %v", err)
		}
		if err != nil {
			return
		}
		named := slices.ContainsFunc(tables, func(r TableRef) bool { return r.Table == q.Table })
		if tablesErr == nil && q.Table != "" && !named {
			t.Fatalf("Parse found %q, and Tables %v", q.Table, tables)
		}
		if q.Filter == nil {
			return
		}
		if text := q.Filter.String(); !wellFormed(q.Filter, false) {
			t.Fatalf("Parse left %s", text)
		}
		if q.Resolve(Scope{}) == nil && q.Filter != nil && !q.Filter.IsFalse() && !wellFormed(q.Filter, true) {
			t.Fatalf("Resolve left %s", q.Filter)
		}
	})
}
