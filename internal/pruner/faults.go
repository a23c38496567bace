package pruner

import (
	"fmt"
	"math"
	"slices"

	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pinot/timefmt"
)

// FaultKind names one way in which Pinot's own broker loses rows with no error.
type FaultKind string

// The known faults of Pinot 1.5.1. Their values are fit for JSON.
const (
	UnsortedIn      FaultKind = "unsortedIn"
	NotOverAnd      FaultKind = "notOverAnd"
	EpochSize       FaultKind = "epochSize"
	UnsortedPattern FaultKind = "unsortedPattern"
	Murmur3Config   FaultKind = "murmur3Config"
	LiteralSpelling FaultKind = "literalSpelling"
	DateTruncWeek   FaultKind = "dateTruncWeek"
	// LostPrecision is a bound that Pinot moves too far: one with a fraction, or on a column finer than 1 ms.
	LostPrecision FaultKind = "lostPrecision"
	// NegativeTime is a filter that only times before 1970 match, for which Pinot drops even consuming segments.
	NegativeTime FaultKind = "negativeTime"
)

// Fault is a way in which Pinot's own broker can lose rows on one query or table. This package does not lose them.
type Fault struct {
	Kind    FaultKind
	Problem string // what goes wrong here
	Remedy  string // how to rewrite the query or change the table
}

type faults []Fault

// add keeps the first fault of each kind.
func (f *faults) add(kind FaultKind, remedy, problem string, args ...any) {
	if !slices.ContainsFunc(*f, func(known Fault) bool { return known.Kind == kind }) {
		*f = append(*f, Fault{kind, fmt.Sprintf(problem, args...), remedy})
	}
}

// Faults lists the known faults that a plan from Rules.Plan meets, at most one of each kind.
// Those of the table are listed whatever the filter, and also with none.
func (x *Index) Faults(p Plan) []Fault {
	var f faults
	if p.rules.Status(Time).Reason == Active {
		f.ofTimeColumn(p.rules.time)
		f.ofTimeFilter(&p)
	}
	if p.rules.Status(Partition).Reason == Active {
		f.ofKeys(&p, x.schemes())
	}
	if p.mode == Query {
		walkSigned(p.where, false, f.ofDateTrunc)
	}
	return f
}

func (f *faults) ofTimeColumn(c *timeColumn) {
	if c.format.Size() > 1 {
		f.add(EpochSize, "Store the time in a format of size 1, or take time out of segmentPrunerTypes.",
			"Segments record the times of %s without the size in %s, so a filter with a lower bound drops them.", c.name, c.format)
	}
	if c.format.Kind() == timefmt.Pattern && c.order != byTime {
		f.add(UnsortedPattern, "Use a pattern of fixed width from the year down, such as yyyy-MM-dd, or take time out of segmentPrunerTypes.",
			"The values of %s (%s) do not sort in order of time. Segments record their least and greatest value, and Pinot takes those for the earliest and latest.", c.name, c.format)
	} else if c.isText && c.order != byTime {
		f.add(UnsortedPattern, "Give the column the data type LONG, or take time out of segmentPrunerTypes.",
			"Servers compare %s as text and Pinot's broker as a number. The two disagree on values with different numbers of digits.", c.name)
	}
}

func (f *faults) ofTimeFilter(p *Plan) {
	c := p.rules.time
	if p.where == nil || p.never {
		return
	}
	pinot := pinotTimes{column: c, mode: p.mode, done: p.done}
	if known, _ := pinot.eval(p.where); !known {
		return
	}
	onlyBefore1970 := len(p.times) > 0 && p.times[len(p.times)-1].last < 0
	if onlyBefore1970 && !spans(pinot.stack).overlap(span{0, math.MaxInt64}) {
		f.add(NegativeTime, "Take time out of segmentPrunerTypes if the table holds such times.",
			"Only times before 1970 match, and Pinot assumes that no segment holds any.")
	}
	walkSigned(p.where, false, func(e *filter.Expr, negated bool) {
		switch {
		case p.Stopped():
		case e.Kind == filter.And:
			f.ofUnsortedIn(p, e)
		case e.Kind == filter.Not:
			f.ofNot(p, e, negated)
		case e.Kind.IsComparison():
			f.ofComparison(p, e, negated)
		}
	})
}

// losesTimes reports whether Pinot's times for a term lack some time from 1970 on at which a row could match.
func losesTimes(p *Plan, e *filter.Expr) bool {
	pinot := pinotTimes{column: p.rules.time, mode: p.mode, done: p.done}
	if known, err := pinot.eval(e); !known || err != nil {
		return false
	}
	possible, _ := p.rules.time.possible(p.done, e, nil)
	pinot.stack.push(math.MinInt64, -1)
	pinot.stack.push(math.MaxInt64, math.MaxInt64) // a literal that saturates is no time
	pinot.stack.union(0)
	possible.union(0)
	return !spans(pinot.stack).contains(spans(possible))
}

// ignores reports whether Pinot's time pruner takes nothing from a term.
func (p *Plan) ignores(e *filter.Expr) bool {
	if p.Stopped() {
		return true
	}
	pinot := pinotTimes{column: p.rules.time, mode: p.mode, done: p.done}
	known, _ := pinot.eval(e)
	return !known
}

func (f *faults) ofUnsortedIn(p *Plan, and *filter.Expr) {
	known := slices.DeleteFunc(slices.Clone(and.Args), p.ignores)
	if len(known) < 2 {
		return
	}
	for _, term := range known {
		walk(term, func(e *filter.Expr) { f.ofList(p, e) })
	}
}

