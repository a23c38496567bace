package sql

import (
	"fmt"
	"strings"
	"testing"
)

const multiStage = "SET useMultistageEngine=true; "

// tableCases want a list of tables, or part of an error.
var tableCases = []struct{ sql, want string }{
	{"SELECT 1", "[]"},
	{`SELECT * FROM a, d.b JOIN ("d.c" x LEFT JOIN a_OFFLINE ON true) ON EXISTS (SELECT 1 FROM e)`, "[{ a} { a_OFFLINE} { e} {d b} {d c}]"},
	{"SELECT (SELECT 1 FROM a), f((TABLE b)) FILTER (WHERE x IN (SELECT 1 FROM c)) OVER (ORDER BY (SELECT 1 FROM d))", "[{ a} { b} { c} { d}]"},
	{"SELECT 1 FROM a GROUP BY (SELECT 1 FROM b) HAVING CASE WHEN (SELECT 1 FROM c) THEN 1 END ORDER BY (SELECT 1 FROM d)", "[{ a} { b} { c} { d}]"},
	{"EXPLAIN PLAN FOR (SELECT 1 FROM a) UNION ALL SELECT 1 FROM b EXCEPT TABLE c", "[{ a} { b} { c}]"},
	{"SELECT EXTRACT(DAY FROM x), y IS DISTINCT FROM z, 'FROM b' FROM a -- , c", "[{ a}]"},
	{"SELECT * FROM a -- comment\r, b", "[{ a} { b}]"},
	{"SELECT * FROM aoption(x=y)", "[{ a}]"},

	{"WITH a AS (SELECT * FROM a), b AS (SELECT * FROM a, c), c AS (SELECT 1) SELECT * FROM b, c, d.b", "[{ a} { c} {d b}]"},
	{"SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a) x, a", "[{ a}]"},
	{"WITH a AS (SELECT 1) SELECT * FROM (SELECT * FROM a ORDER BY (SELECT 1 FROM a))", "[]"},
	{"WITH a AS (SELECT 1) SELECT * FROM A", "may mean a table"},
	{"WITH a AS (SELECT 1) SELECT 1 ORDER BY (SELECT 1 FROM a)", "may mean a table"},
	{"WITH RECURSIVE a AS (SELECT * FROM a) SELECT * FROM a", "WITH RECURSIVE"},

	{"SELECT 1 FROM a WHERE IN_SUBQUERY(x, 'SELECT ID_SET(x) FROM b WHERE inPartitionedSubquery(x, ''SELECT 1 FROM c'') = 1') = 1", "[{ a} { b} { c}]"},
	{`SELECT "look_Up"('b', 'x', 'k', k), f.lookup('d.c', 'x', 'k', k) FROM a`, "[{ a} {d c} {default b}]"},
	{"SELECT lookUp(concat('b', 'c'), 'x', 'k', k) FROM a", "not a plain string"},
	{"SELECT lookUp('b'\n'c', 'x', 'k', k) FROM a", "not a plain string"},
	{"SELECT 1 FROM a WHERE inSubquery(x, 'SELECT FROM') = 1", "syntax error"},
	{"SELECT 1 FROM a WHERE inSubquery(x, 'SELECT ''x'''' FROM b --'' FROM c') = 1", "[{ a} { b} { c}]"},

	{multiStage + "SET database='d'; SELECT * FROM a, e.b", "[{d a} {e b}]"},
	{multiStage + "SET DATABASE='d'; SELECT * FROM a", "[{ a}]"},
	{multiStage + "SET USEMULTISTAGEENGINE=true; SET database='d'; SELECT * FROM a", "without useMultistageEngine"},
	{"SET database='d'; SELECT * FROM a", "without useMultistageEngine"},
	{"SET database='d'; SELECT * FROM d.a", "[{d a}]"},
	{"SET enableMultiClusterRouting=true; SELECT * FROM a", "multi-cluster"},
	{"SELECT * FROM TABLE(f('a'))", "a table function"},
	{"INSERT INTO a FROM FILE 'x'", "syntax error"},
}

func describeTables(tables []TableRef, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(tables)
}

func TestTables(t *testing.T) {
	for _, c := range tableCases {
		if got := describeTables(RequestTables(c.sql, "", false, Env{})); !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}

func TestTheRequestCanChooseTheDatabase(t *testing.T) {
	for _, c := range []struct {
		sql, options string
		multiStage   bool
		want         string
	}{
		{"SELECT * FROM a", "database=d;useMultistageEngine=true", false, "[{d a}]"},
		{"SET database='e'; SELECT * FROM a", "database=d", true, "[{e a}]"},
		{"SET useMultistageEngine=false; SELECT * FROM a", "database=d", true, "without useMultistageEngine"},
		{"SELECT * FROM a", "database", true, "key=value"},
	} {
		if got := describeTables(RequestTables(c.sql, c.options, c.multiStage, Env{})); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
