package pruner

import (
	"pinot-router/internal/assignment"
	"pinot-router/internal/cluster"
	"pinot-router/internal/cow"
)

// fact is what the pruners know of one segment. The zero fact is an unused id.
type fact struct {
	span    // allTime unless times is TimesKnown
	class   uint32
	times   cluster.Times
	empty   bool
	present bool
}

// Index is one immutable version of a table's facts.
type Index struct {
	facts   array[fact]
	classes array[*class]
	counts  Counts

	// Every present id is either in the tree and not stale, or in the overlay. Both are empty without a tree.
	tree    *tree
	overlay []assignment.ID // each id that was set or removed since the tree was built, once
	stale   cow.Vec[uint64] // the overlay as a bitmap

	demand *demand
}

func (x *Index) isStale(id assignment.ID) bool { return x.stale.At(int(id/64))>>(id%64)&1 != 0 }

// Counts sums up an index, for metrics and explanations.
type Counts struct {
	Segments          int
	Empty             int // segments with no rows
	TimesMissing      int // segments with no times, as while they consume
	TimesBad          int // segments with times that make no sense
	PartitionsMissing int // segments with no partition metadata
	PartitionsBad     int // segments with malformed partition metadata, or an unknown function or option

	Folds   int // trees built since the writer was made
	Overlay int // changes that are not in the tree
}

// Counts returns the index's totals, at no cost.
func (x *Index) Counts() Counts { return x.counts }

// Facts is what an index holds for one segment.
type Facts struct {
	Start, End int64 // inclusive epoch ms, as recorded; 0 unless Times is TimesKnown
	Times      cluster.Times
	Empty      bool
	Partitions *cluster.Partitions // nil if there are none; segments with equal text share one
}

// Facts returns a segment's facts, and whether the index holds the segment.
func (x *Index) Facts(id assignment.ID) (Facts, bool) {
	f := x.facts.at(int(id))
	facts := Facts{Times: f.times, Empty: f.empty}
	if f.times == cluster.TimesKnown {
		facts.Start, facts.End = f.first, f.last
	}
	if c := x.classes.at(int(f.class)); c != nil {
		facts.Partitions = c.metadata
	}
	return facts, f.present
}
