package history

import (
	"cmp"
	"slices"
	"strings"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/server/wire"
)

// event is an Event of any number of segments, on its way to be stored.
type event struct {
	wire.Event
	// transitions, if set, has one for each of Segments, which are then not all on the same servers.
	transitions []*inspect.Transition
	// sharers, if set, are the events that this one stands for. Segments is the list of names that they share.
	sharers []sharer
	// unindexed says that a search for a segment has to read the event.
	unindexed bool
}

// timesNamed returns how many names the event's elements have in all.
func (e *event) timesNamed() (n int) {
	if e.sharers == nil {
		return len(e.Segments)
	}
	for _, s := range e.sharers {
		n += len(s.positions)
	}
	return n
}

const (
	// A change is told by server once it would take more than eventsPerServer events for each of the table's servers,
	// and more than fewEvents in all.
	fewEvents, eventsPerServer = 64, 2
	// Indexing a segment costs several times as much as parsing it. So a change's segments are indexed only if they are
	// no more than fewSegments, or no more than one in indexedShare of the table's.
	fewSegments, indexedShare = 10_000, 8
)

var segmentEventOrder = []wire.EventKind{
	wire.EventSegmentsAdded, wire.EventReplicasChanged, wire.EventStandingChanged, wire.EventSegmentsRemoved,
	wire.EventUnavailable, wire.EventAvailable,
}

// segmentEvents tells what happened to the segments, in a number of events that follows the servers. Each is
// stored in as many parts as its segments need.
func segmentEvents(old, next inspect.Moment) []event {
	transitions := inspect.Diff(old, next)
	source := sourceOf(old.Snapshot, next.Snapshot)
	limit := fewEvents
	if len(transitions) > fewEvents/2 { // each gives two events at most
		servers := len(next.Holders())
		if old.Snapshot != nil {
			servers = max(servers, len(old.Holders()))
		}
		limit = max(limit, eventsPerServer*servers)
	}
	events, fits := eventsAlike(transitions, source, limit)
	if !fits {
		events = eventsByServer(transitions, source)
	}
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(slices.Index(segmentEventOrder, a.Kind)-slices.Index(segmentEventOrder, b.Kind), strings.Compare(a.Segments[0], b.Segments[0]))
	})
	named := 0
	for i := range events {
		named += events[i].timesNamed()
	}
	for i := range events {
		events[i].unindexed = named > max(fewSegments, next.Snapshot.Records().Ideal().Len()/indexedShare)
	}
	return events
}

// eventsAlike groups the segments that changed alike, unless that takes more than limit events. A stopped server is
// one event, however many ways its segments are placed.
func eventsAlike(transitions []inspect.Transition, source *wire.Source, limit int) (events []event, fits bool) {
	indexOf := map[string]int{} // in events, by an event's JSON without its segments
	for _, t := range transitions {
		for _, e := range transitionEvents(t.From, t.To, source) {
			key := string(encode(e))
			i, seen := indexOf[key]
			if !seen {
				i = len(events)
				indexOf[key] = i
				events = append(events, event{Event: e})
			}
			events[i].Segments = append(events[i].Segments, t.Segments...)
		}
		if len(events) > limit {
			return nil, false
		}
	}
	for i := range events {
		slices.Sort(events[i].Segments)
	}
	return events, true
}

func transitionEvents(from, to inspect.SegmentState, source *wire.Source) (events []wire.Event) {
	var holders []string
	for was, is := range assignment.Pairs(from.Ideal, to.Ideal) {
		holders = append(holders, cmp.Or(was, is).Replica().Instance)
	}
	if !to.Exists() {
		return []wire.Event{{Kind: wire.EventSegmentsRemoved, Servers: holders, Source: source}}
	}
	e := wire.Event{Kind: wire.EventReplicasChanged, Source: source}
	for _, keys := range appendReplicaKeys(nil, from, to) {
		if r, changed := keys.change(); changed {
			e.Replicas = append(e.Replicas, r)
			e.Servers = append(e.Servers, r.Server)
		}
	}
	switch {
	case !from.Exists():
		e.Kind = wire.EventSegmentsAdded
		e.To = to.Standing.String()
	case from.Standing != to.Standing:
		if e.Replicas == nil {
			e = wire.Event{Kind: wire.EventStandingChanged, Servers: holders}
		}
		e.From, e.To = from.Standing.String(), to.Standing.String()
	}
	if e.Replicas != nil || e.To != "" {
		events = append(events, e)
	}
	if h, changed := availabilityChange(from, to); changed {
		e := h.event()
		e.Servers = holders
		events = append(events, e)
	}
	return events
}

// heading is what an event says of a segment as a whole.
type heading struct {
	kind            wire.EventKind
	from, to, cause string
}

func (h heading) event() wire.Event {
	return wire.Event{Kind: h.kind, From: h.from, To: h.to, Cause: h.cause}
}

func availabilityChange(from, to inspect.SegmentState) (h heading, changed bool) {
	switch {
	case from.Unavailable == to.Unavailable:
		return heading{}, false
	case to.Unavailable != routing.None:
		return heading{kind: wire.EventUnavailable, cause: to.Unavailable.String()}, true
	case to.Standing == routing.Old:
		return heading{kind: wire.EventAvailable, cause: from.Unavailable.String()}, true
	}
	return heading{kind: wire.EventAvailable, cause: from.Unavailable.String(), to: to.Standing.String()}, true
}

// sourceOf returns the later write of the assignments that were rewritten, or nil.
func sourceOf(old, next *routing.Snapshot) (source *wire.Source) {
	for kind, znode := range [...]string{assignment.Ideal: "idealState", assignment.External: "externalView"} {
		stat := next.Records().Record(assignment.Kind(kind)).Stat()
		rewritten := old == nil || old.Records().Record(assignment.Kind(kind)).Stat() != stat
		if rewritten && stat != (assignment.Stat{}) && (source == nil || stat.Mzxid > source.Zxid) {
			source = &wire.Source{Znode: znode, Version: stat.Version, Zxid: stat.Mzxid, MtimeMs: stat.Mtime}
		}
	}
	return source
}
