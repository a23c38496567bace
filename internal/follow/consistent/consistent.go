// Package consistent reads a table's lineage, external view and ideal state as they stood together.
//
// A new lineage on an old ideal state would hide both sides of a replacement, and an old one on a new ideal state
// would serve rows twice. A view from before a step of a rebalance has no server in common with a later ideal state.
package consistent

import (
	"context"
	"errors"
	"slices"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/zkwatch"
)

// Part is one of the three znodes.
type Part int

// The parts, in the order in which they are fetched.
const (
	Lineage Part = iota
	View
	Ideal
)

// Path is where a table has the part.
func (p Part) Path(table string) string {
	return [...]string{cluster.LineageDir, cluster.ExternalViewsDir, cluster.IdealStatesDir}[p] + "/" + table
}

// Set holds the parts that were fetched, by Part. The others are nil.
type Set [3]*zkwatch.Result

// ErrMoved means that a write came between the reads, which must be repeated. That happens only on a server that
// cannot read several znodes at once.
var ErrMoved = errors.New("the table changed while it was being read")

// Held reports whether the caller already has a part, given the outcome of a Stat.
type Held func(part Part, stat zkwatch.Stat, err error) bool

// Read fetches the parts that the caller does not hold. They stood together with each other and with those that it does.
//
// It fetches those that have changed in one atomic read, and then looks at the others again. If some have changed
// meanwhile, the second read is of those alone: Helix writes the view soon after the ideal state, and then rests.
// From then on a part that changes joins those of the read before. So four reads are enough, at any rate of writes.
func Read(ctx context.Context, link zkwatch.Link, table string, held Held) (Set, error) {
	var set Set
	var wanted []Part
	var sizes [3]int
	for reads := 0; len(wanted) < len(set); reads++ {
		others := slices.DeleteFunc([]Part{Lineage, View, Ideal}, func(p Part) bool { return slices.Contains(wanted, p) })
		var changed []Part
		err := link.StatMany(ctx, paths(table, others), func(i int, stat zkwatch.Stat, err error) {
			if part := others[i]; !set.has(part, stat, err, held) {
				changed = append(changed, part)
				sizes[part] = int(stat.DataLength)
			}
		})
		if err != nil || changed == nil {
			return set, err
		}
		if reads == 1 { // the second read leaves out the parts of the first
			wanted = nil
		}
		wanted = append(wanted, changed...)
		slices.Sort(wanted)
		bytes := 0
		for _, part := range wanted {
			bytes += sizes[part]
		}
		results, err := fetch(ctx, link, paths(table, wanted), bytes)
		if err != nil {
			return Set{}, err
		}
		for i, part := range wanted {
			set[part] = &results[i]
		}
	}
	return set, nil
}

// has reports whether a Stat shows a part to be as it was fetched or, if it was not, as the caller holds it.
func (s *Set) has(part Part, stat zkwatch.Stat, err error, held Held) bool {
	fetched := s[part]
	if fetched == nil {
		return held(part, stat, err)
	}
	return fetched.Err == nil && err == nil && fetched.Stat.Same(stat)
}

// ReadAll fetches all three parts, which come to about bytes. It takes one round trip, where Read takes three or more.
func ReadAll(ctx context.Context, link zkwatch.Link, table string, bytes int) (Set, error) {
	results, err := fetch(ctx, link, paths(table, []Part{Lineage, View, Ideal}), bytes)
	if err != nil {
		return Set{}, err
	}
	return Set{&results[Lineage], &results[View], &results[Ideal]}, nil
}

func paths(table string, parts []Part) []string {
	paths := make([]string, len(parts))
	for i, part := range parts {
		paths[i] = part.Path(table)
	}
	return paths
}

// fetch reads znodes as they stood together. Without an atomic read, each must have lasted until the latest write among
// those read after it.
func fetch(ctx context.Context, link zkwatch.Link, paths []string, bytes int) ([]zkwatch.Result, error) {
	results, atomic, err := link.GetTogether(ctx, paths, bytes)
	if err != nil || atomic {
		return results, err
	}
	var latest int64
	for i, r := range slices.Backward(results) {
		unreadable := r.Err != nil && !errors.Is(r.Err, zkwatch.ErrNoNode) // Then nothing is served from this read.
		if r.Stat.Mzxid < latest && !unreadable {
			now, err := link.Stat(ctx, paths[i])
			if err != nil && !zkwatch.AboutZnode(err) {
				return nil, err
			}
			if !lasted(r.Stat, now, latest) {
				return nil, ErrMoved
			}
		}
		latest = max(latest, r.Stat.Mzxid)
	}
	return results, nil
}

// lasted reports whether two looks at a znode show that it was still unchanged at a transaction.
func lasted(then, now zkwatch.Stat, zxid int64) bool {
	writtenOnce := now.Czxid == then.Czxid && now.Version == then.Version+1
	return now.Same(then) || writtenOnce && now.Mzxid > zxid
}
