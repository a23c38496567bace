package serde

import (
	"cmp"
	"errors"
)

var (
	// ErrEmpty is returned for a znode with no data, such as a directory.
	ErrEmpty = errors.New("the znode has no data")
	// ErrLimit is wrapped by the error for a znode that is past one of the Limits.
	ErrLimit = errors.New("past a limit")
)

// Limits bound the work and memory that one znode can cost, in every parser. A zero field takes its default.
type Limits struct {
	StoredBytes   int   // the znode as ZooKeeper holds it
	InflatedBytes int64 // its JSON
	StringBytes   int   // one key, string or number, unescaped
	Depth         int   // objects and arrays within each other; a record itself needs 3
	Values        int   // members of objects and elements of arrays, in all
}

// DefaultLimits returns limits with room for a table of three million segments with three replicas each.
func DefaultLimits() Limits {
	return Limits{StoredBytes: 64 << 20, InflatedBytes: 1 << 30, StringBytes: 16 << 20, Depth: 1000, Values: 20_000_000}
}

func (l Limits) withDefaults() Limits {
	d := DefaultLimits()
	return Limits{
		StoredBytes:   cmp.Or(l.StoredBytes, d.StoredBytes),
		InflatedBytes: cmp.Or(l.InflatedBytes, d.InflatedBytes),
		StringBytes:   cmp.Or(l.StringBytes, d.StringBytes),
		Depth:         cmp.Or(l.Depth, d.Depth),
		Values:        cmp.Or(l.Values, d.Values),
	}
}
