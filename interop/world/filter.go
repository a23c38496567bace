//go:build interop

package world

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// filter is a predicate as SQL and as Go, with the traits that tell which of Pinot's defects it can meet.
type filter struct {
	sql   string
	match func(Row) bool
	traits
	partial bool // it has a time term, and an AND with a term that the time pruner does not know
	known   bool // Pinot's time pruner understands all of it
	points  int  // how many = and IN terms on the time column it has
}

// traits hold of a filter if they hold of any part.
type traits struct {
	timed, keyed   bool
	exclusive      bool // a time range is open at an end
	unsorted       bool // an IN lists times out of order
	mergedPoints   bool // an OR has several time points, which a real query merges in hash order
	met            bool // it has an AND or a NOT
	negatedFrom    bool
	negatedPartial bool
	misspelt       bool
	weekly         bool
	truncatedUnit  bool // a dateTrunc gives its result in a unit other than ms, and does not say so
	truncatedFrom  bool // a BETWEEN on a dateTrunc starts inside a bucket
	truncated      bool
}

func (t traits) or(u traits) traits {
	return traits{
		t.timed || u.timed, t.keyed || u.keyed, t.exclusive || u.exclusive, t.unsorted || u.unsorted,
		t.mergedPoints || u.mergedPoints, t.met || u.met, t.negatedFrom || u.negatedFrom,
		t.negatedPartial || u.negatedPartial, t.misspelt || u.misspelt,
		t.weekly || u.weekly, t.truncatedUnit || u.truncatedUnit, t.truncatedFrom || u.truncatedFrom,
		t.truncated || u.truncated,
	}
}

// writer writes the filters of one query.
type writer struct {
	*World
	family *Family
	// debug leaves out what Pinot's debug routes fail on, though a real query works: constants and fractions.
	debug bool
}

func (w writer) filter(depth int) filter {
	if depth == 0 {
		return w.term()
	}
	if w.chance(0.15) {
		return negate(w.filter(depth - 1))
	}
	and := w.chance(0.65)
	parts := make([]filter, 2+w.rand.IntN(2))
	f := filter{known: true}
	var texts []string
	for i := range parts {
		part := w.filter(w.rand.IntN(depth))
		parts[i], texts = part, append(texts, part.sql)
		f.traits, f.known, f.points = f.or(part.traits), f.known && part.known, f.points+part.points
		f.partial = f.partial || part.partial
	}
	if and {
		f.sql, f.met, f.partial = strings.Join(texts, " AND "), true, f.timed && !f.known
	} else {
		f.sql, f.mergedPoints = strings.Join(texts, " OR "), f.mergedPoints || f.points > 1
	}
	f.sql = "(" + f.sql + ")"
	f.match = func(r Row) bool {
		return and != slices.ContainsFunc(parts, func(part filter) bool { return part.match(r) != and })
	}
	return f
}

func negate(f filter) filter {
	match := f.match
	f.sql, f.match = "NOT ("+f.sql+")", func(r Row) bool { return !match(r) }
	f.met, f.exclusive, f.negatedPartial = true, f.timed, f.negatedPartial || f.partial
	f.negatedFrom = f.truncatedFrom
	return f
}

func (w writer) term() filter {
	switch roll := w.rand.IntN(100); {
	case roll < 50:
		return w.timeTerm()
	case roll < 88:
		return w.keyTerm()
	case roll < 91 && !w.debug:
		truth := w.chance(0.6)
		texts := map[bool][]string{true: {"1 = 1", "amount = amount"}, false: {"1 = 0", "amount != amount"}}
		return filter{sql: pick(w.World, texts[truth]...), match: func(Row) bool { return truth }}
	case roll < 94:
		return filter{sql: w.column(pick(w.World, timeColumn, cityColumn)) + " IS NOT NULL", match: func(Row) bool { return true }}
	}
	n := Value{Number: w.rand.Int64N(4)}
	return w.compare(w.operand(amountColumn), pick(w.World, "=", "!=", ">="), literal{n, n.sql()})
}

// operand is the left side of a comparison.
type operand struct {
	sql string
	of  func(Row) Value
}

type literal struct {
	Value
	sql string
}

func (w writer) column(name string) string {
	if w.debug {
		return pick(w.World, name, name, `"`+name+`"`)
	}
	return pick(w.World, name, name, name, `"`+name+`"`, strings.ToLower(name))
}

func (w writer) operand(column string) operand {
	return operand{w.column(column), func(r Row) Value { return r.cell(column) }}
}

