package pruner

import (
	"math"
	"slices"
	"strings"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pinot/timefmt"
)

// An order says how servers compare the values of a time column, which is also how a segment's least and greatest
// value were chosen when it was built.
type order uint8

const (
	byValue   order = iota // as integers: epoch values, or a TIMESTAMP's ms
	byTime                 // as text or integers in a date pattern, whose order is that of time
	byText                 // as text, whose order is not that of time
	byNothing              // in a way that a segment's record tells nothing about
)

// timeTypes are the data types whose order is known.
var timeTypes = []string{"INT", "LONG", "FLOAT", "DOUBLE", "BIG_DECIMAL", "TIMESTAMP", "STRING"}

// timeColumn is a table's time column.
type timeColumn struct {
	name   string
	format *timefmt.Format
	order  order
	isText bool // its data type is STRING
}

func newTimeColumn(column cluster.Column, format *timefmt.Format) *timeColumn {
	c := &timeColumn{name: column.Name, format: format, isText: column.DataType == "STRING", order: byNothing}
	switch kind := format.Kind(); {
	case column.MultiValue || !slices.Contains(timeTypes, column.DataType):
	case kind != timefmt.Pattern && !c.isText:
		c.order = byValue
	case kind == timefmt.Pattern && (c.isText && sortsAsText(format) || !c.isText && format.SortsAsNumber()):
		c.order = byTime
	case c.isText && recordTellsText(format):
		c.order = byText
	}
	return c
}

// sortsAsText also accepts ISO text and a pattern that ends in an offset. Such values sort as text while they have
// one offset, and rows are taken to be spelled either as the format prints them or as the filter's literals are.
func sortsAsText(format *timefmt.Format) bool {
	if spec := format.String(); strings.HasSuffix(spec, "Z") {
		local, err := timefmt.Parse(strings.TrimRight(spec, "Z"), nil)
		return err == nil && local.SortsAsText()
	}
	return format.SortsAsText() || format.IsISO()
}

// recordTellsText reports whether printing a recorded time gives back the text that it was read from.
// It does not if the text had a zone of its own, or digits below the millisecond.
func recordTellsText(format *timefmt.Format) bool {
	switch format.Kind() {
	case timefmt.Epoch:
		return format.Size() == 1 && format.Unit() >= timefmt.Milliseconds
	case timefmt.Pattern:
		spec, _, _ := strings.Cut(format.String(), "tz(")
		return !strings.ContainsAny(spec, "Zz")
	}
	return false
}

// planTimes keeps the times that Pinot keeps, and adds those at which a row could match.
func (p *Plan) planTimes() error {
	c := p.rules.time
	pinot := pinotTimes{column: c, mode: p.mode, done: p.done, stack: make(stack, 0, 8)}
	if known, err := pinot.eval(p.where); err != nil || !known {
		return err
	}
	all, texts := c.possible(p.done, p.where, pinot.stack)
	all.union(0)
	p.times, p.texts = spans(all), texts
	p.timed = len(all) != 1 || all[0] != allTime
	return nil
}

// record turns the values above a mark into the times that segments record for them.
//
// Pinot 1.5 leaves the epoch size out of a built segment's times, and a record does not say whether it was left out.
// So with a size above 1, a value stands for both times.
func (c *timeColumn) record(s *stack, mark int) {
	scale := c.format.Scale()
	for i, values := range (*s)[mark:] {
		(*s)[mark+i] = toMillis(values, timefmt.Scale{Unit: scale.Unit, Size: 1})
		if scale.Size > 1 {
			*s = append(*s, toMillis(values, scale))
		}
	}
}

// toMillis converts a span and leaves its open ends open.
func toMillis(values span, scale timefmt.Scale) span {
	if values.first != math.MinInt64 {
		values.first = scale.ToMillis(values.first)
	}
	if values.last != math.MaxInt64 {
		values.last = scale.ToMillis(values.last)
	}
	return values
}
