package pruner

import (
	"iter"
	"slices"

	"pinot-router/internal/pinot/assignment"
)

// Verdict is what a plan makes of one segment.
type Verdict uint8

// A dropped segment is put down to the first pruner that drops it, in Pinot's order: empty, time, partition.
const (
	Kept              Verdict = iota // no pruner rules it out
	KeptNoTimes                      // kept, and the time pruner had no times to go by
	KeptNoPartitions                 // kept, and the partition pruner had no usable metadata for a column of the filter
	PrunedFalseFilter                // the filter is always false
	PrunedEmpty                      // it holds no rows
	PrunedTime                       // its times are outside the filter's
	PrunedPartition                  // it holds none of the filter's partitions
)

// Pruned reports whether the segment is dropped.
func (v Verdict) Pruned() bool { return v >= PrunedFalseFilter }

// String gives the verdict as a phrase for people.
func (v Verdict) String() string {
	return [...]string{
		Kept:              "kept: no pruner rules it out",
		KeptNoTimes:       "kept: its record has no usable times",
		KeptNoPartitions:  "kept: its record has no usable partition metadata",
		PrunedFalseFilter: "pruned: the filter is always false",
		PrunedEmpty:       "pruned: it holds no rows",
		PrunedTime:        "pruned: its times are outside the filter's",
		PrunedPartition:   "pruned: it holds none of the filter's partitions",
	}[v]
}

// A selection runs one plan on one index.
type selection struct {
	index  *Index
	plan   *Plan
	hashes hashes
	// recent remembers the partition pruner's verdict on some classes: the class number, then one bit for kept.
	// An entry of 0 would say that the nil class is dropped, which never happens, so 0 means unused.
	recent [256]uint32
	// byClass has the verdict on each class met so far, for a plan whose many terms make one costly to reach.
	byClass map[uint32]Verdict
}

// manyTerms is the number of partition terms from which no class is judged twice.
const manyTerms = 8

// judge applies the pruners to one segment.
func (s *selection) judge(f fact) Verdict {
	switch {
	case f.state == empty && s.plan.dropEmpty:
		return PrunedEmpty
	case s.plan.timed && !s.plan.times.overlap(f.span) && !s.plan.texts.overlap(f):
		return PrunedTime
	case s.plan.keyed() && !s.keepsClass(f.class):
		return PrunedPartition
	}
	return Kept
}

func (s *selection) keepsClass(number uint32) bool {
	slot := &s.recent[uint8(number)]
	if *slot == 0 || *slot>>1 != number {
		*slot = number << 1
		if s.classVerdict(number) != PrunedPartition {
			*slot |= 1
		}
	}
	return *slot&1 != 0
}

// classVerdict is Kept, KeptNoPartitions or PrunedPartition.
func (s *selection) classVerdict(number uint32) Verdict {
	verdict, known := s.byClass[number]
	if known {
		return verdict
	}
	c := s.index.classes.at(int(number))
	switch {
	case !s.keepsPartitions(c):
		verdict = PrunedPartition
	case !s.plan.keys.hasMetadata(c):
		verdict = KeptNoPartitions
	}
	if s.plan.numTerms >= manyTerms {
		if s.byClass == nil {
			s.byClass = map[uint32]Verdict{}
		}
		s.byClass[number] = verdict
	}
	return verdict
}

// keepsPartitions costs a step for each partition term, so a plan that has stopped skips it.
func (s *selection) keepsPartitions(c *class) bool {
	return !s.plan.Stopped() && s.hashes.keeps(&s.plan.keys, c)
}

// Select appends the segments that the plan keeps to dst, each once, in no particular order.
// If the plan cannot drop any segment it leaves dst alone and reports all.
func (x *Index) Select(p Plan, dst []assignment.ID) (ids []assignment.ID, all bool) {
	p.dropEmpty = p.dropEmpty && x.counts.Empty > 0
	s := selection{index: x, plan: &p, hashes: hashes{numTerms: p.numTerms, done: p.done}}
	switch {
	case p.never || p.timed && len(p.times) == 0 && p.texts == nil:
		return dst, false
	case !p.timed && !p.keyed() && !p.dropEmpty:
		return dst, true
	case p.texts != nil || !p.timed && !p.keyed():
		return s.scan(dst), false // no tree would help
	}
	if worthFolding(x.tree, x.counts.Segments, len(x.overlay)) {
		x.foldRequest.raise()
	}
	if x.tree == nil {
		return s.scan(dst), false
	}
	var classes classFilter
	n := len(dst)
	dst = s.searchTree(dst, &classes)
	if p.dropEmpty {
		kept := slices.DeleteFunc(dst[n:], func(id assignment.ID) bool { return x.facts.at(int(id)).state == empty })
		dst = dst[:n+len(kept)]
	}
	return s.searchOverlay(dst, &classes), false
}

// A classFilter marks the low bits of the number of each class of the tree that the partition pruner keeps.
type classFilter struct {
	narrowed bool // otherwise any number may be kept
	lowBits  [256]bool
}

func (s *selection) searchOverlay(dst []assignment.ID, classes *classFilter) []assignment.ID {
	x := s.index
	bounds := s.plan.bounds()
	anyClass := !classes.narrowed || x.newClasses
	for i := range x.overlay {
		if c := &x.overlay[i]; (anyClass || classes.lowBits[c.class]) && bounds.overlaps(c.span) {
			if f := x.facts.at(int(c.id)); f.revision == c.revision && f.state != absent && s.judge(f) == Kept {
				dst = append(dst, c.id)
			}
		}
	}
	return dst
}