func (w writer) compare(left operand, op string, right literal) filter {
	f := filter{sql: left.sql + " " + op + " " + right.sql, match: func(r Row) bool {
		switch c := left.of(r).compare(right.Value); {
		case c < 0:
			return op == "!=" || op[0] == '<'
		case c > 0:
			return op == "!=" || op[0] == '>'
		}
		return op != "!=" && strings.HasSuffix(op, "=")
	}}
	if w.chance(0.1) {
		f.sql = right.sql + " " + strings.NewReplacer("<", ">", ">", "<").Replace(op) + " " + left.sql
	}
	return f
}

func between(left operand, low, high literal) filter {
	return filter{sql: left.sql + " BETWEEN " + low.sql + " AND " + high.sql, match: func(r Row) bool {
		return left.of(r).compare(low.Value) >= 0 && left.of(r).compare(high.Value) <= 0
	}}
}

func in(left operand, not bool, list []literal) filter {
	var texts []string
	for _, l := range list {
		texts = append(texts, l.sql)
	}
	keyword := map[bool]string{false: " IN (", true: " NOT IN ("}[not]
	return filter{sql: left.sql + keyword + strings.Join(texts, ", ") + ")", match: func(r Row) bool {
		return not != slices.ContainsFunc(list, func(l literal) bool { return l.Value == left.of(r) })
	}}
}

func byValue(a, b literal) int { return a.compare(b.Value) }

// distinct draws up to n literals that differ, in ascending order.
func distinct(n int, draw func() literal) []literal {
	list := make([]literal, n)
	for i := range list {
		list[i] = draw()
	}
	slices.SortStableFunc(list, byValue)
	return slices.CompactFunc(list, func(a, b literal) bool { return a.Value == b.Value })
}

func (w writer) keyTerm() filter {
	column := pick(w.World, memberColumn, cityColumn)
	if ways := w.family.hashings; len(ways) > 0 && w.chance(0.6) {
		column = ways[0][0].Column
	}
	misspelt := false
	draw := func() literal {
		v := pick(w.World, domain(column)...)
		switch roll := w.rand.IntN(40); {
		case column == cityColumn || roll > 5:
			return literal{v, v.sql()}
		case roll > 1 || v.Number < 0 || v.Number > 1000 || w.modulo():
			return literal{v, quote(v.plain())}
		}
		misspelt = true
		return literal{v, pick(w.World, quote("0"+v.plain()), v.plain()+".0")}
	}
	left := w.operand(column)
	var f filter
	switch roll := w.rand.IntN(20); {
	case roll < 11:
		f = w.compare(left, "=", draw())
	case roll < 17:
		f = in(left, roll == 16, distinct(3, draw))
	case roll == 17 && column == memberColumn:
		left.sql = overriddenSQL // The sum is a double, which holds small numbers exactly.
		v := Value{Number: w.rand.Int64N(8)}
		f = w.compare(left, "=", literal{v, v.sql()})
	default:
		f = w.compare(left, "!=", draw())
	}
	f.keyed, f.misspelt = true, misspelt
	return f
}

// modulo tells whether the family uses the one function that fails a query for a literal like 5.0.
func (w writer) modulo() bool {
	return slices.ContainsFunc(slices.Concat(w.family.hashings...), func(h hashing) bool { return h.Function == "Modulo" })
}

// moment draws a time: often on or next to the edge of a segment, where an error of one shows.
func (w writer) moment() Value {
	format, t := w.family.Format, pick(w.World, w.family.Tables...)
	if len(t.Segments) == 0 || w.chance(0.3) {
		return format.value(w.instant())
	}
	rows := t.Rows[pick(w.World, t.Segments...).Name]
	if len(rows) == 0 {
		return format.value(w.instant())
	}
	byTime := func(a, b Row) int { return a.Time.compare(b.Time) }
	v := pick(w.World, slices.MinFunc(rows, byTime), slices.MaxFunc(rows, byTime), pick(w.World, rows...)).Time
	if format.layout == "" {
		v.Number += pick[int64](w.World, -1, 0, 0, 0, 1)
	}
	return v
}

func (w writer) timeLiteral() literal {
	format, v := w.family.Format, w.moment()
	millis := format.step == time.Millisecond
	switch roll := w.rand.IntN(20); {
	case format.dataType == "STRING":
	case format.dataType == "TIMESTAMP" && roll < 10:
		return literal{v, quote(time.UnixMilli(v.Number).In(w.zone).Format("2006-01-02 15:04:05.000"))}
	case roll == 10:
		return literal{v, quote(v.plain())}
	case roll == 11 && !format.subMillisecond():
		return literal{v, fmt.Sprintf("%d - 1000", v.Number+1000)}
	case roll == 12 && !format.subMillisecond():
		return literal{v, fmt.Sprintf("CAST(%s AS LONG)", quote(v.plain()))}
	case roll == 13 && millis:
		text := time.UnixMilli(v.Number).UTC().Format("2006-01-02 15:04:05.000")
		return literal{v, fmt.Sprintf("fromDateTime('%s', 'yyyy-MM-dd HH:mm:ss.SSS')", text)}
	}
	return literal{v, v.sql()}
}

