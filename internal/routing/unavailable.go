package routing

import (
	"fmt"
	"slices"
)

// Unavailability lists the segments that queries need and no server can serve: those behind Pinot's error 305.
type Unavailability struct {
	NumSegments int                `json:"numSegments"`
	Tables      []TableUnavailable `json:"tables"` // only those that have some, or a problem
	// Unknown lists the tables that cannot be judged. They may have unavailable segments too.
	Unknown []Doubt `json:"unknown"`
	Freshness
}

// TableUnavailable is one table's unavailable segments, by cause.
type TableUnavailable struct {
	Table       string         `json:"table"`
	NumSegments int            `json:"numSegments"`
	Groups      []SegmentGroup `json:"groups"`
	// Problem says why queries fail although their segments may each have a server.
	Problem string `json:"problem,omitempty"`
}

// Doubt is something that keeps an answer from being certain.
type Doubt struct {
	Kind   DoubtKind `json:"kind"`
	Table  string    `json:"table,omitempty"`
	Detail string    `json:"detail"`
}

// DoubtKind sorts doubts.
type DoubtKind string

// The kinds of Doubt.
const (
	DoubtLoading       DoubtKind = "loading"
	DoubtUnreadable    DoubtKind = "unreadable"
	DoubtUnfollowed    DoubtKind = "unfollowed"
	DoubtFrozen        DoubtKind = "frozen"
	DoubtStale         DoubtKind = "stale"
	DoubtUnroutable    DoubtKind = "unroutable"
	DoubtUnknownServer DoubtKind = "unknownServer"
)

// phaseDoubt says why a table in this status has no snapshot to judge. A table that does not exist leaves no doubt.
func phaseDoubt(t *Table, status *TableStatus) (Doubt, bool) {
	switch status.Phase {
	case Untried:
		return Doubt{DoubtLoading, t.name, "it is still loading"}, true
	case Unreadable:
		return Doubt{DoubtUnreadable, t.name, fmt.Sprintf("it has never been readable: %v", status.Err)}, true
	case Unfollowed:
		return Doubt{DoubtUnfollowed, t.name, "this daemon's table filter leaves it out"}, true
	}
	return Doubt{}, false
}

// Select returns the physical tables that a name stands for, or with no name all that the caller may read.
func (v View) Select(table, database string, access Access) ([]*Table, error) {
	if table != "" {
		target, err := v.Resolve(table, database, access)
		return target.Tables, err
	}
	if err := v.Loaded(); err != nil || access == nil {
		return v.Catalog.Tables(), err
	}
	return slices.DeleteFunc(slices.Clone(v.Catalog.Tables()), func(t *Table) bool { return !access(t.name) }), nil
}

// Unavailable judges some tables, and names at most limit segments for each cause in each. It leaves out disabled
// tables, whose queries fail with another error. It walks only the tables that have unavailable segments.
func (v View) Unavailable(tables []*Table, limit int) Unavailability {
	report := Unavailability{Tables: []TableUnavailable{}, Unknown: []Doubt{}}
	var stale Staleness
	for _, t := range tables {
		status := t.Status()
		if doubt, ok := phaseDoubt(t, status); ok {
			report.Unknown = append(report.Unknown, doubt)
			continue
		}
		s := status.Snapshot
		if stale = stale.Or(v.Staleness(t, status)); s == nil || s.disabled {
			continue
		}
		rule := s.eligibility(v.Servers)
		entry, causeOf := TableUnavailable{Table: t.name}, make([]Cause, len(s.classes))
		for id, c := range s.classes {
			if causeOf[id] = rule.unavailable(c.class); causeOf[id] != None {
				entry.NumSegments += c.segments
			}
		}
		if failed := s.failedPartitions(rule); len(failed) > 0 {
			entry.Problem = failed[0].problem(s)
		}
		if entry.NumSegments > 0 || entry.Problem != "" {
			entry.Groups = s.describer(rule).groups(causeOf, limit)
			report.Tables, report.NumSegments = append(report.Tables, entry), report.NumSegments+entry.NumSegments
		}
	}
	report.Freshness = stale.Freshness()
	return report
}

// unavailable says why no server can serve the segments of a class, which may be nil, or is None if queries do not miss them.
func (e eligibility) unavailable(c *class) Cause {
	if c == nil || c.standing != Old {
		return None
	}
	if serving, cause := e.availability(c); serving == 0 {
		return cause
	}
	return None
}