func (s *selection) scan(dst []assignment.ID) []assignment.ID {
	bounds := s.plan.bounds()
	for first, page := range s.index.facts.pages() {
		if s.plan.Stopped() {
			break
		}
		for i := range page {
			if f := &page[i]; bounds.overlaps(f.span) && f.state != absent && s.judge(*f) == Kept {
				dst = append(dst, assignment.ID(first+i))
			}
		}
	}
	return dst
}

// searchTree appends the segments that are not stale and that the time and partition pruners keep.
// It notes their classes.
func (s *selection) searchTree(dst []assignment.ID, classes *classFilter) []assignment.ID {
	t := s.index.tree
	if s.plan.keyed() {
		var buf [16]uint32
		if numbers, ok := s.hashes.candidates(&s.plan.keys, t, buf[:0]); ok {
			classes.narrowed = true
			classes.lowBits[0] = true // the nil class is kept, even if the tree has none of it
			slices.Sort(numbers)
			for _, number := range slices.Compact(numbers) {
				if r := &t.byClass[number]; s.keepsPartitions(r.class) {
					dst = s.searchRun(r, dst)
					classes.lowBits[uint8(number)] = true
				}
			}
			return dst
		}
		// No class has metadata that the filter could use, so the partition pruner keeps them all.
	}
	return s.searchRun(&t.all, dst)
}

func (s *selection) searchRun(r *run, dst []assignment.ID) []assignment.ID {
	if !s.plan.timed {
		return s.takeAll(r.ids, dst)
	}
	return s.searchBlocks(r, 0, len(r.blocks), s.plan.times, dst)
}

// searchBlocks searches the subtree of blocks[from:to]. It visits a block at most once, however many spans there are.
func (s *selection) searchBlocks(r *run, from, to int, times spans, dst []assignment.ID) []assignment.ID {
	for from < to {
		mid := from + (to-from)/2
		times = times.within(span{r.blocks[from].first, r.blocks[mid].maxEnd})
		if len(times) == 0 {
			break
		}
		if times[0].first <= r.blocks[from].first && to < len(r.blocks) && r.blocks[to].first <= times[0].last {
			// Every segment of the subtree starts within one span.
			return s.takeAll(r.ids[from*blockSize:to*blockSize], dst)
		}
		dst = s.searchBlocks(r, from, mid, times, dst)
		if near := times.within(r.blocks[mid].span); len(near) > 0 {
			dst = s.searchBlock(r, mid, near, dst)
		}
		from = mid + 1
	}
	return dst
}

func (s *selection) searchBlock(r *run, n int, times spans, dst []assignment.ID) []assignment.ID {
	ids := r.ids[n*blockSize : min((n+1)*blockSize, len(r.ids))]
	if n+1 < len(r.blocks) && r.blocks[n+1].first <= times[0].last && r.blocks[n].minEnd >= times[0].first {
		return s.takeAll(ids, dst)
	}
	// The facts lie far apart. Reading them all before the first branch lets the cache misses overlap.
	var held [blockSize]span
	for i, id := range ids {
		held[i] = s.index.facts.at(int(id)).span
	}
	var matches [blockSize]assignment.ID
	found := matches[:0]
	for i, id := range ids {
		if times.overlap(held[i]) {
			found = append(found, id)
		}
	}
	return s.takeAll(found, dst)
}

// takeAll appends segments of the tree that the time and partition pruners keep, unless they are stale.
func (s *selection) takeAll(ids, dst []assignment.ID) []assignment.ID {
	n := len(dst)
	dst = append(dst, ids...)
	if len(s.index.overlay) > 0 {
		stale := s.index.stale
		for _, id := range ids {
			dst[n] = id
			n += int(^stale.At(int(id/64)) >> (id % 64) & 1) // keeps the id unless it is stale, with no branch
		}
		dst = dst[:n]
	}
	return dst
}

// Verdict says why Select keeps or drops one segment of the index. For many segments, Verdicts is cheaper.
func (x *Index) Verdict(p Plan, id assignment.ID) Verdict {
	s := selection{index: x, plan: &p, hashes: hashes{numTerms: p.numTerms, done: p.done}}
	return s.verdict(x.facts.at(int(id)))
}

// Verdicts yields the verdict on every segment, in order of id.
func (x *Index) Verdicts(p Plan) iter.Seq2[assignment.ID, Verdict] {
	return func(yield func(assignment.ID, Verdict) bool) {
		s := selection{index: x, plan: &p, hashes: hashes{numTerms: p.numTerms, done: p.done}}
		for first, page := range x.facts.pages() {
			if p.Stopped() {
				return
			}
			for i, f := range page {
				if f.state != absent && !yield(assignment.ID(first+i), s.verdict(f)) {
					return
				}
			}
		}
	}
}

// verdict is judge, with the reason for keeping.
func (s *selection) verdict(f fact) Verdict {
	if s.plan.never {
		return PrunedFalseFilter
	}
	switch v := s.judge(f); {
	case v != Kept:
		return v
	case s.plan.timed && f.span == allTime:
		return KeptNoTimes
	case s.plan.keyed():
		return s.classVerdict(f.class)
	}
	return Kept
}
