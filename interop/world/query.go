//go:build interop

package world

import (
	"fmt"
	"slices"
	"strings"
)

// Defect is a known way in which Pinot 1.5.1 loses rows.
type Defect string

// The defects. The first seven are named as in the recordings.
const (
	UnsortedIn      Defect = "unsortedIn"      // time points out of order, met with another term
	NotOverAnd      Defect = "notOverAnd"      // NOT over an AND of which only a part is about time
	EpochSize       Defect = "epochSize"       // segment times ignore the size of an epoch format
	UnsortedPattern Defect = "unsortedPattern" // segment times are the least and greatest text
	Murmur3Config   Defect = "murmur3Config"   // built segments do not record the seed and variant
	LiteralSpelling Defect = "literalSpelling" // '05' and 5.0 hash differently from 5
	DateTruncWeek   Defect = "dateTruncWeek"   // a week is taken to be as long as the first of 1970
	DateTruncUnit   Defect = "dateTruncUnit"   // the result is taken to be in ms, whatever the input's unit
	DateTruncRange  Defect = "dateTruncRange"  // BETWEEN from inside a bucket gets too wide a range, which NOT makes too narrow
	// UnlistedServers is met by a table's state, not by a query: the multi-stage selector drops, with no report, a
	// segment whose servers are all outside the instance partitions.
	UnlistedServers Defect = "unlistedServers"
	SubMillisecond  Defect = "subMillisecond" // an exclusive bound moves by a whole millisecond
)

// Defects lists them all.
func Defects() []Defect {
	return []Defect{
		UnsortedIn, NotOverAnd, EpochSize, UnsortedPattern, Murmur3Config, LiteralSpelling, DateTruncWeek,
		DateTruncUnit, DateTruncRange, UnlistedServers, SubMillisecond,
	}
}

// Query is a random query, and the truth about it.
type Query struct {
	SQL       string
	Debug     bool // it is for the debug routes; otherwise it is a real query
	RequestID int64
	Family    *Family
	Tables    []*Table // those that it names
	Sampler   string
	Options   []string // the names of the options that it sets
	// Timed and Keyed tell whether the filter mentions the time column, and a key column.
	Timed, Keyed bool

	filter filter
	fixed  *bool
	groups int
	world  *World
}

// Query makes a query of a family, for the debug routes or the real path.
func (w *World) Query(f *Family, debug bool) Query {
	q := Query{Debug: debug, RequestID: w.rand.Int64N(1 << 40), Family: f, Tables: f.Tables, world: w}
	name := f.Name
	if debug || w.chance(0.15) {
		q.Tables = []*Table{pick(w, f.Tables...)}
		name = q.Tables[0].Name()
	}
	if !debug && w.chance(0.1) {
		name = strings.ToLower(name)
	}
	q.filter = filter{match: func(Row) bool { return true }}
	q.SQL = pick(w, "SELECT * FROM ", "SELECT COUNT(*) FROM ", "select sum(amount) as total /* all */ from ") + name
	if w.chance(0.93) {
		q.filter = writer{World: w, family: f, debug: debug}.filter(pick(w, 0, 0, 1, 1, 1, 2, 2, 3))
		q.SQL += " WHERE " + q.filter.sql
	}
	q.Timed, q.Keyed = q.filter.timed, q.filter.keyed
	q.SQL += pick(w, "", "", " LIMIT 10")
	w.addOptions(&q)
	return q
}

func (w *World) addOptions(q *Query) {
	var trailing []string
	set := func(key, value string) {
		q.Options = append(q.Options, key)
		if w.chance(0.3) && !strings.Contains(value, "|") {
			trailing = append(trailing, key+"="+value)
		} else {
			q.SQL = fmt.Sprintf("SET %s = '%s'; %s", pick(w, key, strings.ToLower(key)), value, q.SQL)
		}
	}
	if w.chance(0.12) {
		q.fixed = new(w.chance(0.7))
		set("useFixedReplica", fmt.Sprint(*q.fixed))
	}
	if w.chance(0.1) {
		q.groups = 1 + w.rand.IntN(3)
		set("numReplicaGroupsToQuery", fmt.Sprint(q.groups))
	}
	if w.chance(0.04) {
		set("orderedPreferredPools", pick(w, "1", "1|0"))
	}
	if w.chance(0.12) {
		q.Sampler = sampler
		set("sampler", pick(w, sampler, strings.ToUpper(sampler)))
	}
	if trailing != nil {
		q.SQL += " OPTION(" + strings.Join(trailing, ", ") + ")"
	}
}

// Split tells whether the query is split at a time boundary, if there is one.
func (q Query) Split() bool { return len(q.Tables) > 1 }

// Fixed tells whether the query is routed to a fixed replica of a table.
func (q Query) Fixed(t *Table) bool {
	switch {
	case q.fixed != nil:
		return *q.fixed
	case t.Config.FixedReplica != nil:
		return *t.Config.FixedReplica
	}
	return q.world.fixed
}

// Exact tells whether Pinot's pick of servers is defined. Otherwise it follows the order of a Java hash set.
func (q Query) Exact(t *Table) bool {
	if t.balanced() {
		return q.Fixed(t)
	}
	return t.Selector == MultiStage || q.groups <= 1
}

// Matching finds, by brute force, the segments of a table that hold a row which the query matches.
// If the query is split at a boundary, only the table's side of it counts.
func (q Query) Matching(t *Table, boundary string) (map[string]bool, error) {
	match := q.filter.match
	if boundary != "" {
		at, err := q.Family.Format.parse(boundary, q.world.zone)
		if err != nil {
			return nil, fmt.Errorf("time boundary: %w", err)
		}
		match = func(r Row) bool { return r.Time.compare(at) > 0 == t.Realtime && q.filter.match(r) }
	}
	segments := map[string]bool{}
	for name, rows := range t.Rows {
		if slices.ContainsFunc(rows, match) {
			segments[name] = true
		}
	}
	return segments, nil
}

// OverflowsInPinot tells whether Pinot may fail the query: it rewrites a dateTrunc into a range that ends at the
// greatest long, and then cannot merge that with another range of an INT column.
func (q Query) OverflowsInPinot() bool {
	return q.filter.truncated && q.Family.Format.dataType == "INT"
}

// Defects lists those that the query may meet in a table. With none, both sides must keep the very same segments.
func (q Query) Defects(t *Table) []Defect {
	var defects []Defect
	add := func(d Defect, applies bool) {
		if applies {
			defects = append(defects, d)
		}
	}
	f, format := q.filter, q.Family.Format
	if t.prunes["time"] && (f.timed || q.Split()) {
		add(format.defect, format.defect != "")
		add(SubMillisecond, format.subMillisecond() && (f.exclusive || q.Split()))
		add(UnsortedIn, (f.unsorted || f.mergedPoints && !q.Debug) && (f.met || q.Split()))
		add(DateTruncWeek, f.weekly)
		add(DateTruncUnit, f.truncatedUnit)
		add(DateTruncRange, f.negatedFrom)
		add(NotOverAnd, f.negatedPartial)
	}
	if t.prunes["partition"] && f.keyed {
		add(LiteralSpelling, f.misspelt)
		add(Murmur3Config, t.bare && slices.ContainsFunc(slices.Concat(q.Family.hashings...), func(h hashing) bool {
			return h.Function == "Murmur3"
		}))
	}
	return defects
}
