package routing

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"pinot-router/internal/pinot/assignment"
)

// A bucket is where a segment ends up: one of these, or one of the two lists of a server.
type bucket uint32

const (
	notRouted   bucket = iota // offline or hidden
	leftOut                   // new, with no candidate
	unavailable               // old, with no candidate
	firstServer               // then required and optional, for each server in turn
)

// bucketOf returns a server's list of required segments if its replica is ready, and else that of optional ones.
func bucketOf(server *Server, ready bool) bucket {
	if ready {
		return firstServer + 2*bucket(server.index)
	}
	return firstServer + 2*bucket(server.index) + 1
}

// server returns the index of the server that has this list.
func (b bucket) server() int { return int(b-firstServer) / 2 }

// choice is the buckets open to the segments of one class: workspace.candidates[first:first+n], or else fallback.
type choice struct {
	epoch    uint64 // the selection for which it was worked out
	class    ClassID
	first, n uint32
	fallback bucket
	inverse  uint64 // of n, scaled by 2^64 and rounded up
}

// nth returns k mod n by two multiplications, as a division would be most of the cost of a segment.
func (c *choice) nth(k uint32) uint32 {
	remainder, _ := bits.Mul64(c.inverse*uint64(k), uint64(c.n))
	return uint32(remainder)
}

// verdict is the bucket of a role in an old segment, or notRouted if it is no candidate.
type verdict struct {
	epoch  uint64
	bucket bucket
}

// A table with more classes than maxChoices has few segments in each, so it gains nothing from keeping every choice.
// These bounds keep a workspace small for such a table.
const (
	maxChoices    = 1 << 12
	maxCandidates = 1 << 16
)

// workspace is a selection's scratch memory. A class is looked at only when a matching segment has it.
type workspace struct {
	epoch      uint64    // grows with each selection, so that choices and verdicts need no clearing
	choices    []choice  // a cache, by the low bits of the ClassID; its length is a power of two
	keepAll    bool      // each class has a choice of its own, which lasts for the whole selection
	verdicts   []verdict // by roleID
	candidates []bucket
	ids        []assignment.ID // the matching segments
	picks      []bucket        // for each of ids
	counts     []int           // by bucket
	used       []int           // the indexes of the servers that were picked, in order
	ranking    ranking
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) reset(ids []assignment.ID, s *Snapshot, servers int) {
	w.forgetChoices()
	w.keepAll = s.def.selector == MultiStage // which edits the choices before any segment is picked
	choices := 1 << bits.Len(uint(s.ClassLimit()))
	if !w.keepAll {
		choices = min(choices, maxChoices)
	}
	w.choices = resize(w.choices, choices)
	w.verdicts = resize(w.verdicts, len(s.classes.replicas))
	w.ids = ids
	w.picks = resize(w.picks, len(ids))
	w.counts = resize(w.counts, int(firstServer)+2*servers)
	clear(w.counts)
}

func (w *workspace) forgetChoices() {
	w.epoch++
	w.candidates = w.candidates[:0]
}

// choiceOf returns the place for a class's choice, and whether the choice is there.
func (w *workspace) choiceOf(c ClassID) (*choice, bool) {
	ch := &w.choices[int(c)&(len(w.choices)-1)]
	return ch, ch.epoch == w.epoch && ch.class == c
}

// resize returns a slice of length n, in the same memory if that is large enough. It is not cleared.
func resize[T any](list []T, n int) []T { return slices.Grow(list[:0], n)[:n] }

