package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"pinot-router/internal/history/liststate"
	"pinot-router/internal/server/wire"
)

// Format is the version of what the journal keeps in its list store, which versions its own layout.
//
// In format 1 each physical table has two lists in arrival order, with the table's name as their key:
//
//	events    the JSON of an Event without its first group of fields. Its segments and servers are its tags,
//	          each after a letter that says which, so the names are not stored a second time.
//	          An event of a very large change keeps its segments in the JSON instead, and has the tag "u".
//	          One whose segments are not all on the same servers has the further field "holders".
//	          One that shares its names with its neighbours has the field "shared" and the tag "n".
//	outages   the JSON of an Outage, added when it ends
//
// The cluster's timeline is one more list of events, in which an event that is about a table names it.
//
// The store's metadata is the JSON of a ledger. A new kind or field needs no new format: readers pass on the former
// and ignore the latter.
const Format = 1

const (
	eventsNamespace   = "events"
	outagesNamespace  = "outages"
	timelineNamespace = "timeline"

	segmentTag   = "s"
	serverTag    = "v"
	tableTag     = "t" // by itself: the event concerns every segment and server, so no filter leaves it out
	unindexedTag = "u" // by itself: the event's segments are in its value, so a search for one must read it
	sharedTag    = "n" // by itself: likewise, but their names are in the value of its group's first event
)

func eventsOf(table string) liststate.ID { return listOf(table, eventsNamespace) }

func listOf(table, namespace string) liststate.ID {
	if table == Timeline {
		return liststate.ID{Key: "cluster", Namespace: timelineNamespace}
	}
	return liststate.ID{Key: table, Namespace: namespace}
}

// ledger is what one run of the journal leaves for the next.
type ledger struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	// SeenMs is a time at which the daemon was still running.
	SeenMs int64                 `json:"seenMs"`
	Tables map[string]tableEntry `json:"tables"` // those that exist
	// Findings are those that have been raised and have not cleared.
	Findings []openFinding `json:"findings,omitempty"`
}

// tableEntry is what has begun for a table and has not ended.
type tableEntry struct {
	Outage     *wire.Outage `json:"outage,omitempty"`
	GapSinceMs int64        `json:"gapSinceMs,omitempty"`
}

// readLedger reads a store's metadata, which is nil until the first write.
func readLedger(metadata []byte, cluster string) (l ledger, err error) {
	if metadata == nil {
		return l, nil
	}
	// Another format may give the other fields other types, which is an error that leaves this one read.
	err = json.Unmarshal(metadata, &l)
	switch {
	case l.Format > Format:
		return l, fmt.Errorf("%w: its journal has format %d, and this version reads up to %d", liststate.ErrNewerFormat, l.Format, Format)
	case err != nil || l.Format < 1:
		return l, fmt.Errorf("%w: its metadata is not a journal's", liststate.ErrDamaged)
	case l.Cluster != cluster:
		return l, fmt.Errorf("the store holds the history of cluster %q, not of %q", l.Cluster, cluster)
	}
	return l, nil
}

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value) // plain data always encodes
	return text
}

// storedEvent is the value of an element.
type storedEvent struct {
	wire.Event
	// Holders, if set, has for each of Segments the positions in Servers of its own servers.
	Holders [][]int `json:"holders,omitempty"`
	// Shared, if set, stands for Segments.
	Shared *storedPositions `json:"shared,omitempty"`
}

// entry is an element, or a group of them, that is yet to be written. Its segments point into a snapshot's names, so
// a change of a whole table waits in at most 16 bytes for each time that it names a segment.
type entry struct {
	list  liststate.ID
	value []byte // unless it is an event
	event event
}

// entriesOf gives an event the elements that its segments need.
func entriesOf(table string, e event) []entry {
	if e.sharers != nil {
		return sharedEntries(table, e)
	}
	var entries []entry
	for from := 0; from == 0 || from < len(e.Segments); from += wire.MaxEventSegments {
		to := min(from+wire.MaxEventSegments, len(e.Segments))
		part := e
		part.Segments = e.Segments[from:to]
		if e.transitions != nil {
			part.transitions = e.transitions[from:to]
		}
		entries = append(entries, entry{list: eventsOf(table), event: part})
	}
	return entries
}

