package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"pinot-router/internal/history/liststate"
	"pinot-router/internal/server/wire"
)

// Why a read can be refused. Any other error is the store's.
var (
	ErrBadCursor    = errors.New("the cursor is not one that a history page gave")
	ErrOtherReplica = errors.New("the cursor is from another replica's journal")
)

// maxPageSegments ends a page early, which keeps it to a few megabytes.
const maxPageSegments = 50_000

// maxPageSkipped ends a page early too, when that many events were not of the kinds asked for.
const maxPageSkipped = 50_000

// Query selects from the history of some physical tables, or the Timeline. Outages ignores Segment, Server, Kinds and Oldest.
type Query struct {
	Tables           []string // Timeline, if it is among them, comes first
	SinceMs, UntilMs int64    // [since, until); zero is unbounded
	Segment, Server  string
	// SegmentExists and ServerExists say that the cluster has these now, so they are known even if they have no event.
	SegmentExists, ServerExists bool
	Kinds                       []string // of events or of findings; none keeps all
	Oldest                      bool     // oldest first
	Cursor                      string
	Limit                       int // must be positive
}

// Tables lists the physical tables that have a history, deleted ones included.
func (j *Journal) Tables() ([]string, error) {
	o := j.opened.Load()
	if o.err != nil {
		return nil, o.err
	}
	lists, err := o.store.Lists()
	var tables []string
	for _, list := range lists {
		if list.ID.Namespace == eventsNamespace {
			tables = append(tables, list.ID.Key)
		}
	}
	return tables, err
}

// reading is one read of a page.
type reading struct {
	Query
	wire.Paging
	store *liststate.Store
	lists []*liststate.List // one for each of Tables
	span  liststate.Range
	names nameCache
}

func (j *Journal) begin(q Query, namespace string) (*reading, error) {
	o := j.opened.Load()
	if o.err != nil {
		return nil, o.err
	}
	r := &reading{Query: q, Paging: wire.Paging{Replica: o.store.Identity()}, store: o.store}
	after, err := r.parseCursor()
	if err != nil {
		return nil, err
	}
	r.Next = r.cursor(after)
	r.span = liststate.Range{Backward: !q.Oldest, After: after}
	if q.SinceMs != 0 {
		r.span.From = &q.SinceMs
	}
	keys := map[string]bool{}
	for _, table := range q.Tables {
		id := listOf(table, namespace)
		keys[id.Key] = true
		r.lists = append(r.lists, o.store.List(id, liststate.ListOptions{TTL: j.opts.MaxAge}))
	}
	if j.opts.MaxAge > 0 {
		r.RetainedSinceMs = j.opts.Store.Now().Add(-j.opts.MaxAge).UnixMilli()
	}
	infos, err := o.store.Lists()
	for _, info := range infos {
		if keys[info.ID.Key] {
			r.RetainedSinceMs = max(r.RetainedSinceMs, info.Floor)
		}
	}
	return r, err
}

func (r *reading) cursor(p liststate.Position) string { return r.Replica + "." + p.Cursor() }

func (r *reading) parseCursor() (liststate.Position, error) {
	if r.Cursor == "" {
		return liststate.Position{}, nil
	}
	replica, rest, _ := strings.Cut(r.Cursor, ".")
	position, err := liststate.ParseCursor(rest)
	switch {
	case err != nil:
		return position, ErrBadCursor
	case replica != r.Replica:
		return position, fmt.Errorf("%w, %.40q, and this one is %q; ask that replica, or start again from a time", ErrOtherReplica, replica, r.Replica)
	}
	return position, nil
}

// source is the elements of one table's list, or of one of its tags.
type source struct {
	table    string
	elements liststate.Elements
}

// merge calls each with the elements of all sources in the read's order, until that returns false.
//
// Each source sees its own point in time. So it stops at the newest element that any list had beforehand: all up to
// that one are visible to every source, and a cursor can never pass an element that a slower source would have shown.
func (r *reading) merge(ctx context.Context, sources []source, each func(table string, e liststate.Element) (bool, error)) error {
	fence := liststate.Position{Time: math.MinInt64}
	for _, list := range r.lists {
		last, err := list.First(liststate.Range{Backward: true})
		if err != nil {
			return err
		}
		if last.Value != nil && last.Compare(fence) > 0 {
			fence = last.Position
		}
	}
	// heads holds the next element of each source that has one.
	type head struct {
		liststate.Element
		table string
		next  func() (liststate.Element, error, bool)
	}
	var heads []head
	advance := func(h head) error {
		element, err, ok := h.next()
		if ok && err == nil {
			heads = append(heads, head{element, h.table, h.next})
		}
		return cmp.Or(err, ctx.Err())
	}
	for _, s := range sources {
		next, stop := iter.Pull2(s.elements)
		defer stop()
		if err := advance(head{table: s.table, next: next}); err != nil {
			return err
		}
	}
	for len(heads) > 0 {
		slices.SortFunc(heads, func(a, b head) int { return a.Compare(b.Position) })
		i := len(heads) - 1
		if r.Oldest {
			i = 0
		}
		h := heads[i]
		heads = slices.Delete(heads, i, i+1)
		if h.Compare(fence) <= 0 {
			if more, err := each(h.table, h.Element); !more || err != nil {
				return err
			}
		}
		if err := advance(h); err != nil {
			return err
		}
	}
	return nil
}

