package history

import (
	"bytes"
	"cmp"
	"context"

	"pinot-router/internal/history/liststate"
	"pinot-router/internal/server/wire"
)

// explainAbsence tells a page's reader when a lack of events proves nothing: before the journal began, and for a name
// that nobody knows.
func (j *Journal) explainAbsence(ctx context.Context, r *reading, page *wire.EventPage) (err error) {
	if r.Segment != "" && !r.SegmentExists {
		page.UnknownSegment, err = r.lacksSegment(ctx)
		if err != nil {
			return err
		}
	}
	if r.Server != "" && !r.ServerExists {
		page.UnknownServer, err = r.lacksTag(serverTag + r.Server)
		if err != nil {
			return err
		}
	}
	tables := r.Tables
	if len(tables) > 0 && tables[0] == Timeline { // It has no first event of its own.
		tables, err = j.Tables()
		if err != nil {
			return err
		}
	}
	var first storedEvent
	for _, table := range tables {
		element, err := r.store.List(eventsOf(table), liststate.ListOptions{TTL: j.opts.MaxAge}).First(liststate.Range{})
		if err != nil {
			return err
		}
		if element.Value == nil || first.TimeMs != 0 && first.TimeMs <= element.Time {
			continue
		}
		first, err = decodeEvent(table, element)
		if err != nil {
			return err
		}
	}
	if first.Kind == wire.EventTableLoaded || first.Kind == wire.EventTableCreated {
		page.BeginsMs = first.TimeMs
	}
	return nil
}

// lacksSegment also reads the events that are too large to have a tag for each segment.
func (r *reading) lacksSegment(ctx context.Context) (bool, error) {
	if lacks, err := r.lacksTag(segmentTag + r.Segment); !lacks {
		return false, err
	}
	quoted := encode(r.Segment)
	for _, list := range r.lists {
		for _, tag := range []string{unindexedTag, sharedTag} {
			for element, err := range list.ByTag(tag, liststate.Range{}) {
				if err := cmp.Or(err, ctx.Err()); err != nil {
					return false, err
				}
				if bytes.Contains(element.Value, quoted) {
					return false, nil
				}
			}
		}
	}
	return true, nil
}

func (r *reading) lacksTag(tag string) (bool, error) {
	for _, list := range r.lists {
		for _, err := range list.ByTag(tag, liststate.Range{}) {
			return false, err
		}
	}
	return true, nil
}
