//go:build interop

package world

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The formats' zones must not depend on the machine.
)

// Value is a cell: a number, or a text if its column is a STRING.
type Value struct {
	Number int64
	Text   string
}

// compare orders two values of one column as Pinot's servers do.
func (v Value) compare(w Value) int {
	return cmp.Or(cmp.Compare(v.Number, w.Number), cmp.Compare(v.Text, w.Text))
}

// plain is the text that a partition function is given. No cell holds the empty text.
func (v Value) plain() string { return cmp.Or(v.Text, strconv.FormatInt(v.Number, 10)) }

func (v Value) sql() string {
	if v.Text == "" {
		return v.plain()
	}
	return quote(v.Text)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// TimeFormat is a format of the time column. It is worked with Go's time package, not with the code under test.
type TimeFormat struct {
	Spec     string // as in the schema
	dataType string
	unit     string        // of an epoch format, as Pinot names it
	step     time.Duration // between two values of an epoch format
	layout   string        // Go's, for a date pattern
	zone     string
	legacy   bool   // the schema has a timeFieldSpec
	defect   Defect // one that any query of the time column may meet
}

const day = 24 * time.Hour

var unitLengths = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": day,
}

func epoch(spec, dataType, unit string) TimeFormat {
	return TimeFormat{Spec: spec, dataType: dataType, unit: unit, step: unitLengths[unit]}
}

// TimeFormats lists every format that a world may use.
func TimeFormats() []TimeFormat {
	return []TimeFormat{
		epoch("1:MILLISECONDS:EPOCH", "LONG", "MILLISECONDS"),
		epoch("EPOCH|SECONDS|1", "LONG", "SECONDS"),
		epoch("1:MINUTES:EPOCH", "INT", "MINUTES"),
		epoch("EPOCH|HOURS", "INT", "HOURS"),
		epoch("1:DAYS:EPOCH", "INT", "DAYS"),
		epoch("1:MICROSECONDS:EPOCH", "LONG", "MICROSECONDS"),
		epoch("EPOCH|NANOSECONDS", "LONG", "NANOSECONDS"),
		epoch("TIMESTAMP", "TIMESTAMP", "MILLISECONDS"),
		{Spec: "15:MINUTES:EPOCH", dataType: "LONG", unit: "MINUTES", step: 15 * time.Minute, defect: EpochSize},
		{Spec: "timeFieldSpec in SECONDS", dataType: "LONG", unit: "SECONDS", step: time.Second, legacy: true},
		{Spec: "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", dataType: "INT", layout: "20060102"},
		{Spec: "1:SECONDS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm:ss", dataType: "STRING", layout: time.DateTime},
		{
			Spec: "1:HOURS:SIMPLE_DATE_FORMAT:yyyyMMddHH tz(America/Los_Angeles)", dataType: "LONG",
			layout: "2006010215", zone: "America/Los_Angeles",
		},
		{
			Spec: "SIMPLE_DATE_FORMAT|yyyy-MM-dd'T'HH:mm:ss.SSS|Asia/Kolkata", dataType: "STRING",
			layout: "2006-01-02T15:04:05.000", zone: "Asia/Kolkata",
		},
		{Spec: "SIMPLE_DATE_FORMAT", dataType: "STRING", layout: "2006-01-02T15:04:05Z"},
		{Spec: "1:DAYS:SIMPLE_DATE_FORMAT:yyyy-M-d", dataType: "STRING", layout: "2006-1-2", defect: UnsortedPattern},
	}
}

func (f TimeFormat) location() *time.Location { return must(time.LoadLocation(f.zone)) }

func (f TimeFormat) value(t time.Time) Value {
	if f.layout == "" {
		return Value{Number: t.UnixNano() / int64(f.step)}
	}
	return must(f.parse(t.In(f.location()).Format(f.layout), nil))
}

// parse reads a value as Pinot prints it in a time boundary. The zone is the broker's.
func (f TimeFormat) parse(text string, zone *time.Location) (Value, error) {
	switch f.dataType {
	case "STRING":
		return Value{Text: text}, nil
	case "TIMESTAMP":
		t, err := time.ParseInLocation(time.DateTime, text, zone)
		return Value{Number: t.UnixMilli()}, err
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return Value{Number: n}, err
}

// recorded is the time that Pinot's segment builder records for a value. It ignores the size of an epoch format.
func (f TimeFormat) recorded(v Value) int64 {
	if f.layout == "" {
		return (time.Duration(v.Number) * unitLengths[f.unit]).Milliseconds()
	}
	return must(time.ParseInLocation(f.layout, v.plain(), f.location())).UnixMilli()
}

func (f TimeFormat) plainEpoch() bool {
	return f.layout == "" && f.defect == "" && f.dataType != "TIMESTAMP"
}

func (f TimeFormat) subMillisecond() bool { return f.layout == "" && f.step < time.Millisecond }

// must is for calls on this package's own constants.
func must[T any](v T, err error) T {
	if err != nil {
		panic("world: " + err.Error())
	}
	return v
}
