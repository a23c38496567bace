package sql

import (
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pinot-router/internal/pinot/filter"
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
func wellFormed(e *filter.Expr, resolved bool) bool {
	child := func(arg *filter.Expr) bool {
		return !wellFormed(arg, resolved) || arg.Kind == e.Kind && e.Kind != filter.Not
	}
	switch {
	case e.Kind == filter.And, e.Kind == filter.Or:
		return len(e.Args) >= 2 && !slices.ContainsFunc(e.Args, child)
	case e.Kind == filter.Not:
		return len(e.Args) == 1 && !child(e.Args[0])
	case e.Kind.IsComparison():
		values := map[filter.Kind]int{filter.Between: 2, filter.In: len(e.Values), filter.NotIn: len(e.Values)}[e.Kind]
		return len(e.Args) == 1 && e.Args[0].Kind != filter.Constant && len(e.Values) == max(values, 1) && !hasNull(e.Values)
	default:
		return e.Kind == filter.Opaque || e.Kind == filter.Constant && !resolved
	}
}

func FuzzParse(f *testing.F) {
	for _, sql := range statements(f) {
		f.Add(sql)
	}
	for _, c := range filterCases {
		f.Add("SELECT * FROM t WHERE " + c.where)
	}
	for _, c := range tableCases {
		f.Add(c.sql)
	}
	f.Fuzz(checkAnyText)
}

// The fuzzer changes bytes; this changes whole words, and so reaches deeper.
func TestShuffledWords(t *testing.T) {
	seeds := statements(t)
	for _, c := range filterCases {
		seeds = append(seeds, "SELECT * FROM t WHERE "+c.where)
	}
	split := regexp.MustCompile(`'[^']*'|[\w.]+|[<>!]=|\S`)
	var queries [][]string
	for _, sql := range seeds {
		queries = append(queries, split.FindAllString(sql, -1))
	}
	words, random := slices.Concat(queries...), rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		sql := slices.Clone(queries[random.IntN(len(queries))])
		at, from := random.IntN(len(sql)), random.IntN(len(words)-3)
		sql = slices.Replace(sql, at, min(len(sql), at+random.IntN(3)), words[from:from+random.IntN(3)]...)
		checkAnyText(t, strings.Join(sql, " "))
	}
}

func checkAnyText(t *testing.T, sql string) {
	tables, tablesErr := RequestTables(sql, "", false, Env{})
	q, err := Parse(sql, testEnv)
	if syntax, ok := errors.AsType[*SyntaxError](err); ok && syntax.Line > strings.Count(sql, "\n")+1 {
		t.Fatalf("%q: the position is outside the query: %v", sql, err)
	}
	if err != nil {
		return
	}
	named := slices.ContainsFunc(tables, func(r TableRef) bool { return r.Table == q.Table })
	if tablesErr == nil && q.Table != "" && !named {
		t.Fatalf("%q: Parse found %q, and Tables %v", sql, q.Table, tables)
	}
	if q.Filter == nil {
		return
	}
	text := q.Filter.String()
	if filter.Validate(q.Filter) != nil || !wellFormed(q.Filter, false) {
		t.Fatalf("%q: Parse left %s", sql, text)
	}
	if q.Resolve(Scope{}) == nil && q.Filter != nil && !q.Filter.IsFalse() && !wellFormed(q.Filter, true) {
		t.Fatalf("%q: Resolve left %s", sql, q.Filter)
	}
}
