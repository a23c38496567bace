package sql

import (
	"errors"
	"math"
	"strings"
	"testing"

	"pinot-router/internal/pinot/filter"
)

var filterCases = []struct{ where, want string }{
	{"a = 1 AND (b = 2 AND c <> 3) OR NOT a >= 4 and b < 5", "(a = 1 AND b = 2 AND c != 3) OR (NOT (a >= 4) AND b < 5)"},
	{"5 < a AND 5 >= b AND 'x' = c", "a > 5 AND b <= 5 AND c = 'x'"},
	{"a NOT BETWEEN 1 AND 2 AND b NOT IN (3, 1, 3)", "NOT (a BETWEEN 1 AND 2) AND b NOT IN (3, 1, 3)"},
	{`"a ""b""" AND startsWith(t.b, 'x')`, `"a ""b""" = true AND startswith("t.b", 'x') = true`},
	{"a IN (007, 5., -9223372036854775808, 2.0, 1e10, -.0, .001, TRUE)", "a IN (7, 5, -9223372036854775808, 2.0, 1.0E10, 0.0, 0.001, true)"},
	{"a IN ('it''s', 'a''''b', N'é', TIMESTAMP '2024-01-15 00:00:00.0')", "a IN ('it''s', 'a''b', 'é', '2024-01-15 00:00:00.0')"},
	{"1 = 1 AND 2 < 1.5 AND NOT 'a' = 'b' AND 1 IS NULL AND 1 BETWEEN 0 AND 2", "true AND false AND true AND false AND true"},

	{"a IN (1 + 2 * 3 - -1, 7 / 2, 7 % 4, 1 + 1.5, intDiv(-7, 2), round(17, 5), 1 + true)", "a IN (8, 3.5, 3.0, 2.5, -4, 15, 2)"},
	{"a IN (now(), NOW() - 123, now() / 1000, ago('PT1H'), ago('-P1DT0.1S'))", "a IN (1710000000123, 1710000000000, 1.710000000123E9, 1709996400123, 1710086400223)"},
	{"a IN (CAST(now() / 1000 AS LONG), cast('05' as int), CAST(5 AS VARCHAR), CAST('2024-01-15' AS TIMESTAMP))", "a IN (1710000000, 5, '5', 1705276800000)"},
	{"a IN (fromDateTime('20240115', 'yyyyMMdd', 'America/Los_Angeles'), toDateTime(now(), 'yyyy-MM-dd'))", "a IN (1705305600000, '2024-03-09')"},
	{"a IN (toEpochDays(now()), to_epoch_hours_rounded(now(), 7), fromEpochMinutesBucket(2, 5), year(now()))", "a IN (19791, 474999, 600000, 2024)"},
	{"a IN (dateTrunc('week', now()), DATE_TRUNC('DAY', 1710000000, 'SECONDS', 'Asia/Tokyo', 'HOURS'))", "a IN (1709510400000, 474999)"},
	{"a IN (TIMESTAMPADD(MONTH, -1, now()), dateDiff('day', 0, now()), upper(concat('a', 1, '-')))", "a IN (1707494400123, 19791, 'A-1')"},
	{"a = dateTimeConvert(now(), '1:MILLISECONDS:EPOCH', '1:HOURS:EPOCH', '1:DAYS')", "a = 474984"},
	{"DATE_TRUNC('DAY', ts) > 1 + 1", "datetrunc('DAY', ts) > 2"},

	{"a < CAST(TRIM(' 2024-05-01 00:00:00') AS TIMESTAMP)", "a < 1714521600000"},
	{"a IN (TRIM(LEADING 'x' FROM 'xax'), TRIM('x' FROM 'xax'), SUBSTRING('abcdef' FROM 2 FOR 3), substr('abcdef', 2, 3))", "a IN ('ax', 'a', 'bcd', 'c')"},
	{"a IN (lpad(5, 2, '0'), LEFT('abc', 2), replace('a-b', '-', ''), splitPart('a,,b', ',', 1), length('abc'))", "a IN ('05', 'ab', 'ab', 'b', 3)"},
	{"a IN (EXTRACT(DAYOFWEEK FROM now()), quarter(now()), week(now()), TIMESTAMPDIFF(MONTH, 0, now()))", "a IN (6, 1, 10, 650)"},
	{"a IN (fromIso8601('2024-05-01T02:00+02:00'), toIso8601(now()), dateBin('15m', now(), '2024-01-01'))", "a IN (1714521600000, '2024-03-09T16:00:00.123Z', 1710000000000)"},
	{"a = dateTimeConvert(now(), 'EPOCH', 'SIMPLE_DATE_FORMAT|yyyy-MM-dd HH|Asia/Tokyo', '6:HOURS')", "a = '2024-03-10 00'"},
	{"a IN (CASE WHEN 1 > 2 OR NOT 'a' = 'a' THEN 1 ELSE 2 END, CASE 'x' WHEN 'x' THEN 3 END, COALESCE(NULLIF('', ''), 4))", "a IN (2, 3, 4)"},
	{"a IN (toUUIDBytes('123E4567-e89b-12d3-a456-426655440000'), md5(toUtf8('a')))", "a IN (X'123e4567e89b12d3a456426655440000', '0cc175b9c0f1b6a831c399e269772661')"},

	{"a IN ({ts '2024-5-1 0:0:0.120'}, { TS'2024-05-01'}, {d '2024-5-1'}, {t '9:00:00'})", "a IN ('2024-05-01 00:00:00.12', '2024-05-01 00:00:00', '2024-05-01', '09:00:00')"},
	{"a IN (TIMESTAMP WITH LOCAL TIME ZONE '2024-05-01 00:00:00', DECIMAL '15', E'x', _UTF8'y')", "a IN ('2024-05-01 00:00:00', 15, 'x', 'y')"},
	{"a IN (CAST(5 AS CHARACTER VARYING(3)), CAST('2024-01-15' AS TIMESTAMP(3) WITHOUT TIME ZONE))", "a IN ('5', 1705276800000)"},
	{`AND(("ts") >= 5, OR(a = 1, b), AND(c = 2)) AND d = 3`, "ts >= 5 AND (a = 1 OR b = true) AND c = 2 AND d = 3"},
	{`less_than(5, a) AND BETWEEN(b, 1, 2) AND "NOT"("IN"(c, 1, 2)) AND not_in(d, 3)`, "a > 5 AND b BETWEEN 1 AND 2 AND NOT (c IN (1, 2)) AND d NOT IN (3)"},
	{"DATE_TRUNC(day, ts) = 0 AND a BETWEEN SYMMETRIC 1 AND 2", "datetrunc('DAY', ts) = 0 AND a BETWEEN 1 AND 2"},

	{"a = b AND a = mystery(1) AND a IN (1, b) AND equals(a, 1, 2)", "a = b AND a = mystery(1) AND a IN (1, b) AND equals(a, 1, 2)"},
	{"a > ago('P1W') OR a = round(1, 0) OR a = -(1 + 1)", "a > ago('P1W') OR a = round(1, 0) OR a = minusprefix(2)"},
	{"a = CAST(0.1 AS FLOAT) OR a = X'0a' OR a = 'x' || 'y'", "a = cast(0.1, 'FLOAT') OR a = encoded('0a') OR a = ||('x', 'y')"},
	{`a = E'\n' OR a = U&'!0061' UESCAPE '!' OR a = {d 'x'}`, `a = encoded('\n') OR a = encoded('!0061') OR a = encoded('x')`},
	{"a > {fn now()} AND a CONTAINS b AND a IS NOT JSON OBJECT", "a > jdbcfn('now') AND contains(a, b) AND isnotjson(a)"},
	{"JSON_VALUE(a, '$.x' RETURNING INTEGER DEFAULT 1 ON EMPTY) = 1", "jsonvalue(a, '$.x', 1) = 1"},
	{"a NOT LIKE 'x%' AND b IS NOT NULL AND TEXT_MATCH(c, 'y')", "NOT (like(a, 'x%')) AND isnotnull(b) AND textmatch(c, 'y')"},
	{"a BETWEEN SYMMETRIC 2 AND 1", "betweensymmetric(a, 2, 1)"},
	{"CASE WHEN a = NULL THEN 1 ELSE 2 END = 1", "case(a = null, 1, 2) = 1"},
}

