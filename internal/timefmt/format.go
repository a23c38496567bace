// Package timefmt converts between the values of a Pinot time column and
// epoch milliseconds.
package timefmt

import (
	"errors"
	"time"
)

// Kind is how a column writes its times.
type Kind uint8

// The kinds of Format.
const (
	Epoch Kind = iota + 1
	Timestamp
	Pattern
)

// Unit is one of Java's time units.
type Unit uint8

// The units.
const (
	Nanoseconds Unit = iota + 1
	Microseconds
	Milliseconds
	Seconds
	Minutes
	Hours
	Days
)

// ParseUnit reads a unit's name in any case.
func ParseUnit(name string) (Unit, bool) { return 0, false }

// ToMillis converts v of the unit to ms, truncating and saturating as Java does.
func (u Unit) ToMillis(v int64) int64 { return u.Convert(v, Milliseconds) }

// Convert converts v of the unit to another unit.
func (u Unit) Convert(v int64, to Unit) int64 { return v }

// FromMillis converts ms to the unit.
func (u Unit) FromMillis(ms int64) int64 { return Milliseconds.Convert(ms, u) }

// Format is a time column's format. It is immutable.
type Format struct{}

// Parse reads a format in colon or pipe form. zone (nil = UTC) is for TIMESTAMP text.
func Parse(spec string, zone *time.Location) (*Format, error) {
	return nil, errors.New("timefmt: not implemented")
}

// LoadZone finds a zone by Java's name for it.
func LoadZone(name string) (*time.Location, error) { return time.LoadLocation(name) }

// Kind returns the format's kind.
func (f *Format) Kind() Kind { return 0 }

// Unit is Milliseconds unless the kind is Epoch.
func (f *Format) Unit() Unit { return 0 }

// Size is 1 unless the kind is Epoch.
func (f *Format) Size() int64 { return 1 }

// ToMillis reads a value's text.
func (f *Format) ToMillis(text string) (int64, error) { return 0, nil }

// LongToMillis is ToMillis of an integer's decimal text.
func (f *Format) LongToMillis(v int64) (int64, error) { return 0, nil }

// FromMillis prints a value.
func (f *Format) FromMillis(ms int64) string { return "" }

// SortsAsText reports whether printed values in string order are in time order.
func (f *Format) SortsAsText() bool { return false }

// SortsAsNumber reports whether printed values are integers whose order is time order.
func (f *Format) SortsAsNumber() bool { return false }

// Resolution is an upper bound, in ms, on the span of time that prints as one value.
func (f *Format) Resolution() int64 { return 1 }

// String returns the spec.
func (f *Format) String() string { return "" }