func (w writer) timeTerm() filter {
	left, format := w.operand(timeColumn), w.family.Format
	op := pick(w.World, "=", "<", "<=", ">", ">=")
	var f filter
	switch roll := w.rand.IntN(40); {
	case roll < 6 && format.plainEpoch() && format.step <= time.Hour:
		return w.convertedTerm(op)
	case roll == 6 && format.plainEpoch() && !format.subMillisecond() && !w.debug:
		// Pinot rounds the fraction away, and drops an = with it.
		v := w.moment()
		f = w.compare(operand{left.sql, func(r Row) Value { return Value{Number: 2 * r.Time.Number} }}, op,
			literal{Value{Number: 2*v.Number + 1}, v.plain() + ".5"})
	case roll == 7 && format.step == time.Millisecond:
		// Every row is older than a day, and newer than this many days.
		since := literal{Value{}, pick(w.World, "ago('P15000D')", "now() - 1296000000000")}
		f = w.compare(left, op, pick(w.World, since, literal{Value{Number: 1 << 62}, "ago('PT24H')"}))
	case roll < 24:
		f = w.compare(left, op, w.timeLiteral())
	case roll < 32:
		ends := []literal{w.timeLiteral(), w.timeLiteral()}
		if w.chance(0.9) {
			slices.SortFunc(ends, byValue)
		}
		f, op = between(left, ends[0], ends[1]), ""
		if roll == 31 {
			text := strings.Replace(f.sql, " BETWEEN", " NOT BETWEEN", 1)
			f.timed = true
			f = negate(f)
			f.sql = text
		}
	case roll < 38:
		list := distinct(3, w.timeLiteral)
		unsorted := len(list) > 1 && w.chance(0.3)
		if unsorted {
			slices.Reverse(list)
		}
		f, op = in(left, false, list), "="
		f.unsorted = unsorted
	default:
		f = pick(w.World, in(left, true, distinct(2, w.timeLiteral)), w.compare(left, "!=", w.timeLiteral()))
		f.timed = true
		return f
	}
	f.timed, f.known, f.exclusive = true, true, f.exclusive || op == "<" || op == ">"
	if op == "=" {
		f.points = 1
	}
	return f
}

// convertedTerm compares a function of an epoch column. A real query turns that into a range of the column.
func (w writer) convertedTerm(op string) filter {
	format, column := w.family.Format, w.column(timeColumn)
	unit := pick(w.World, "HOURS", "DAYS")
	bucket := int64(unitLengths[unit] / format.step)
	convert := func(n int64) int64 { return n / bucket }
	var text string
	var marks traits
	switch roll := w.rand.IntN(5); roll {
	case 0:
		text = fmt.Sprintf("timeConvert(%s, '%s', '%s')", column, format.unit, unit)
	case 1:
		text = fmt.Sprintf("dateTimeConvert(%s, '1:%s:EPOCH', '1:%s:EPOCH', '1:%s')", column, format.unit, unit, unit)
	default:
		convert, marks.truncated = func(n int64) int64 { return n - n%bucket }, true
		if roll == 2 { // The first Monday of 1970 is its fifth day.
			week, monday := int64(7*day/format.step), int64(4*day/format.step)
			convert, unit, marks.weekly = func(n int64) int64 { return n - (n-monday)%week }, "WEEK", true
		}
		units := fmt.Sprintf(", '%[1]s', 'UTC', '%[1]s'", format.unit)
		if format.step == time.Millisecond && w.chance(0.7) {
			units = ""
		} else if format.step != time.Millisecond && w.chance(0.2) {
			units, marks.truncatedUnit = ", "+quote(format.unit), true
		}
		text = fmt.Sprintf("dateTrunc('%s', %s%s)", strings.TrimSuffix(unit, "S"), column, units)
	}
	left := operand{text, func(r Row) Value { return Value{Number: convert(r.Time.Number)} }}
	draw := func() literal {
		v := Value{Number: convert(w.moment().Number) + pick[int64](w.World, 0, 0, 0, 1)}
		return literal{v, v.sql()}
	}
	f := w.compare(left, op, draw())
	if w.chance(0.2) {
		ends := distinct(2, draw)
		f = between(left, ends[0], ends[len(ends)-1])
		marks.truncatedFrom = marks.truncated && convert(ends[0].Number) != ends[0].Number
	}
	if !w.debug {
		f.traits = marks
		f.timed, f.known, f.exclusive = true, true, true
	}
	return f
}
