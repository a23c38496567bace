//go:build interop

package sql_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pinot/sql"
	"pinot-router/internal/pinot/timefmt"
)

type compiled struct {
	Table   string
	Options map[string]string
	Filter  tree
}

type tree struct {
	Column, Type, Text, Operator string
	Operands                     []tree
}

var operators = map[filter.Kind]string{
	filter.And: "AND", filter.Or: "OR", filter.Not: "NOT", filter.Equal: "EQUALS", filter.NotEqual: "NOT_EQUALS",
	filter.Greater: "GREATER_THAN", filter.GreaterOrEqual: "GREATER_THAN_OR_EQUAL", filter.Less: "LESS_THAN",
	filter.LessOrEqual: "LESS_THAN_OR_EQUAL", filter.Between: "BETWEEN", filter.In: "IN", filter.NotIn: "NOT_IN",
}

func sameLiteral(ours filter.Literal, theirs tree) bool {
	switch theirs.Type {
	case "INT_VALUE", "LONG_VALUE":
		return ours.Type == filter.Long && ours.Text() == theirs.Text
	case "DOUBLE_VALUE":
		// Before version 19, Java prints some values with digits to spare.
		v, _ := strconv.ParseFloat(theirs.Text, 64)
		return ours.Type == filter.Double && (ours.Text() == theirs.Text || v == ours.Double() && len(theirs.Text) > 17)
	case "STRING_VALUE":
		return ours == filter.StringLiteral(theirs.Text)
	case "BINARY_VALUE":
		return ours == filter.BytesLiteral(theirs.Text)
	default:
		return theirs.Type == "BOOL_VALUE" && ours == filter.BoolLiteral(theirs.Text == "true")
	}
}

// agrees reports whether Pinot's tree says all that ours does. What we left
// unfolded or opaque says nothing.
func agrees(ours *filter.Expr, theirs tree) bool {
	switch {
	case ours.Kind == filter.Opaque, ours.Kind == filter.Call:
		return true
	case ours.Kind == filter.Column:
		return ours.Name == theirs.Column
	case ours.Kind == filter.Constant:
		return sameLiteral(ours.Value, theirs)
	case theirs.Type != "":
		return !ours.HasColumn() // Pinot folded more than we did
	}
	n := len(ours.Args)
	return operators[ours.Kind] == theirs.Operator && len(theirs.Operands) == n+len(ours.Values) &&
		slices.EqualFunc(ours.Args, theirs.Operands[:n], agrees) &&
		slices.EqualFunc(ours.Values, theirs.Operands[n:], sameLiteral)
}

