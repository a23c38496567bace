package pruner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pinot/timefmt"
)

// pinotTimes finds the times that Pinot's TimeSegmentPruner keeps, with IN lists in order. They are not always enough:
// see possibleTimes.
type pinotTimes struct {
	column *timeColumn
	mode   Mode
	done   <-chan struct{}
	stack  stack
}

// limits is a range of the column's values, as Pinot's RANGE predicate has it.
type limits struct{ low, high filter.Bound }

// eval pushes a filter's set of times, in ms. If the filter says nothing that Pinot uses, it pushes nothing.
func (t *pinotTimes) eval(e *filter.Expr) (known bool, err error) {
	known, err = t.evalByKind(e)
	if isClosed(t.done) { // on the way up, where each level sorts the spans of all that is below it
		return false, context.Canceled
	}
	return known, err
}

func (t *pinotTimes) evalByKind(e *filter.Expr) (known bool, err error) {
	switch e.Kind {
	case filter.Constant:
		return false, errConstant(e)
	case filter.And:
		return t.and(e.Args)
	case filter.Or:
		return t.or(e.Args)
	case filter.Not:
		return t.not(e.Args[0])
	case filter.Equal, filter.In:
		if t.isBare(e) {
			mark := len(t.stack)
			err := t.points(e.Values)
			t.stack.union(mark)
			return true, err
		}
	}
	if l, ok := t.limitsOf(e); ok {
		return true, t.push(l)
	}
	return false, nil
}

func (t *pinotTimes) and(terms []*filter.Expr) (known bool, err error) {
	mark := len(t.stack)
	var merged limits
	for _, term := range terms {
		if t.mode == Query {
			if l, ok := t.limitsOf(term); ok && t.merge(&merged, l) {
				continue
			}
		}
		top := len(t.stack)
		switch termKnown, err := t.eval(term); {
		case err != nil:
			return false, err
		case termKnown && len(t.stack) == top:
			t.stack = t.stack[:mark]
			return true, nil
		case termKnown:
			known = true
			t.stack.invert(top)
		}
	}
	if merged != (limits{}) {
		top := len(t.stack)
		if err := t.push(merged); err != nil || !known {
			return true, err
		}
		t.stack.invert(top)
	}
	if known {
		t.stack.union(mark)
		t.stack.invert(mark)
	}
	return known, nil
}

// or stops at the first term that is unknown, so a bad value behind it is no error. Pinot's optimizer moves the
// equalities to the end when it merges any.
func (t *pinotTimes) or(terms []*filter.Expr) (known bool, err error) {
	mark := len(t.stack)
	var atEnd error
	for _, term := range terms {
		switch known, err := t.eval(term); {
		case err != nil && term.IsEquality() && (atEnd != nil || t.mode == Query && mayMerge(terms)):
			atEnd = cmp.Or(atEnd, err)
		case err != nil || !known:
			t.stack = t.stack[:mark]
			return false, err
		}
	}
	t.stack.union(mark)
	return true, atEnd
}

// mayMerge reports whether Pinot's optimizer may rebuild an OR: it has an IN, or two equalities.
func mayMerge(terms []*filter.Expr) bool {
	first := slices.IndexFunc(terms, (*filter.Expr).IsEquality)
	return terms[first].Kind == filter.In || slices.ContainsFunc(terms[first+1:], (*filter.Expr).IsEquality)
}

func (t *pinotTimes) not(term *filter.Expr) (known bool, err error) {
	mark := len(t.stack)
	if term.Kind == filter.In && t.isBare(term) {
		// Pinot takes the gaps between the values as they were written. That only ever keeps more, so it is followed.
		known = true
		err = t.points(term.Values)
	} else {
		known, err = t.eval(term)
	}
	if known {
		t.stack.complement(mark, 0)
		t.stack.union(mark)
	}
	return known, err
}

// isBare reports whether Pinot's pruner sees the time column itself on the left of a comparison.
func (t *pinotTimes) isBare(e *filter.Expr) bool {
	if e.Column() == t.column.name {
		return true
	}
	f, ok := t.function(e)
	return ok && f.isIdentity()
}

