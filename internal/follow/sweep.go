package follow

import (
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/zkwatch"
)

// fewSegments is the size below which reading a table's records is cheaper than asking which have changed.
const fewSegments = 16

// sweep is a check of all segment records, after a reconnection or as an audit. It is spread over rounds. It goes round
// the ids from where the last one stopped, so that every record is reached even if links die faster than it can finish.
type sweep struct {
	next, limit assignment.ID
	left        int
	restarted   bool  // and not begun yet
	begunAt     int64 // the link's zxid when it began; zero once it has ended
}

// restart makes the sweep cover every id below the limit. Those above come later, and are read as new.
func (s *sweep) restart(limit int) {
	s.limit = assignment.ID(limit)
	s.left = limit
	s.restarted = true
}

// advance returns the next batch of ids that are in use.
func (s *sweep) advance(inUse func(assignment.ID) bool) (ids []assignment.ID) {
	for ; s.left > 0 && len(ids) < segmentBatch; s.left-- {
		if s.next >= s.limit {
			s.next = 0
		}
		if inUse(s.next) {
			ids = append(ids, s.next)
		}
		s.next++
	}
	return ids
}

// beginSweep prepares a sweep that was restarted.
func (w *worker) beginSweep() error {
	if !w.sweep.restarted {
		return nil
	}
	if w.sweep.limit < fewSegments {
		w.known = known{}
	}
	err := w.known.verify(w.writer.Holds, func(a anchor) (bool, error) {
		stat, err := w.session.Stat(w.session.ctx, w.segmentsDir()+w.writer.Store().Current().Name(a.id))
		if zkwatch.AboutZnode(err) {
			return false, nil
		}
		return anchorOf(a.id, stat) == a, err
	})
	if err != nil {
		return err
	}
	w.sweep.restarted = false
	w.sweep.begunAt = w.session.Info().Zxid
	return nil
}

// sweepBatch checks the sweep's next records, and reads those that may have changed.
func (w *worker) sweepBatch() error {
	advanced := w.sweep
	ids := advanced.advance(w.writer.Holds)
	suspects, err := w.suspects(ids)
	if err != nil {
		return err
	}
	if err := w.readRecords(suspects, false); err != nil {
		return err
	}
	w.f.metrics.segmentChecks.Add(float64(len(ids)))
	w.sweep = advanced
	if w.sweep.left == 0 && w.sweep.begunAt != 0 {
		w.known.swept(w.sweep.begunAt)
		w.sweep.begunAt = 0
	}
	return nil
}

// suspects picks the records that may differ from what is held.
func (w *worker) suspects(ids []assignment.ID) ([]assignment.ID, error) {
	if w.known.asOf == 0 || len(ids) == 0 {
		return ids, nil
	}
	paths := appendPaths(make([]string, 0, len(ids)), w.segmentsDir(), w.writer.Store().Current(), ids)
	changed, err := w.session.Changed(w.session.ctx, paths, w.known.asOf)
	if err != nil {
		return nil, err
	}
	var suspects []assignment.ID
	for i, id := range ids {
		if _, isChanged := slices.BinarySearch(changed, i); isChanged || w.known.doubtful[id] {
			suspects = append(suspects, id)
		}
	}
	return suspects, nil
}