// fill replaces each # in a template with a value, and each other sign with its kind of argument.
func (d dice) fill(template string, depth int) string {
	var b strings.Builder
	for _, c := range template {
		switch c {
		case '#':
			b.WriteString(d.value(depth - 1))
		case '@':
			b.WriteString(strconv.FormatInt(d.instant(), 10))
		case '~':
			b.WriteString(d.pick("millisecond", "SECOND", "minute", "HOUR", "DAY", "day", "week", "month", "Quarter", "YEAR"))
		case '^':
			b.WriteString(d.pick("Seconds", "Minutes", "Hours", "DAYS"))
		case '?':
			b.WriteString(d.pick("UTC", "America/Los_Angeles", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe",
				"Asia/Kolkata", "+05:30", "-08:00", "Etc/GMT+5", "EST", "PST"))
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}

var (
	literals = strings.Split(`0;1;2;7;-3;+4;007;5.;1000;86400000;2147483648;9223372036854775807;-9223372036854775808;`+
		`18446744073709551617;1.5;-2.5;2.0;.25;-0.0;1e3;1.0E10;1e-4;12345678.9;'5';'05';'1.5';'abc';'';'it''s';'a''''b';`+
		`true;FALSE;@;@;N'x';X'0a';'2023-11-05 01:30:00';TIMESTAMP '2023-03-04 05:06:07';DATE '2023-03-04';'2023-03-04T05:06Z';`+
		`{ts '2023-3-4 5:6:7.080'};{ts '2023-03-04 05:06:07.123456'};{TS '2023-03-04'};{d '2023-3-4'};{t '5:06:07.50'};DECIMAL '1.50';DECIMAL '7';E'a b';' xa '`, ";")
	functions = strings.Split(`# + #;# - #;# * #;# / #;# % #;(#);-#;# || #;add(#, #);SUB(#, #);mult(#, #);div(#, #);mod(#, #);`+
		`intDiv(#, #);abs(#);CEIL(#);floor(#);negate(#);least(#, #);greatest(#, #);round(#, #);lower(#);UPPER(#);concat(#, #);`+
		`concat(#, #, #);CAST(# AS BIGINT);CAST(# AS long);CAST(# AS INT);CAST(# AS DOUBLE);CAST(# AS FLOAT);CAST(# AS VARCHAR);`+
		`CAST(# AS STRING);CAST(# AS TIMESTAMP);CAST(# AS BOOLEAN);CAST(# AS DECIMAL(10, 2));toEpoch^(#);to_epoch_^(@);`+
		`toEpoch^Rounded(@, #);toEpoch^Bucket(@, #);fromEpoch^(#);fromEpoch^Bucket(#, #);toTimestamp(#);fromTimestamp(@);`+
		`dateTrunc('~', #);DATE_TRUNC('~', @);dateTrunc('~', #, '^');dateTrunc('~', @, 'MILLISECONDS', '?');`+
		`dateTrunc('~', @, 'MILLISECONDS', '?', '^');TIMESTAMPADD(~, #, @);timestampAdd('~', -13, @);dateAdd('~', 1, @);`+
		`TIMESTAMPDIFF(~, @, @);dateDiff('~', @, #);toDateTime(@, 'yyyy-MM-dd HH:mm', '?');toDateTime(#, 'yyyyMMdd');`+
		`fromDateTime('2023-11-05 01:30', 'yyyy-MM-dd HH:mm', '?');fromDateTime(toDateTime(@, 'yyyyMMdd'), 'yyyyMMdd');`+
		`fromDateTime(#, 'yyyy', 'UTC', 3);year(#);month(@, '?');day(@);dayOfYear(@);hour(@, '?');minute(@);`+
		`dateTimeConvert(#, '1:^:EPOCH', '1:HOURS:EPOCH', '1:DAYS');dateTimeConvert(@, 'EPOCH', '5:MINUTES:EPOCH', '15:MINUTES');`+
		`dateTimeConvert(@, 'TIMESTAMP', '1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMddHH', '1:DAYS');timeConvert(@, 'MILLISECONDS', '^');`+
		`TRIM(#);TRIM(LEADING # FROM #);TRIM(# FROM #);TRIM(TRAILING FROM #);SUBSTRING(# FROM # FOR #);LEFT(#, #);DATE_TRUNC(~, @);`+
		`EXTRACT(~ FROM @);EXTRACT(DAYOFWEEK FROM @);COALESCE(NULLIF(#, #), #);CASE WHEN # < # THEN # ELSE # END;`+
		`CASE # WHEN # THEN # WHEN # THEN # ELSE # END;CASE WHEN NOT (1 < 2 AND 2 = #) OR false THEN # ELSE # END;`+
		`CASE WHEN true AND true AND true THEN # ELSE # END;CAST(# AS BYTES);CAST(# AS CHARACTER VARYING(1))`, ";")
)

func (d dice) value(depth int) string {
	if depth <= 0 || d.IntN(4) == 0 {
		return d.fill(d.pick(literals...), 0)
	}
	return d.fill(d.pick(functions...), depth)
}

func (d dice) filter(depth int) string {
	if depth == 0 || d.IntN(4) == 0 {
		op := d.pick("=", "!=", "<>", "<", "<=", ">", ">=")
		return d.fill(d.pick("a "+op+" #", "# "+op+` "b"`, "# "+op+" #", "a "+op+" b", "t.c BETWEEN # AND #", "a NOT BETWEEN # AND #",
			"a IN (#, #, #)", "a NOT IN (#)", "a", "a IS NOT NULL", "# IS NULL", "a NOT LIKE 'x%'", "a + 1 "+op+" 2",
			"less_than(a, #)", "greaterThanOrEqual(#, a)", "between(a, #, #)", "not_in(a, #, #)", `"not"(equals(a, #))`), 1+d.IntN(2))
	}
	format := d.pick("%s AND %s", "%s or %s", "(%s) AND (%s)", "%s AND (%s)", "(%s) OR %s", "NOT %s AND %s", "NOT (%s) OR NOT %s")
	return fmt.Sprintf(format, d.filter(depth-1), d.filter(depth-1))
}

func TestInteropFiltersAgreeWithPinot(t *testing.T) {
	pinot, d := startPinot(t), newDice()
	var filters, folded, onlyPinot int
	for _, zoneName := range []string{"UTC", "America/Los_Angeles"} {
		zone, err := timefmt.LoadZone(zoneName)
		if err != nil {
			t.Fatal(err)
		}
		var queries []string
		for range rounds(5000) {
			queries = append(queries, "SELECT * FROM t WHERE v = "+d.value(1+d.IntN(2)), "SELECT * FROM t WHERE "+d.filter(2))
		}
		for i, want := range ask[compiled](t, pinot, request{Op: "compile", Zone: zoneName, Inputs: queries}) {
			q, err := sql.Parse(queries[i], sql.Env{Zone: zone, LegacyUnescape: true})
			switch {
			case want.Error != "":
			case err != nil:
				t.Errorf("%s: %v", queries[i], err)
			case !agrees(q.Filter, want.Value.Filter):
				t.Errorf("%s\n  ours:  %s\n  Pinot: %v", queries[i], q.Filter, want.Value.Filter)
			case i%2 == 1:
				filters++
			case q.Filter.Kind == filter.Equal:
				folded++
			case want.Value.Filter.Operands[0].Column != "":
				onlyPinot++
			}
		}
	}
	t.Logf("alike: %d filters, %d values; %d values are folded by Pinot alone", filters, folded, onlyPinot)
	if filters < rounds(5000) || folded < 5*onlyPinot {
		t.Error("too little was compared or folded")
	}
}

func TestInteropTheClockAgreesWithPinot(t *testing.T) {
	durations := strings.Fields("PT1H P1D p2dt3h4m5.678s -PT1H PT-1H30M PT-0.5S PT1,5S PT1.S +P-1D P PT P1DT P1W P1M PT1.5H 1h")
	queries := []string{"SELECT * FROM t WHERE v = now()"}
	for _, duration := range durations {
		queries = append(queries, "SELECT * FROM t WHERE v = ago('"+duration+"')")
	}
	pinot := startPinot(t)
	for i, text := range slices.Concat(queries[:1], queries) { // the first one loads Pinot's classes
		before := time.Now()
		want := ask[compiled](t, pinot, request{Op: "compile", Zone: "UTC", Inputs: []string{text}})[0]
		took := time.Since(before).Milliseconds() + 1
		q, err := sql.Parse(text, sql.Env{Now: before})
		if err != nil || (q.Filter.Kind == filter.Equal) != (want.Error == "") {
			t.Fatalf("%s: %v, %v; Pinot %v", text, q, err, want)
		}
		if want.Error == "" && i > 0 {
			theirs, _ := strconv.ParseInt(want.Value.Filter.Operands[1].Text, 10, 64)
			if late := theirs - q.Filter.Values[0].Long(); late < 0 || late > took {
				t.Errorf("%s: Pinot's value is %d ms later, in a call of %d ms", text, late, took)
			}
		}
	}
}

func statements(t *testing.T) []string {
	t.Helper()
	text, err := os.ReadFile("../../internal/pinot/sql/testdata/statements.sql")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n\n")
}

// Whatever is spliced into a query, Tables fails or names all that Pinot's parser finds.
func TestInteropTablesMissesNothingThatPinotSees(t *testing.T) {
	pinot, d := startPinot(t), newDice()
	seeds := slices.DeleteFunc(statements(t), func(sql string) bool { return strings.HasPrefix(sql, "WITH") })
	var queries []string
	for range rounds(4000) {
		sql := d.pick(seeds...)
		for range 1 + d.IntN(2) {
			words := strings.Split(sql, " ")
			sql = strings.Join(slices.Insert(words, 1+d.IntN(len(words)), d.pick(", p", "JOIN d.q ON true", "FROM r --", "FROM r /*",
				", (SELECT 1 FROM s)", "+ (TABLE s)", "UNION SELECT 1 FROM v", "--", "//", "\r", "\n", "/*", "*/", "/**/", "/***/", "/*+ h */",
				`E'\'',`, `'\',`, `"'",`, "'--',", "x", "AS", "{fn f((TABLE s))},", "{d '2024-01-01'},", "contains", "MULTISET", "JSON_VALUE((TABLE s), 'x'),")), " ")
		}
		queries = append(queries, sql)
	}
	var several, unsure int
	for i, want := range ask[[]string](t, pinot, request{Op: "tables", Zone: "UTC", Inputs: queries}) {
		tables, err := sql.RequestTables(queries[i], "", false, sql.Env{})
		if want.Error == "" && err != nil {
			unsure++
			continue
		}
		for _, name := range want.Value {
			if !slices.ContainsFunc(tables, func(r sql.TableRef) bool { return name == r.Table || name == r.Database+"."+r.Table }) {
				t.Errorf("%q: %v lacks %s", queries[i], tables, name)
			}
		}
		if want.Error == "" && len(tables) > 1 {
			several++
		}
	}
	t.Logf("of the queries that Pinot parses, %d have several tables, and we are unsure of %d", several, unsure)
	if several <= unsure {
		t.Error("too little was compared")
	}
}

// The statements that the unit tests accept must be SQL to Pinot, too, and mean the same.
func TestInteropStatementsAgreeWithPinot(t *testing.T) {
	pinot, queries := startPinot(t), statements(t)
	for i, a := range ask[[]string](t, pinot, request{Op: "tables", Zone: "UTC", Inputs: queries}) {
		if a.Error != "" {
			t.Errorf("Pinot cannot parse %s: %.400s", queries[i], a.Error)
		}
	}
	for i, want := range ask[compiled](t, pinot, request{Op: "compile", Zone: "UTC", Inputs: queries}) {
		q, err := sql.Parse(queries[i], sql.Env{LegacyUnescape: true})
		if _, refused := errors.AsType[*sql.UnsupportedError](err); refused || want.Error != "" {
			continue
		}
		if err != nil || q.QualifiedTable() != want.Value.Table || q.Options.Sampler != want.Value.Options["sampler"] ||
			q.Options.Database != want.Value.Options["database"] || !agrees(q.Filter, want.Value.Filter) {
			t.Errorf("%s: %+v, %v; Pinot %+v", queries[i], q, err, want.Value)
		}
	}
}
