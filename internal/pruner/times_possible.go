package pruner

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pinot/timefmt"
)

// possibleTimes finds the values of the time column at which a server could match a row, whatever its other columns
// hold. NOT is carried down to the comparisons, so a term that says nothing allows every value on both sides of it.
//
// Values are counted on a scale on which the column's order is that of integers: the values themselves for byValue,
// ms for byTime, and ranks among the filter's literals for byText.
type possibleTimes struct {
	column *timeColumn
	texts  *textRange // set for byText
	done   <-chan struct{}
	stack  stack
	// misspelled is set when a literal is not as the column's pattern prints it, such as 2024-3-5 for yyyy-MM-dd.
	// Servers do not read it as a time, so the byTime scale does not apply.
	misspelled bool
}

// possible pushes spans, in any order, that overlap the recorded times of each segment that could hold a matching
// row. If that takes a comparison of text, it returns a textRange in their place.
func (c *timeColumn) possible(done <-chan struct{}, where *filter.Expr, s stack) (stack, *textRange) {
	if c.order == byNothing {
		return append(s, allTime), nil
	}
	mark := len(s)
	t := possibleTimes{column: c, done: done, stack: s}
	if c.order != byText {
		t.eval(where, false)
		if !t.misspelled {
			c.record(&t.stack, mark)
			return t.stack, nil
		}
	}
	t = possibleTimes{column: c, done: done, texts: newTextRange(c, where)}
	t.eval(where, false)
	t.texts.ranks = spans(t.stack)
	switch {
	case len(t.stack) == 0:
		return s, nil
	case t.stack[0] == allTime:
		return append(s, allTime), nil
	}
	return s, t.texts
}

// eval pushes the set of values at which e could hold, or if negated, could fail to hold.
func (t *possibleTimes) eval(e *filter.Expr, negated bool) {
	mark := len(t.stack)
	switch e.Kind {
	case filter.Not:
		t.eval(e.Args[0], !negated)
	case filter.And, filter.Or:
		every := (e.Kind == filter.And) != negated
		for _, term := range e.Args {
			top := len(t.stack)
			t.eval(term, negated)
			if isClosed(t.done) {
				t.stack = t.stack[:mark]
				return
			}
			if every {
				t.stack.invert(top)
			}
		}
		t.stack.union(mark)
		if every {
			t.stack.invert(mark)
		}
	default:
		if !e.Kind.IsComparison() || !t.compare(e) {
			t.stack = append(t.stack[:mark], allTime)
		} else if negated {
			t.stack.invert(mark)
		}
	}
}

// compare pushes exactly the values at which a comparison holds, if it can.
func (t *possibleTimes) compare(e *filter.Expr) bool {
	var f *timeFunction
	if e.Column() != t.column.name {
		parsed, ok := parseTimeFunction(e.Args[0])
		if !ok || t.texts != nil || !parsed.reads(t.column) {
			return false
		}
		f = &parsed
	}
	mark := len(t.stack)
	t.stack = slices.Grow(t.stack, len(e.Values))
	var from int64
	for i, v := range e.Values {
		at, ok := t.locate(v, f)
		if !ok {
			return false
		}
		switch e.Kind {
		case filter.GreaterOrEqual, filter.Less:
			t.stack.push(at.first, math.MaxInt64)
		case filter.LessOrEqual, filter.Greater:
			t.stack.push(math.MinInt64, at.last)
		case filter.Between:
			if i == 1 {
				t.stack.push(from, at.last)
			}
			from = at.first
		default:
			t.stack.push(at.first, at.last)
		}
	}
	t.stack.union(mark)
	if e.Kind == filter.Less || e.Kind == filter.Greater || e.Kind == filter.NotEqual || e.Kind == filter.NotIn {
		t.stack.invert(mark)
	}
	return true
}

// locate returns the values that equal a literal, or at which f does, if f is not nil.
// If none does, the span is empty and lies where they would be: last is first-1.
func (t *possibleTimes) locate(v filter.Literal, f *timeFunction) (span, bool) {
	format := t.column.format
	switch {
	case f != nil:
		return f.locate(v)
	case t.texts != nil:
		text, ok := t.texts.spell(v)
		rank := t.texts.rank(text)
		return span{rank, rank}, ok
	case format.Kind() == timefmt.Epoch || format.Kind() == timefmt.Timestamp && v.Type == filter.Long:
		return locateNumber(v)
	}
	text := v.Text()
	ms, err := format.ToMillis(text)
	if format.Kind() == timefmt.Pattern && (err != nil || format.FromMillis(ms) != text) {
		t.misspelled = true
	}
	return span{ms, ms}, err == nil
}

// locateNumber is locate among the integers.
func locateNumber(v filter.Literal) (span, bool) {
	if n, err := longOf(v); err == nil {
		return span{n, n}, true
	}
	d, err := strconv.ParseFloat(v.Text(), 64)
	if err != nil || !(math.Abs(d) < 1<<53) {
		return span{}, false
	}
	return span{int64(math.Ceil(d)), int64(math.Floor(d))}, true
}

// A textRange is a set of values in the order in which servers compare them, when that is not the order of time.
// A built segment records the times of its least and greatest value in that same order, so printing them again gives
// bounds on its rows. The i-th literal has the rank 2i+1, and the values between two literals share an even rank.
type textRange struct {
	column   *timeColumn
	literals []string // ascending
	ranks    spans
}

func newTextRange(c *timeColumn, where *filter.Expr) *textRange {
	r := &textRange{column: c}
	walk(where, func(e *filter.Expr) {
		if e.Column() == c.name {
			for _, v := range e.Values {
				text, _ := r.spell(v)
				r.literals = append(r.literals, text)
			}
		}
	})
	slices.SortFunc(r.literals, r.compare)
	r.literals = slices.Compact(r.literals)
	return r
}

// spell returns the text by which a literal is ranked.
func (r *textRange) spell(v filter.Literal) (string, bool) {
	if r.column.isText {
		return v.Text(), true
	}
	n, err := longOf(v)
	return strconv.FormatInt(n, 10), err == nil && n >= 0
}

func (r *textRange) compare(a, b string) int {
	if r.column.isText {
		return strings.Compare(a, b)
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func (r *textRange) rank(text string) int64 {
	i, found := slices.BinarySearchFunc(r.literals, text, r.compare)
	if found {
		return int64(2*i + 1)
	}
	return int64(2 * i)
}

// overlap reports whether a segment could hold a value of the set. A nil set is empty.
func (r *textRange) overlap(f fact) bool {
	if r == nil {
		return false
	}
	if f.times != cluster.TimesKnown {
		return true
	}
	least, greatest := r.column.format.FromMillis(f.first), r.column.format.FromMillis(f.last)
	// Bounds in the wrong order were not chosen as text, and say nothing about it.
	return r.compare(least, greatest) > 0 || r.ranks.overlap(span{r.rank(least), r.rank(greatest)})
}