// findCandidates works out the choice of a class.
func (w *workspace) findCandidates(ch *choice, id ClassID, rule *Eligibility) {
	if len(w.candidates) > maxCandidates && !w.keepAll {
		w.forgetChoices()
	}
	*ch = choice{epoch: w.epoch, class: id, first: uint32(len(w.candidates))}
	c := rule.snapshot.Class(id)
	switch c.standing {
	case Old:
		ch.fallback = unavailable
	case New:
		ch.fallback = leftOut
	default:
		ch.fallback = notRouted
		return
	}
	byRoleAlone := c.standing == Old && len(rule.spoiled) == 0
	for i := range c.roles.len() {
		v := &w.verdicts[c.roles.at(i)]
		b := v.bucket
		if !byRoleAlone {
			b = rule.bucket(&c, c.replica(i))
		} else if v.epoch != w.epoch {
			b = rule.bucket(&c, c.replica(i))
			*v = verdict{w.epoch, b}
		}
		if b != notRouted {
			w.candidates = append(w.candidates, b)
			ch.n++
		}
	}
	if w.ranking.Adaptive != nil && ch.n > 1 {
		ch.n = uint32(len(w.ranking.narrow(w.candidates[ch.first:])))
	}
	ch.inverse = math.MaxUint64/uint64(max(ch.n, 1)) + 1
}

// bucket returns the list that a replica would put its segment on, or notRouted if it is no candidate.
func (e Eligibility) bucket(c *Class, r *Replica) bucket {
	if !r.assigned() {
		return notRouted
	}
	server, cause := e.judge(c, r)
	if cause != None {
		return notRouted
	}
	return bucketOf(server, r.Ready)
}

// pick chooses a bucket for each matching segment.
func (w *workspace) pick(s *Snapshot, rule Eligibility, rotation Rotation) {
	byGroup := s.def.byGroup()
	var offset uint32
	for i, id := range w.ids {
		c := s.ClassOf(id)
		ch, known := w.choiceOf(c)
		if !known {
			w.findCandidates(ch, c, &rule)
		}
		pick := ch.fallback
		if ch.n > 0 {
			pick = w.candidates[ch.first+ch.nth(rotation.Start+offset)]
			if byGroup { // as in Pinot, no more groups take turns than the fewest candidates seen so far
				rotation.Period = min(rotation.Period, ch.n)
			}
			offset++
			for offset >= rotation.Period {
				offset -= rotation.Period
			}
		}
		w.picks[i] = pick
		w.counts[pick]++
	}
}

// findUsed lists the servers that were picked. A route of few segments does not pay for a large cluster.
func (w *workspace) findUsed(servers []Server) {
	const sortCost = 8 // of a pick, in steps of the walk over the servers
	w.used = w.used[:0]
	if sortCost*len(w.picks) < len(servers) {
		for _, pick := range w.picks {
			if pick >= firstServer {
				w.used = append(w.used, pick.server())
			}
		}
		slices.Sort(w.used)
		w.used = slices.Compact(w.used)
		return
	}
	for i := range servers {
		if w.counts[bucketOf(&servers[i], true)]+w.counts[bucketOf(&servers[i], false)] > 0 {
			w.used = append(w.used, i)
		}
	}
}

// gather sorts the picked segments into one list per bucket, all cut from one array.
// It returns the servers' shares and the unavailable segments.
func (w *workspace) gather(s *Snapshot, servers []Server) ([]ServerRoute, Segments) {
	w.findUsed(servers)
	shares := make([]ServerRoute, 0, len(w.used))
	sorted := make([]assignment.ID, len(w.ids))

	// cut reserves room for a bucket, and turns its count into the position of its next segment.
	end := 0
	cut := func(b bucket) Segments {
		start := end
		end += w.counts[b]
		w.counts[b] = start
		return s.Segments(sorted[start:end])
	}
	cut(notRouted)
	cut(leftOut)
	missing := cut(unavailable)
	for _, i := range w.used {
		required := cut(bucketOf(&servers[i], true))
		optional := cut(bucketOf(&servers[i], false))
		if required.Len() > 0 { // no query is sent for optional segments alone
			shares = append(shares, ServerRoute{servers[i].Instance, required, optional})
		}
	}
	for i, pick := range w.picks {
		sorted[w.counts[pick]] = w.ids[i]
		w.counts[pick]++
	}
	return shares, missing
}
