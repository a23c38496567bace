package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"pinot-router/internal/history/liststate"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Options configure a Journal. Dir, Router and Logger are required.
type Options struct {
	Dir     string
	Cluster string // a store that another cluster's daemon wrote is refused
	Router  *routing.Router
	// Findings returns the cluster's findings, and false while some may be missing. Wake("") announces a change. It may be nil.
	Findings func() ([]wire.Finding, bool)

	MaxAge   time.Duration // zero keeps events of any age
	MaxBytes int64         // zero is no bound

	// Store is for the list store's clock and file system. The journal sets the other fields.
	Store      liststate.Options
	Logger     *zap.Logger
	Registerer prometheus.Registerer
}

const (
	// heartbeat is how often the ledger says that the daemon is alive, which dates the gap after a crash.
	heartbeat = time.Minute
	// After a pass the journal rests restFactor times as long, which leaves the CPU to routing in a busy cluster.
	restFactor = 3
	maxRest    = 5 * time.Second
	// A failed open or write is tried again after a pause that doubles.
	minRetry, maxRetry = time.Second, 30 * time.Second
)

// Journal records routing changes.
type Journal struct {
	opts    Options
	metrics *metrics
	opened  atomic.Pointer[opened]
	wake    chan struct{}
	flushes chan chan<- error

	mu     sync.Mutex
	marked map[string]struct{} // tables; the empty name stands for all

	// The rest belongs to Run.
	store      *liststate.Store
	fatal      error // why the journal has stopped for good
	failure    error // of the last step
	queue      queue
	trackers   map[string]*tracker
	timeline   timeline
	sawCatalog bool
	retention  retention
}

// opened is the store, or why there is none.
type opened struct {
	store *liststate.Store
	err   error
}

// New returns a Journal. It opens nothing.
func New(opts Options) *Journal {
	if opts.Store.Now == nil {
		opts.Store.Now = time.Now
	}
	j := &Journal{
		opts:     opts,
		metrics:  newMetrics(opts.Registerer),
		wake:     make(chan struct{}, 1),
		flushes:  make(chan chan<- error),
		marked:   map[string]struct{}{},
		trackers: map[string]*tracker{},
	}
	j.timeline.out = &j.queue
	j.opened.Store(&opened{err: errors.New("the store is still being opened and checked")})
	return j
}

