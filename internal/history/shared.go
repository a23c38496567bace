package history

import (
	"encoding/binary"
	"errors"
	"slices"

	"pinot-router/internal/history/liststate"
	"pinot-router/internal/server/wire"
)

// A rebalance of a table that is placed at random names each segment once for every server that it leaves or joins.
// Such events are written in groups that share one list of names, and each holds only positions in that list.
// A group is part of one batch, so its elements have one time and consecutive numbers, and are evicted together.
const (
	// maxSharedNames bounds the bytes of a group's names. A reader of any of its events decodes them all.
	maxSharedNames = 4 << 20
	// maxGroupBytes bounds the rest of a group, which has to fit a batch.
	maxGroupBytes = 8 << 20
)

// sharer is an event whose segments are positions in a list of names.
type sharer struct {
	wire.Event
	positions []int32 // ascending
}

// storedPositions is the stored form of a sharer's positions.
type storedPositions struct {
	Back uint64 `json:"back,omitempty"` // how many elements before this one the names are
	Gaps []byte `json:"gaps"`           // for each segment, as a uvarint, how many names to skip before it
}

// nameList is what the first element of a group holds besides its event.
type nameList struct {
	Names []string `json:"names,omitempty"`
}

// sharedEntries returns the entries of an event that has sharers.
func sharedEntries(table string, e event) (entries []entry) {
	for from := 0; from < len(e.Segments); {
		to := from + namesThatFit(e.Segments[from:])
		names := e.Segments[from:to]
		sharers := takeRange(e.sharers, from, to)
		if e.unindexed && !slices.ContainsFunc(names, alteredByJSON) {
			entries = append(entries, groups(table, names, sharers)...)
		} else {
			for _, s := range sharers {
				own := event{Event: s.Event, unindexed: e.unindexed}
				for _, position := range s.positions {
					own.Segments = append(own.Segments, names[position])
				}
				entries = append(entries, entry{list: eventsOf(table), event: own})
			}
		}
		from = to
	}
	return entries
}

// namesThatFit returns how many of the first names one group takes: at least one.
func namesThatFit(names []string) int {
	size := 0
	for i, name := range names {
		if size >= maxSharedNames {
			return i
		}
		size += len(name)
	}
	return len(names)
}

// takeRange removes the positions [from, to) from the sharers, which have no earlier ones. It returns them counted from
// the range's start, in parts of no more segments than an event may have.
func takeRange(sharers []sharer, from, to int) (parts []sharer) {
	for i := range sharers {
		s := &sharers[i]
		n, _ := slices.BinarySearch(s.positions, int32(to))
		within := s.positions[:n]
		s.positions = s.positions[n:]
		for j := range within {
			within[j] -= int32(from)
		}
		for positions := range slices.Chunk(within, wire.MaxEventSegments) {
			parts = append(parts, sharer{s.Event, positions})
		}
	}
	return parts
}

// groups returns an entry for each group. It takes more than one only if there are very many sharers.
func groups(table string, names []string, sharers []sharer) (entries []entry) {
	const fixedBytes = 500 // of an element's JSON and keys, about
	first, size := 0, 0
	for i, s := range sharers {
		r := s.Replicas[0]
		size += fixedBytes + len(table) + 3*len(r.Server) + len(r.IdealFrom+r.IdealTo+r.ExternalFrom+r.ExternalTo) + 2*len(s.positions)
		if size >= maxGroupBytes || i == len(sharers)-1 {
			group := event{Event: wire.Event{Segments: names}, sharers: sharers[first : i+1]}
			entries = append(entries, entry{list: eventsOf(table), event: group})
			first, size = i+1, 0
		}
	}
	return entries
}

// groupItems returns the elements of a group.
func (e event) groupItems() []liststate.Item {
	items := make([]liststate.Item, len(e.sharers))
	for i, s := range e.sharers {
		var value struct {
			storedEvent
			nameList
		}
		value.Event = s.Event
		value.Servers = nil
		value.Shared = &storedPositions{Back: uint64(i), Gaps: gapsOf(s.positions)}
		if i == 0 {
			value.Names = e.Segments
		}
		items[i] = liststate.Item{Value: encode(value), Tags: []string{sharedTag, serverTag + s.Servers[0]}}
	}
	return items
}

func gapsOf(positions []int32) []byte {
	gaps := make([]byte, 0, 2*len(positions))
	next := int32(0)
	for _, position := range positions {
		gaps = binary.AppendUvarint(gaps, uint64(position-next))
		next = position + 1
	}
	return gaps
}

// pick returns the names that gaps stand for, unless they do not fit the list.
func pick(names []string, gaps []byte) (picked []string, fit bool) {
	picked = make([]string, 0, len(gaps))
	for len(gaps) > 0 {
		skipped, n := binary.Uvarint(gaps)
		if n <= 0 || skipped >= uint64(len(names)) {
			return nil, false
		}
		picked = append(picked, names[skipped])
		names = names[skipped+1:]
		gaps = gaps[n:]
	}
	return picked, true
}

// errEvicted says that an event was evicted while it was being read.
var errEvicted = errors.New("the event is gone")

// nameCache holds the names of the group that a read is in.
type nameCache struct {
	position liststate.Position
	nameList
}

// segmentsOf returns the segments of the event at a position, which shares its names.
func (c *nameCache) segmentsOf(store *liststate.Store, table string, at liststate.Position, shared *storedPositions) ([]string, error) {
	first := liststate.Position{Time: at.Time, Seq: at.Seq - shared.Back}
	if first != c.position {
		before := liststate.Position{Time: first.Time, Seq: first.Seq - 1}
		element, err := store.List(eventsOf(table), liststate.ListOptions{}).First(liststate.Range{After: before})
		if err != nil {
			return nil, err
		}
		if element.Value == nil || element.Time != at.Time {
			return nil, errEvicted
		}
		c.nameList, err = decode[nameList](table, element)
		if err != nil {
			return nil, err
		}
		c.position = element.Position
	}
	segments, fit := pick(c.Names, shared.Gaps)
	if !fit {
		return nil, damaged(table, at, errors.New("it lacks the names of its segments"))
	}
	return segments, nil
}
