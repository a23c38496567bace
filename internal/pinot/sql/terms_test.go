package sql

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/pinot/filter"
)

// run joins n texts, each made by giving its number to a format.
func run(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

// drawLongFilter returns a filter on the columns a and b, and its value for a row.
func drawLongFilter(t *rapid.T, a, b, depth int) (string, bool) {
	n := rapid.SampledFrom([]int{1, 3, 30, 300}).Draw(t, "n")
	if depth == 0 {
		switch rapid.IntRange(0, 3).Draw(t, "leaf") {
		case 0:
			return "a IN (" + run(n, "#", ",") + ")", a < n
		case 1:
			return run(n, "a = # OR b IN (-1, #)", " OR "), a < n || b < n
		case 2:
			return run(n, "b != #", " AND "), b >= n
		}
		return run(n, "a = # AND b > #", " OR "), a < n && b > a
	}
	x, xHolds := drawLongFilter(t, a, b, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	y, yHolds := drawLongFilter(t, a, b, depth-1)
	switch rapid.IntRange(0, 2).Draw(t, "operator") {
	case 0:
		return "(" + x + ") AND (" + y + ")", xHolds && yHolds
	case 1:
		return "(" + x + ") OR (" + y + ")", xHolds || yHolds
	}
	return "NOT (" + x + ") AND (" + y + ")", !xHolds && yHolds
}

// mayBe reports whether a filter can have a value for a row. A cut can have either.
func mayBe(e *filter.Expr, want bool, row map[string]int64) bool {
	can := func(arg *filter.Expr) bool { return mayBe(arg, want, row) }
	value := row[e.Column()]
	switch {
	case e.Kind == filter.Not:
		return mayBe(e.Args[0], !want, row)
	case e.Kind.IsLogical() && want == (e.Kind == filter.Or):
		return slices.ContainsFunc(e.Args, can)
	case e.Kind.IsLogical():
		return !slices.ContainsFunc(e.Args, func(arg *filter.Expr) bool { return !can(arg) })
	case e.IsEquality():
		return want == slices.Contains(e.Values, filter.LongLiteral(value))
	case e.Kind == filter.NotEqual:
		return want == (value != e.Values[0].Long())
	case e.Kind == filter.Greater:
		return want == (value > e.Values[0].Long())
	}
	return e.IsCut()
}

func TestALongFilterKeepsItsMeaningOrSaysLess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		column := rapid.SampledFrom([]int{0, 2, 29, 127, 128, 200, 299, 300})
		a := column.Draw(t, "a")
		b := column.Draw(t, "b")
		where, want := drawLongFilter(t, a, b, rapid.IntRange(0, 3).Draw(t, "depth"))
		for _, limit := range []int{rapid.IntRange(1, 8000).Draw(t, "limit"), DefaultMaxTerms} {
			q, err := Parse("SELECT * FROM t WHERE "+where, Env{MaxTerms: limit})
			require.NoError(t, err)
			require.NoError(t, filter.Validate(q.Filter))
			row := map[string]int64{"a": int64(a), "b": int64(b)}
			require.True(t, mayBe(q.Filter, want, row))
			if limit == DefaultMaxTerms {
				require.False(t, mayBe(q.Filter, !want, row))
			}
		}
	})
}

func TestOnlyTheLongPredicateIsCut(t *testing.T) {
	for _, long := range []string{"a IN (" + run(2000, "#", ",") + ")", "(" + run(2000, "a = #", " OR ") + ")"} {
		q, err := Parse("SELECT * FROM t WHERE ts > 5 AND "+long+" AND b IN (1, 2)", Env{MaxTerms: 1000})
		require.NoError(t, err)
		require.Equal(t, "ts > 5 AND tooManyTerms() AND b IN (1, 2)", q.Filter.String())
	}
}

func TestEqualitiesOfALongOrBecomeAList(t *testing.T) {
	q, err := Parse("SELECT * FROM t WHERE "+run(200_000, "a = #", " OR "), Env{MaxDepth: 3})
	require.NoError(t, err)
	require.Len(t, q.Filter.Args, longOr+1)
	require.Len(t, q.Filter.Args[longOr].Values, 200_000-longOr)
}

func TestNoShapeOfQueryOutgrowsItsLimit(t *testing.T) {
	const n = 40_000
	tree := func(format string) string {
		text := "a"
		for len(text) < 4*n {
			text = strings.ReplaceAll(format, "#", text)
		}
		return text
	}
	const where = "SELECT * FROM t WHERE "
	for name, text := range map[string]string{
		"list":            where + "a IN (" + run(n, "1", ",") + ")",
		"list of columns": where + "a IN (" + run(n, "b", ",") + ")",
		"mixed list":      where + "a IN (b, " + run(n, "1", ",") + ")",
		"equalities":      where + run(n, "a=1", " OR "),
		"many columns":    where + run(n, "a#=1", " OR "),
		"and":             where + run(n, "a>1", " AND "),
		"pairs":           where + run(n, "a=1 AND b=1", " OR "),
		"short lists":     where + run(n, "(a=1 OR b=1)", " AND "),
		"arguments":       where + "f(" + run(n, "a", ",") + ")",
		"array":           where + "f(ARRAY[" + run(n, "a", ",") + "])",
		"case":            where + "CASE " + run(n, "WHEN a THEN b", " ") + " END",
		"sums":            where + tree("(#+#)"),
		"subscripts":      where + tree("(#)[#]"),
		"casts":           where + tree("cast(#,#)"),
		"select list":     "SELECT " + run(n, "f(a) b", ",") + " FROM t WHERE a=1",
		"order":           where + "a=1 ORDER BY " + run(n, "a+1", ","),
	} {
		before := liveBytes()
		q, err := Parse(text, Env{MaxTerms: 1000})
		require.NoError(t, err, name)
		require.NoError(t, filter.Validate(q.Filter), name)
		require.Less(t, liveBytes()-before, 300_000, name)
		runtime.KeepAlive(q)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTablesAreFoundInWhatIsCut(t *testing.T) {
	long := run(70_000, "a > #", " OR ")
	tables, err := RequestTables("SELECT * FROM t WHERE "+long+" OR IN_SUBQUERY(a, 'SELECT 1 FROM u') OR a IN (SELECT 1 FROM v)", "", false, Env{})
	require.NoError(t, err)
	require.Equal(t, []TableRef{{Table: "t"}, {Table: "u"}, {Table: "v"}}, tables)
}

func TestALongParseEndsWhenItsCallerLeaves(t *testing.T) {
	left := make(chan struct{})
	close(left)
	_, err := Parse(longList(tokensPerCheck), Env{Done: left})
	require.ErrorContains(t, err, "the caller has left")
}

func TestTheSearchForTablesEndsWhenItsCallerLeaves(t *testing.T) {
	left := make(chan struct{})
	close(left)
	for _, sql := range []string{longList(tokensPerCheck), "SELECT * FROM t WHERE IN_SUBQUERY(a, 'SELECT 1 FROM u') = 1"} {
		tables, err := RequestTables(sql, "", false, Env{Done: left})
		require.ErrorContains(t, err, "the caller has left")
		require.Empty(t, tables)
	}
}

func TestTwoCutsAreNotTakenToBeEqual(t *testing.T) {
	call := func(value string) string { return "f(a, b IN (" + run(2000, value, ",") + "))" }
	q, err := Parse("SELECT * FROM t WHERE "+call("1")+" != "+call("2"), Env{MaxTerms: 1000})
	require.NoError(t, err)
	require.False(t, filter.Simplify(q.Filter).IsFalse())
}