// keeps reports whether an event of a table's list is of the kinds asked for, and is not in the timeline as well.
func (q *Query) keeps(table string, e *wire.Event) bool {
	if table != Timeline && InTimeline(e.Kind) && q.Tables[0] == Timeline {
		return false
	}
	return len(q.Kinds) == 0 || slices.Contains(q.Kinds, string(e.Kind)) || e.Finding != nil && slices.Contains(q.Kinds, string(e.Finding.Kind))
}

// Events returns a page of events. With a Segment, an event names only that segment.
func (j *Journal) Events(ctx context.Context, q Query) (wire.EventPage, error) {
	r, err := j.begin(q, eventsNamespace)
	if err != nil {
		return wire.EventPage{}, err
	}
	if q.UntilMs != 0 {
		r.span.To = &q.UntilMs
	}
	var tag string
	if q.Segment != "" {
		tag = segmentTag + q.Segment
	} else if q.Server != "" {
		tag = serverTag + q.Server
	}
	var sources []source
	for i, list := range r.lists {
		table := q.Tables[i]
		if tag == "" {
			sources = append(sources, source{table, list.Get(r.span)})
		} else {
			sources = append(sources, source{table, list.ByTag(tag, r.span)}, source{table, list.ByTag(tableTag, r.span)})
		}
		if q.Segment != "" {
			sources = append(sources, source{table, list.ByTag(unindexedTag, r.span)}, source{table, list.ByTag(sharedTag, r.span)})
		}
	}
	events := []wire.Event{}
	segments, skipped := 0, 0
	err = r.merge(ctx, sources, func(table string, element liststate.Element) (bool, error) {
		e, wanted, err := r.match(table, element)
		if !wanted || !q.keeps(table, &e) {
			skipped++
			r.Next = r.cursor(element.Position)
			r.More = skipped == maxPageSkipped
			return !r.More, err
		}
		if len(events) == q.Limit || segments >= maxPageSegments {
			r.More = true
			return false, err
		}
		e.Cursor = r.cursor(element.Position)
		r.Next = e.Cursor
		events = append(events, e)
		segments += len(e.Segments)
		return true, err
	})
	page := wire.EventPage{Events: events, Paging: r.Paging}
	if err != nil || q.Cursor != "" {
		return page, err
	}
	return page, j.explainAbsence(ctx, r, &page)
}

// match decodes an event and narrows it to the query's segment and server, unless it concerns neither.
func (r *reading) match(table string, element liststate.Element) (e wire.Event, wanted bool, err error) {
	// Most unindexed events do not name the segment, which shows without decoding them.
	if r.Segment != "" && !bytes.Contains(element.Value, encode(r.Segment)) && slices.Contains(element.Tags(), unindexedTag) {
		return e, false, nil
	}
	stored, err := decodeEvent(table, element)
	if err == nil && stored.Shared != nil {
		stored.Segments, err = r.names.segmentsOf(r.store, table, element.Position, stored.Shared)
	}
	if errors.Is(err, errEvicted) {
		return e, false, nil
	}
	if err != nil || !stored.narrow(r.Segment, r.Server) {
		return e, false, err
	}
	return stored.Event, true, nil
}

// Outages returns a page of the outages that overlap the query's times, those that ended last first. The first page
// begins with those that still last, which do not count towards the limit.
func (j *Journal) Outages(ctx context.Context, q Query) (wire.OutagePage, error) {
	q.Oldest = false
	r, err := j.begin(q, outagesNamespace)
	if err != nil {
		return wire.OutagePage{}, err
	}
	overlaps := func(o wire.Outage) bool {
		return (q.UntilMs == 0 || o.StartMs < q.UntilMs) && (o.EndMs == 0 || o.EndMs >= q.SinceMs)
	}
	// These are read first, so that one which ends meanwhile is seen twice rather than never.
	lasting := []wire.Outage{}
	if q.Cursor == "" {
		metadata, err := r.store.Metadata()
		if err != nil {
			return wire.OutagePage{}, err
		}
		l, err := readLedger(metadata, j.opts.Cluster)
		if err != nil {
			return wire.OutagePage{}, err
		}
		for _, table := range q.Tables {
			if o := l.Tables[table].Outage; o != nil && overlaps(*o) {
				lasting = append(lasting, *o)
			}
		}
	}
	var sources []source
	for i, list := range r.lists {
		sources = append(sources, source{q.Tables[i], list.Get(r.span)})
	}
	var ended []wire.Outage
	err = r.merge(ctx, sources, func(table string, element liststate.Element) (bool, error) {
		o, err := decode[wire.Outage](table, element)
		if err != nil || !overlaps(o) {
			return true, err
		}
		if len(ended) == q.Limit {
			r.More = true
			return false, nil
		}
		ended = append(ended, o)
		r.Next = r.cursor(element.Position)
		// Only after an outage of no length can another begin in the same millisecond.
		lasting = slices.DeleteFunc(lasting, func(l wire.Outage) bool { return l.Table == table && l.StartMs == o.StartMs && o.EndMs > o.StartMs })
		return true, nil
	})
	return wire.OutagePage{Outages: append(lasting, ended...), Paging: r.Paging}, err
}