func TestFilters(t *testing.T) {
	for _, c := range filterCases {
		q, err := Parse("SELECT * FROM t WHERE "+c.where, testEnv)
		if err != nil {
			t.Errorf("%s: %v", c.where, err)
		} else if got := q.Filter.String(); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.where, got, c.want)
		}
	}
}

func TestQuotesAreUnescapedOnceWithoutTheLegacySetting(t *testing.T) {
	q, err := Parse("SELECT * FROM t WHERE a = 'x''''y'", Env{})
	if err != nil || q.Filter.Values[0].Text() != "x''y" {
		t.Fatal(q, err)
	}
}

func TestOtherClausesLeaveTheTableAndFilterAlone(t *testing.T) {
	for _, sql := range statements(t) {
		if tables, err := RequestTables(sql, "", false, Env{}); err != nil || len(tables) != 1 || tables[0] != (TableRef{Table: "t"}) {
			t.Errorf("%s: Tables = %v, %v", sql, tables, err)
		}
		q, err := Parse(sql, testEnv)
		if !strings.Contains(sql, "a = 1") {
			if _, ok := errors.AsType[*UnsupportedError](err); !ok {
				t.Errorf("%s: got %v, want a refusal", sql, err)
			}
		} else if err != nil || q.Table != "t" || q.Filter.String() != "a = 1" {
			t.Errorf("%s: got %+v, %v", sql, q, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for sql, want := range map[string]string{
		"":                                  "line 1, column 1: expected SELECT, found the end of the query",
		"DELETE FROM t":                     `column 1: expected SELECT, found "DELETE"`,
		"SELECT é,\n  'é' + FROM t":         `line 2, column 9: expected an expression, found "FROM"`,
		"SELECT a FROM t WHERE b = 'x":      "column 27: the quote ' is not closed",
		"SELECT a FROM t /* x":              "column 17: the comment is not closed",
		"SELECT `a` FROM t":                 "double quotes, not backticks",
		"SELECT a FROM t WHERE a IN ()":     "column 29: expected an expression",
		"SELECT a FROM t WHERE (a = 1":      "expected ), found the end",
		"SELECT a FROM t WHERE a = 1 b":     `expected the end of the statement, found "b"`,
		"SELECT a FROM t WHERE NULL = a":    "column 28: a filter cannot compare with NULL",
		"SELECT a FROM t WHERE a IN (NULL)": "a filter cannot compare with NULL",
		"SELECT a FROM t; SELECT b FROM u":  "only one query",
		"SELECT a FROM x.y.z":               "table or database.table",
		"SELECT a FROM t OPTION(x)":         "column 17: OPTION takes key=value pairs",
		"SET x = y; SELECT a FROM t":        "a string in single quotes",

		"SELECT a FROM t, u":                                            "with a join",
		"SELECT (SELECT 1) FROM t":                                      "with a subquery",
		"SELECT a FROM (SELECT a FROM t)":                               "with a subquery",
		"SELECT GAPFILL(a) FROM (SELECT a FROM t), u":                   "with a join",
		"SELECT GAPFILL(a) FROM (SELECT a FROM t WHERE a IN (TABLE u))": "with a subquery",
		"SELECT a FROM t UNION SELECT a FROM t":                         "with a set operation",
		"SELECT a FROM t AS u (b, a)":                                   "with renamed columns",
		"SET enableMultiClusterRouting=true; SELECT a FROM t":           "with multi-cluster routing",
		"SET orderedPreferredPools='1|x'; SELECT a FROM t":              `orderedPreferredPools must be integers separated by |, not "1|x"`,
	} {
		if _, err := Parse(sql, testEnv); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", sql, err, want)
		}
	}
}

func TestNestingIsLimited(t *testing.T) {
	for start, step := range map[string][]string{
		"SELECT ":                {"(", "f(", "- ", "NOT ", "CASE WHEN ", "a IN (", "a + ", "a[", "(SELECT ", "f() OVER (ORDER BY ", "{fn f(", "TRIM(", "JSON_VALUE(", "AND(", "INTERVAL "},
		"SELECT a":               {" IS NULL", "[1]", " = a"},
		"SELECT * FROM ":         {"(", "(SELECT * FROM "},
		"SELECT 1 UNION ":        {"("},
		"SELECT * FROM t WHERE ": {"a AND (b OR "},
		"":                       {"(", "WITH a AS ("},
	} {
		for _, s := range step {
			sql := start + strings.Repeat(s, 100_000)
			_, err := Parse(sql, Env{})
			_, tablesErr := RequestTables(sql, "", false, Env{})
			if err == nil || tablesErr == nil || !strings.Contains(err.Error(), "deeper than the limit of 1000") {
				t.Errorf("%s%s...: got %v and %v", start, s, err, tablesErr)
			}
		}
	}
	_, err := Parse("SELECT "+strings.Repeat("(", 60_000), Env{MaxDepth: math.MaxInt})
	if err == nil || !strings.Contains(err.Error(), "limit of 50000") {
		t.Errorf("with no limit: %v", err)
	}
}

func TestListsAndChainsAreFlat(t *testing.T) {
	values := parseAndResolve(t, longList(100_000)).Filter.Values
	if len(values) != 100_000 || values[99_999] != filter.LongLiteral(99_999*7919) {
		t.Errorf("%d values", len(values))
	}
	q, err := Parse("SELECT * FROM t WHERE a = 0"+strings.Repeat(" OR a > 1", 20_000), Env{MaxDepth: 3})
	if err != nil || len(q.Filter.Args) != 20_001 {
		t.Fatal(err)
	}
}

func TestFoldingIsBounded(t *testing.T) {
	terms := parseAndResolve(t, "SELECT * FROM t WHERE a = 0"+strings.Repeat(" AND a = upper('x')", maxTextFolds+1)).Filter.Args
	if terms[maxTextFolds].Kind != filter.Equal || terms[maxTextFolds+1].Kind != filter.Opaque {
		t.Errorf("the last terms are %v", terms[maxTextFolds:])
	}
}

func TestFoldedTextIsBoundedInBytes(t *testing.T) {
	q := parseAndResolve(t, "SELECT * FROM t WHERE a = 0"+strings.Repeat(" AND a = repeat(7, 1000)", 5000))
	bytes := 0
	for _, term := range q.Filter.Args {
		for _, v := range term.Values {
			bytes += len(v.Text())
		}
	}
	if bytes < 500_000 || bytes > 1_000_000 {
		t.Errorf("the folded values take %d bytes", bytes)
	}
}

func TestDoublesPrintAsInJava(t *testing.T) {
	for want, v := range map[string]float64{
		"5.0": 5, "9999999.0": 9999999, "1.0E7": 1e7, "-1.25E-4": -0.000125, "0.001": 0.001, "4.9E-324": 5e-324,
		"1.7976931348623157E308": math.MaxFloat64, "NaN": math.NaN(), "-Infinity": math.Inf(-1),
	} {
		if got := filter.DoubleLiteral(v).Text(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSetWinsOverOptionAndThatOverTheRequest(t *testing.T) {
	q, err := Parse(`SET USEFIXEDREPLICA='yes'; SET sampler='first'; SET sampler='set'; SET orderedPreferredPools='2| 1|';
		SELECT * FROM "db.t" option ( sampler = x, numReplicaGroupsToQuery = 2 ) ;`, testEnv)
	if err != nil {
		t.Fatal(err)
	}
	err = q.Options.Merge("useFixedReplica=true; numReplicaGroupsToQuery=0;;enableNullHandling=TRUE;database=db;timeoutMs=5")
	o := q.Options
	if err != nil || o.UseFixedReplica != Off || o.Sampler != "set" || o.NumReplicaGroupsToQuery != 2 || o.ReplicaGroupsErr != nil ||
		len(o.OrderedPreferredPools) != 2 || o.Database != "db" || q.Database != "db" || q.Table != "t" {
		t.Errorf("got %+v, %v", q, err)
	}
	for _, bad := range []string{"x", "a=b=c", "orderedPreferredPools=a", "enableMultiClusterRouting=true"} {
		if new(Options).Merge(bad) == nil {
			t.Errorf("%s passed", bad)
		}
	}
}