// function returns the function of the time column that Pinot's optimizer would take out of a comparison.
func (t *pinotTimes) function(e *filter.Expr) (timeFunction, bool) {
	if t.mode != Query || !isRewritten(e) {
		return timeFunction{}, false
	}
	f, ok := parseTimeFunction(e.Args[0])
	return f, ok && f.column == t.column.name
}

// limitsOf returns the range of the time column that a term stands for, if Pinot sees one.
func (t *pinotTimes) limitsOf(e *filter.Expr) (l limits, ok bool) {
	if e.Column() != t.column.name {
		f, ok := t.function(e)
		if !ok {
			return l, false
		}
		if !f.isIdentity() {
			return f.pinotLimits(e)
		}
	}
	switch e.Kind {
	case filter.Greater, filter.GreaterOrEqual:
		l.low = filter.Bound{Value: e.Values[0], Open: e.Kind == filter.Greater}
	case filter.Less, filter.LessOrEqual:
		l.high = filter.Bound{Value: e.Values[0], Open: e.Kind == filter.Less}
	case filter.Between:
		l.low.Value, l.high.Value = e.Values[0], e.Values[1]
	default:
		return l, false
	}
	return l, true
}

// merge narrows a range as Pinot's MergeRangeFilterOptimizer does, so that the looser of two limits is never
// read as a time. It declines if the limits cannot be compared.
func (t *pinotTimes) merge(into *limits, l limits) bool {
	low, lowOK := t.tighter(into.low, l.low, 1)
	high, highOK := t.tighter(into.high, l.high, -1)
	if lowOK && highOK {
		*into = limits{low, high}
	}
	return lowOK && highOK
}

func (t *pinotTimes) tighter(a, b filter.Bound, direction int) (filter.Bound, bool) {
	if !a.IsSet() || !b.IsSet() {
		return cmp.Or(a, b), true
	}
	sign, ok := t.compare(a.Value, b.Value)
	if sign*direction > 0 || sign == 0 && a.Open {
		return a, ok
	}
	return b, ok
}

// compare orders two literals by the column's data type.
func (t *pinotTimes) compare(a, b filter.Literal) (sign int, ok bool) {
	if t.column.isText {
		return strings.Compare(a.Text(), b.Text()), true
	}
	read := func(v filter.Literal) (int64, error) {
		if v.Type == filter.Long || t.column.format.Kind() != timefmt.Timestamp {
			return longOf(v)
		}
		return t.column.format.ToMillis(v.Text())
	}
	x, errA := read(a)
	y, errB := read(b)
	return cmp.Compare(x, y), errA == nil && errB == nil
}

func longOf(v filter.Literal) (int64, error) {
	if v.Type == filter.Long {
		return v.Long(), nil
	}
	return strconv.ParseInt(v.Text(), 10, 64)
}

// push converts a range. An open end moves by 1 ms whatever the column's unit, and wraps around as it does in Java.
func (t *pinotTimes) push(l limits) error {
	first, errLow := t.end(l.low, 0, 1)
	last, errHigh := t.end(l.high, math.MaxInt64, -1)
	if err := cmp.Or(errLow, errHigh); err != nil {
		return err
	}
	t.stack.push(first, last)
	return nil
}

// end converts one end of a range, which is unset if there is no bound, and moves by step if it is open.
func (t *pinotTimes) end(b filter.Bound, unset, step int64) (int64, error) {
	if !b.IsSet() {
		return unset, nil
	}
	ms, err := t.millis(b.Value)
	if b.Open {
		ms += step
	}
	return ms, err
}

func (t *pinotTimes) points(values []filter.Literal) error {
	t.stack = slices.Grow(t.stack, len(values))
	for _, v := range values {
		ms, err := t.millis(v)
		if err != nil {
			return err
		}
		t.stack.push(ms, ms)
	}
	return nil
}

func (t *pinotTimes) millis(v filter.Literal) (ms int64, err error) {
	switch v.Type {
	case filter.Long:
		ms, err = t.column.format.LongToMillis(v.Long())
	case filter.String:
		ms, err = t.column.format.ToMillis(v.Text())
	default:
		return 0, fmt.Errorf("the time column %q is compared with %s, which is neither an integer nor a string", t.column.name, v)
	}
	if err != nil {
		return 0, fmt.Errorf("%s is not a value of the time column %q: %w", v, t.column.name, err)
	}
	return ms, nil
}