// ofList is for a term whose times Pinot combines with others.
func (f *faults) ofList(p *Plan, e *filter.Expr) {
	if !p.Stopped() && mayBeUnsorted(p, e) {
		f.add(UnsortedIn, "Write one IN, with its values in ascending order and no value twice.",
			"Pinot combines %s with the rest of the filter, or with the time boundary, as if its values were in ascending order.", e.Excerpt())
	}
}

// mayBeUnsorted reports whether e reaches Pinot's pruner as an IN whose order is wrong or left to a hash table.
func mayBeUnsorted(p *Plan, e *filter.Expr) bool {
	name := p.rules.time.name
	if e.Kind == filter.Or && p.mode == Query {
		merges := filter.MergesOf(e)
		return slices.ContainsFunc(e.Args, func(term *filter.Expr) bool { return term.Column() == name && merges.Has(term) })
	}
	pinot := pinotTimes{column: p.rules.time}
	if e.Kind != filter.In || e.Column() != name || pinot.points(e.Values) != nil {
		return false
	}
	points := pinot.stack
	for i := 1; i < len(points); i++ {
		if points[i].first < points[i-1].first || p.mode == Query && points[i] == points[i-1] && points[0] != points[len(points)-1] {
			return true
		}
	}
	return false
}

func (f *faults) ofNot(p *Plan, not *filter.Expr, negated bool) {
	if negated { // one NOT over an unsorted list keeps too much, so a second keeps too little
		walk(not, func(e *filter.Expr) { f.ofList(p, e) })
		return
	}
	partlyKnown := false
	walk(not, func(e *filter.Expr) {
		if !partlyKnown && e.Kind == filter.And {
			partlyKnown = slices.ContainsFunc(e.Args, p.ignores)
		}
	})
	if partlyKnown && losesTimes(p, not) {
		f.add(NotOverAnd, "Write NOT (a AND b) as NOT a OR NOT b.",
			"In %s Pinot negates the time terms alone, and drops the rows for which another term is false.", not.Excerpt())
	}
}

func (f *faults) ofComparison(p *Plan, e *filter.Expr, negated bool) {
	c := p.rules.time
	signed := e
	if negated {
		// The OR of one term has an IN put in order before it is negated.
		signed = &filter.Expr{Kind: filter.Not, Args: []*filter.Expr{{Kind: filter.Or, Args: []*filter.Expr{e}}}}
	}
	coarse := c.format.Unit() >= timefmt.Milliseconds
	if c.order == byValue && c.format.Size() == 1 && (!coarse || e.Args[0].Name != dateTrunc) && losesTimes(p, signed) {
		f.add(LostPrecision, "Compare the column itself with integers, by >= and <=, outside any NOT.",
			"Pinot cuts the bounds of %s to whole values and whole milliseconds, and so excludes some that match.", signed.Excerpt())
	}
	misspelled := func(v filter.Literal) bool {
		ms, err := c.format.ToMillis(v.Text())
		return err == nil && c.format.FromMillis(ms) != v.Text()
	}
	if c.order == byTime && e.Column() == c.name && slices.ContainsFunc(e.Values, misspelled) {
		f.add(LiteralSpelling, "Spell the value as the column's pattern prints it.",
			"Pinot's broker reads %s as a time in %s, while servers compare it as it is written.", e.Excerpt(), c.format)
	}
}

func (f *faults) ofKeys(p *Plan, schemes []*scheme) {
	for _, s := range schemes {
		if column := p.rules.keyColumn(s.Column); column != nil && column.lacksOptions(s) {
			remedy := "Use the function's default options, or take partition out of segmentPrunerTypes."
			if s.function.Name() != column.function {
				remedy = "If the table once gave it options, build those segments again, or take partition out of segmentPrunerTypes."
			}
			f.add(Murmur3Config, remedy,
				"Built segments do not record the options of %s on %s, so Pinot's broker hashes with the defaults.", s.Function, s.Column)
		}
	}
	p.keys.eachTerm(func(term *keyNode) {
		for _, v := range term.values {
			if text, ok := term.column.spell(v); ok && text != v.Text() {
				f.add(LiteralSpelling, fmt.Sprintf("Write %s.", filter.StringLiteral(text)),
					"Pinot hashes %s as it is written, but the equal rows of %s were hashed as %s.", v, term.column.name, text)
			}
		}
	})
}

// ofDateTrunc needs no pruner: the range that Pinot's optimizer makes also goes to the servers.
func (f *faults) ofDateTrunc(e *filter.Expr, negated bool) {
	if !isRewritten(e) {
		return
	}
	function, ok := parseTimeFunction(e.Args[0])
	if !ok || function.name != dateTrunc {
		return
	}
	l, ok := function.pinotLimits(e)
	exact := possibleTimes{column: &timeColumn{name: function.column, order: byValue}}
	if !ok || !exact.compare(e) {
		return
	}
	// Both sets are compared from 1970 to 2071, which also leaves room to step past an open end.
	first, last := int64(0), function.in.FromMillis(greatestValidMillis)
	inward := func(l filter.Bound, step int64) int64 {
		value := min(max(l.Value.Long(), first-1), last+1)
		if l.Open {
			value += step
		}
		return value
	}
	var kept stack
	kept.push(inward(l.low, 1), inward(l.high, -1))
	if negated {
		kept.invert(0)
		exact.stack.invert(0)
	}
	kept.push(math.MinInt64, first-1)
	kept.push(last+1, math.MaxInt64)
	kept.union(0)
	if !spans(kept).contains(spans(exact.stack)) {
		f.add(DateTruncWeek, fmt.Sprintf("Compare %s itself with the first and the last time that you want.", function.column),
			"Pinot rewrites %s to a range with the wrong bounds.", e.Excerpt())
	}
}