// Wake says that a table, or with an empty name the cluster, has changed. It never waits for the journal's work.
// A nil Journal ignores it.
func (j *Journal) Wake(table string) {
	if j == nil {
		return
	}
	j.mark(table)
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

func (j *Journal) mark(table string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.marked[table] = struct{}{}
}

// Flush returns once every earlier Wake is on disk, or with the reason why it is not. Run must be running.
func (j *Journal) Flush(ctx context.Context) error {
	done := make(chan error, 1)
	select {
	case j.flushes <- done:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run keeps the journal until ctx ends, then writes what is left and closes the store. No fault ends it.
func (j *Journal) Run(ctx context.Context) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	var flushed chan<- error
	retry := minRetry
	for ctx.Err() == nil {
		started := time.Now()
		j.step(ctx)
		if flushed != nil {
			flushed <- j.failure
		}
		pause := min(restFactor*time.Since(started), maxRest)
		if j.failure == nil {
			retry = minRetry
		} else {
			pause = retry
			retry = min(2*retry, maxRetry)
		}
		flushed = j.await(ctx, pause, beat.C)
	}
	if j.store == nil {
		return
	}
	j.queue.ledgerChanged = true
	j.step(ctx)
	if err := j.store.Close(); err != nil {
		j.opts.Logger.Error("closing the history failed", zap.Error(err))
	}
}

// await rests, and then waits for something to do. A Flush cuts both short.
func (j *Journal) await(ctx context.Context, pause time.Duration, beat <-chan time.Time) (flushed chan<- error) {
	var wake <-chan struct{}
	rested := time.After(pause)
	for {
		select {
		case <-rested:
			if j.failure != nil {
				return nil
			}
			wake = j.wake
		case <-wake:
			return nil
		case <-beat:
			j.mark("") // settings change with no Wake
			j.queue.ledgerChanged = true
			j.retention.measureDue = true
			return nil
		case flushed = <-j.flushes:
			return flushed
		case <-ctx.Done():
			return nil
		}
	}
}

// step does all that is due, and deals with the outcome.
func (j *Journal) step(ctx context.Context) {
	if j.fatal != nil {
		return
	}
	started := time.Now()
	now := j.opts.Store.Now()
	err := j.work(ctx)
	j.metrics.busy.Add(time.Since(started).Seconds())
	switch {
	case err == nil && j.failure != nil:
		j.opts.Logger.Info("history is being written again")
	case err == nil:
	case j.store == nil && (j.failure == nil || j.fatal != nil):
		j.opts.Logger.Error("running without history; the store is left as it is", zap.Error(err), zap.Bool("retrying", j.fatal == nil))
	case j.failure == nil:
		j.opts.Logger.Error("cannot write history; routing goes on, and the journal will have a gap", zap.Error(err))
	}
	j.failure = err
	if err == nil {
		j.metrics.up.Set(1)
		return
	}
	j.metrics.up.Set(0)
	j.metrics.failures.Inc()
	j.markGap(now)
	j.mark("")
}

func (j *Journal) work(ctx context.Context) (err error) {
	defer func() {
		if p := recover(); p != nil { // a bug here must not end routing
			j.opts.Logger.Error("the journal has stopped", zap.Any("panic", p), zap.Stack("stack"))
			j.fatal = fmt.Errorf("the journal has stopped: %v", p)
			j.opened.Store(&opened{err: j.fatal})
			err = j.fatal
		}
	}()
	if j.store == nil {
		if err := j.open(); err != nil {
			j.opened.Store(&opened{err: err})
			return err
		}
	}
	if len(j.queue.entries) > 0 { // left by a failure; until they are written, no more are made
		if err := j.write(); err != nil {
			return err
		}
	}
	if err := j.pass(); err != nil || ctx.Err() != nil {
		return err
	}
	if err := j.retain(ctx); err != nil && ctx.Err() == nil { // every event is written, so there is no gap
		j.retention = retention{expiredAt: j.opts.Store.Now()} // not again until it is next due
		j.metrics.failures.Inc()
		j.opts.Logger.Warn("cannot trim history", zap.Error(err))
	}
	return nil
}

func (j *Journal) open() error {
	var found ledger
	opts := j.opts.Store
	opts.Logger = j.opts.Logger.Named("history")
	opts.Accept = func(metadata []byte) (err error) {
		found, err = readLedger(metadata, j.opts.Cluster)
		return err
	}
	store, err := liststate.Open(j.opts.Dir, opts)
	if err != nil {
		// A lock's holder may be this daemon's predecessor, and a disk may be given room.
		if !errors.Is(err, liststate.ErrLocked) && !errors.Is(err, liststate.ErrDisk) {
			j.fatal = err
		}
		return err
	}
	for name, entry := range found.Tables {
		last, err := newest(store, eventsOf(name))
		if err != nil {
			return errors.Join(err, store.Close())
		}
		j.tracker(name).resume(entry, max(found.SeenMs, last.Time))
	}
	j.timeline.resume(found)
	j.store = store
	j.queue.ledgerChanged = true
	j.opened.Store(&opened{store: store})
	j.mark("")
	j.opts.Logger.Info("keeping history", zap.String("dir", j.opts.Dir), zap.String("replica", store.Identity()))
	return nil
}

func (j *Journal) tracker(table string) *tracker {
	if j.trackers[table] == nil {
		j.trackers[table] = &tracker{name: table, out: &j.queue, wasAbsent: j.sawCatalog}
	}
	return j.trackers[table]
}

// pass looks at the marked tables, and writes what it finds.
func (j *Journal) pass() error {
	j.mu.Lock()
	marked := j.marked
	j.marked = map[string]struct{}{}
	j.mu.Unlock()

	catalog := j.opts.Router.View().Catalog
	if catalog == nil { // every table is marked once it is loaded
		return j.write()
	}
	if _, all := marked[""]; all || !j.sawCatalog {
		delete(marked, "")
		j.lookAtCluster()
		for _, t := range catalog.Tables() {
			j.tracker(t.Name())
		}
		for name := range j.trackers {
			marked[name] = struct{}{}
		}
		j.sawCatalog = true
	}
	for _, name := range slices.Sorted(maps.Keys(marked)) {
		view := j.opts.Router.View()
		if table := view.Catalog.Table(name); table != nil {
			j.tracker(name).look(view, table.Status())
		} else {
			j.tracker(name).look(view, &routing.TableStatus{Phase: routing.Absent})
			delete(j.trackers, name)
		}
		if len(j.queue.entries) >= queueEntries {
			if err := j.write(); err != nil {
				return err
			}
		}
	}
	return j.write()
}

func (j *Journal) lookAtCluster() {
	j.timeline.lookAtCluster(j.opts.Router.View().Cluster)
	if j.opts.Findings == nil {
		return
	}
	if findings, complete := j.opts.Findings(); complete {
		j.timeline.lookAtFindings(findings)
	}
}

func (j *Journal) write() error {
	return j.queue.write(j.store, j.ledger, func(elements, bytes int) {
		j.metrics.entries.Add(float64(elements))
		j.retention.unmeasured += int64(bytes)
	})
}

// markGap gives each table one marker for a series of failures. It will be written after what waits now, and before
// the merged changes.
func (j *Journal) markGap(since time.Time) {
	if j.store == nil || j.queue.gapMarked {
		return
	}
	j.queue.gapMarked = true
	j.queue.ledgerChanged = true
	j.timeline.add(wire.Event{Kind: wire.EventGap, Cause: wire.GapDisk, SinceMs: since.UnixMilli()})
	for _, t := range j.trackers {
		if t.exists {
			t.add(wire.Event{Kind: wire.EventGap, Cause: wire.GapDisk, SinceMs: since.UnixMilli()})
			t.markUncertain()
		}
	}
}

func (j *Journal) ledger() []byte {
	l := ledger{Format, j.opts.Cluster, j.opts.Store.Now().UnixMilli(), map[string]tableEntry{}, j.timeline.openFindings()}
	for name, t := range j.trackers {
		if t.exists {
			l.Tables[name] = tableEntry{t.outage, t.gap.SinceMs}
		}
	}
	return encode(l)
}