// items also returns about how many bytes the elements and their index entries take in a batch.
func (e entry) items() (items []liststate.Item, size int) {
	switch {
	case e.value != nil:
		items = []liststate.Item{{Value: e.value}}
	case e.event.sharers != nil:
		items = e.event.groupItems()
	default:
		items = []liststate.Item{e.event.item(e.list == eventsOf(Timeline))}
	}
	keySize := len(e.list.Key) + 40
	for _, item := range items {
		size += keySize + len(item.Value)
		for _, tag := range item.Tags {
			size += 2*len(tag) + keySize
		}
	}
	return items, size
}

func (e event) item(inTimeline bool) liststate.Item {
	stored := storedEvent{Event: e.Event}
	if e.transitions != nil {
		stored.Servers, stored.Holders = holdersOf(e.transitions)
	}
	var tags []string
	if e.unindexed && !slices.ContainsFunc(e.Segments, alteredByJSON) {
		tags = append(tags, unindexedTag)
	} else {
		for _, name := range e.Segments {
			tags = append(tags, segmentTag+name)
		}
		stored.Segments = nil
	}
	for _, name := range stored.Servers {
		tags = append(tags, serverTag+name)
	}
	stored.Servers = nil
	switch e.Kind {
	case wire.EventTableLoaded, wire.EventTableCreated, wire.EventTableDeleted, wire.EventTableUnfollowed, wire.EventStale, wire.EventGap:
		if !inTimeline || e.Kind == wire.EventGap {
			tags = append(tags, tableTag)
		}
	}
	return liststate.Item{Value: encode(stored), Tags: tags}
}

func alteredByJSON(name string) bool { return !utf8.ValidString(name) }

// decode reads an element's value.
func decode[T storedEvent | nameList | wire.Outage](table string, element liststate.Element) (value T, err error) {
	if err := json.Unmarshal(element.Value, &value); err != nil {
		return value, damaged(table, element.Position, err)
	}
	return value, nil
}

func damaged(table string, at liststate.Position, cause error) error {
	return fmt.Errorf("%w: an entry of table %s at %d: %w", liststate.ErrDamaged, table, at.Time, cause)
}

// decodeEvent is the inverse of entriesOf, but for shared names, and adds what follows from the element's place.
func decodeEvent(table string, element liststate.Element) (storedEvent, error) {
	e, err := decode[storedEvent](table, element)
	for _, tag := range element.Tags() {
		if name, ok := strings.CutPrefix(tag, segmentTag); ok {
			e.Segments = append(e.Segments, name)
		} else if name, ok := strings.CutPrefix(tag, serverTag); ok {
			e.Servers = append(e.Servers, name)
		}
	}
	if table != Timeline {
		e.Table = table
	}
	e.TimeMs = element.Time
	e.Summary = describe(e.Event)
	if err == nil && !e.holdersFit() {
		err = damaged(table, element.Position, errors.New("its holders do not fit it"))
	}
	return e, err
}

func (e *storedEvent) holdersFit() bool {
	for _, positions := range e.Holders {
		if slices.ContainsFunc(positions, func(p int) bool { return p < 0 || p >= len(e.Servers) }) {
			return false
		}
	}
	return e.Holders == nil || len(e.Holders) == len(e.Segments)
}

// narrow keeps of an event what concerns a segment and a server, either of which may be empty. It reports whether
// anything does. An event with no segments was found by its tag, and stays as it is.
func (e *storedEvent) narrow(segment, server string) bool {
	if len(e.Segments) == 0 || segment == "" && server == "" {
		return true
	}
	position := slices.Index(e.Servers, server)
	if server != "" && position < 0 {
		return false
	}
	var segments, servers []string
	for i, name := range e.Segments {
		if segment != "" && name != segment || server != "" && e.Holders != nil && !slices.Contains(e.Holders[i], position) {
			continue
		}
		segments = append(segments, name)
		if e.Holders != nil {
			for _, holder := range e.Holders[i] {
				servers = append(servers, e.Servers[holder])
			}
		}
	}
	e.Segments = segments
	if segment != "" {
		e.Segments = slices.Compact(segments) // a replacement may name it on both sides
	}
	if e.Holders != nil {
		slices.Sort(servers)
		e.Servers, e.Holders = slices.Compact(servers), nil
	}
	return len(segments) > 0
}
