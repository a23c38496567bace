package follow

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"go.uber.org/zap"

	"pinot-router/internal/routing"
)

// worker is the one writer of a table. Other goroutines touch only its first group of fields.
type worker struct {
	table     *routing.Table
	inbox     *inbox
	rewritten chan struct{} // the ideal state or the external view was written
	stop      context.CancelFunc

	f *Follower
	*reading
	due       work            // taken from the inbox and not served yet
	link      uint64          // the session of the last round
	checked   uint64          // the latest session over which everything has been read
	linkLost  <-chan struct{} // that session's end; nil once it is noted
	doubted   time.Time       // when it ended
	lastRound time.Time
	coherent  bool // the writer's inputs belong together, so it may publish
}

func newWorker(ctx context.Context, f *Follower, table string) (*worker, context.Context) {
	w := &worker{table: routing.NewTable(table, routing.Untried), rewritten: make(chan struct{}, 1), f: f}
	w.inbox, w.reading = newInbox(f.opts.Now, w.table.SetBehind), newReading(table)
	w.inbox.mark(everything, "")
	ctx, w.stop = context.WithCancel(ctx)
	return w, ctx
}

func (w *worker) run(ctx context.Context) {
	defer w.inbox.finish(math.MaxUint64)
	audit := jittered(w.f.opts.AuditInterval)
	var retry <-chan time.Time
	for {
		var expiry <-chan time.Time
		var foldWanted <-chan struct{}
		if w.coherent {
			foldWanted = w.writer.FoldWanted()
			if at, ok := w.writer.NextExpiry(w.f.router.Settings().NewSegmentExpiry); ok {
				expiry = time.After(at.Sub(w.f.opts.Now()))
			}
		}
		if retry == nil && w.refused() {
			retry = time.After(retryInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-w.inbox.wake:
			w.step(ctx)
		case <-w.linkLost:
			w.doubt()
		case <-audit:
			audit, w.auditDue = jittered(w.f.opts.AuditInterval), true
			signal(w.inbox.wake)
		case <-retry:
			retry = nil
			w.inbox.mark(allSmall, "")
		case <-expiry:
			w.publish(w.snapshot())
		case <-foldWanted:
			if started := time.Now(); w.writer.Fold() {
				w.f.metrics.folds.Observe(time.Since(started).Seconds())
				w.publish(w.snapshot())
			}
		}
	}
}

// step runs one round, once the table's last one is long enough ago and a slot is free.
func (w *worker) step(ctx context.Context) {
	if pause := w.f.opts.MinRoundInterval - time.Since(w.lastRound); pause > 0 {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
	select {
	case w.f.slots <- struct{}{}:
		defer func() { <-w.f.slots }()
	case <-ctx.Done():
		return
	}
	// With no live link the marks stay where they are. The overseer wakes every worker when there is one.
	s := w.f.session.Load()
	if s == nil || s.Err() != nil {
		return
	}
	w.lastRound = time.Now()
	w.due.absorb(w.inbox.take())
	if w.link != s.number {
		w.link, w.due.inputs = s.number, everything
		w.doubt()
	}
	w.f.metrics.rounds.Inc()
	switch err := w.round(s); {
	case errors.Is(err, errLineageMoved):
		w.due = work{inputs: lineage, since: w.due.since, ticket: w.due.ticket}
		signal(w.inbox.wake)
	case errors.Is(err, errViewOvertaken):
		signal(w.inbox.wake)
	case err != nil:
		w.f.opts.Logger.Debug("a round lost its link", zap.String("table", w.table.Name()), zap.Error(err))
		s.abandon(err) // in case it is not dead yet
	default:
		w.conclude(s)
	}
}

// doubt notes that the session over which the table was checked has ended. Later links that die before the table is
// checked again do not make it any younger.
func (w *worker) doubt() {
	if w.linkLost != nil {
		w.linkLost, w.doubted = nil, w.f.opts.Now()
		w.publish(*w.table.Status())
	}
}

// conclude publishes the outcome of a complete round.
func (w *worker) conclude(s *session) {
	before := w.table.Status()
	status := routing.TableStatus{Phase: before.Phase, Snapshot: before.Snapshot, Err: w.fault(s.inGrace(w.f.opts.Now()))}
	if status.Err != nil {
		status.ErrSince = cmp.Or(before.ErrSince, w.doubted, w.f.opts.Now())
	}
	if w.sweep.left > 0 {
		signal(w.inbox.wake)
	} else if w.exists() || status.Err == nil { // one that waits to be restored has not had its segments checked
		w.checked, w.linkLost, w.doubted = s.number, s.Done(), time.Time{}
	}
	switch {
	case status.Err != nil:
		if status.Snapshot == nil {
			status.Phase = routing.Unreadable
		}
	case !w.exists():
		status, w.reading = routing.TableStatus{Phase: routing.Absent}, newReading(w.table.Name())
	case w.unpublished:
		status = w.snapshot()
		if before.Snapshot != nil && !w.due.since.IsZero() {
			w.f.metrics.changeToServed.Observe(w.f.opts.Now().Sub(w.due.since).Seconds())
		}
	}
	w.coherent = status.Err == nil && status.Snapshot != nil
	w.logTransition(before, &status)
	w.publish(status)
	w.inbox.served()
	if w.checked == s.number || w.sweep.left == 0 {
		w.inbox.finish(w.due.ticket)
	}
	w.due = work{}
}

// snapshot publishes the writer, whose inputs must belong together.
func (w *worker) snapshot() routing.TableStatus {
	w.accept()
	return routing.TableStatus{
		Phase:    routing.Serving,
		Snapshot: w.writer.Publish(w.f.opts.Now(), w.f.router.Settings().NewSegmentExpiry),
	}
}

func (w *worker) publish(status routing.TableStatus) {
	status.Link, status.DoubtedSince = w.checked, w.doubted
	if before := w.table.Status(); *before != status {
		w.table.SetStatus(status)
		w.f.opts.Published(w.table.Name())
	}
}

func (w *worker) logTransition(before, after *routing.TableStatus) {
	log, table := w.f.opts.Logger, zap.String("table", w.table.Name())
	switch {
	case after.Err != nil && (before.Err == nil || before.Err.Error() != after.Err.Error()):
		w.f.metrics.freezes.Inc()
		log.Error("a table is frozen at its last good state, if it had one", table, zap.Error(after.Err))
	case after.Err != nil:
	case after.Snapshot == nil && before.Snapshot != nil:
		log.Info("a table was deleted", table)
	case after.Snapshot != nil && before.Snapshot == nil:
		log.Debug("a table is loaded", table, zap.Int("segments", after.Snapshot.Routed()))
	case before.Err != nil:
		log.Info("a table is readable again", table)
	}
}
