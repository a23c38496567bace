package follow

import (
	"context"
	"maps"
	"math/rand/v2"
	"sync"
	"time"
)

// inputs is a set of a table's records.
type inputs uint8

const (
	idealState inputs = 1 << iota
	externalView
	lineage
	tableConfig
	schema
	instancePartitions
	// everything also stands for all of the segment records, and for the overseer all of the cluster-wide ones.
	everything inputs = 0xff
)

// work is what is to be read again.
type work struct {
	inputs inputs
	names  map[string]struct{} // segments for a worker, paths for the overseer
	since  time.Time           // the oldest mark; zero if there is none
	ticket uint64              // the newest mark
}

func (w *work) has(name string) bool {
	_, ok := w.names[name]
	return ok
}

// absorb adds later work.
func (w *work) absorb(later work) {
	w.inputs |= later.inputs
	if w.names == nil {
		w.names = later.names
	} else {
		maps.Copy(w.names, later.names)
	}
	if w.since.IsZero() {
		w.since = later.since
	}
	w.ticket = later.ticket
}

// inbox collects marks for one reader, which takes them all at once and only then reads. Its size is bounded by the
// number of distinct paths, and no two reads of a path can be applied out of order.
type inbox struct {
	wake   chan struct{}
	now    func() time.Time
	behind func(since time.Time) // told when the oldest unserved mark changes

	mu       sync.Mutex
	marked   work
	busy     bool          // marks have been taken and are not served yet
	finished uint64        // the newest ticket that is wholly served
	progress chan struct{} // closed when finished moves; nil if nobody waits
}

func newInbox(now func() time.Time, behind func(time.Time)) *inbox {
	return &inbox{wake: make(chan struct{}, 1), now: now, behind: behind}
}

func (b *inbox) mark(what inputs, name string) {
	b.mu.Lock()
	b.marked.inputs |= what
	if name != "" {
		if b.marked.names == nil {
			b.marked.names = map[string]struct{}{}
		}
		b.marked.names[name] = struct{}{}
	}
	if b.marked.since.IsZero() {
		if b.marked.since = b.now(); !b.busy {
			b.behind(b.marked.since)
		}
	}
	b.marked.ticket++
	b.mu.Unlock()
	signal(b.wake)
}

func (b *inbox) take() work {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.marked
	b.marked = work{ticket: taken.ticket}
	b.busy = b.busy || !taken.since.IsZero()
	return taken
}

// announced reports whether a mark has come since the last take. An event precedes the reply that shows its change,
// so a change that was read and is in neither the taken work nor here has lost its event.
func (b *inbox) announced(what inputs, name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.marked.inputs&what != 0 || b.marked.has(name)
}

// served says that what was taken has been applied.
func (b *inbox) served() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.busy = false
	b.behind(b.marked.since)
}

// finish releases those who wait for marks up to the ticket.
func (b *inbox) finish(ticket uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finished = ticket
	if b.progress != nil {
		close(b.progress)
		b.progress = nil
	}
}

// await returns once every mark made so far is finished.
func (b *inbox) await(ctx context.Context) error {
	b.mu.Lock()
	for ticket := b.marked.ticket; b.finished < ticket; {
		if b.progress == nil {
			b.progress = make(chan struct{})
		}
		progress := b.progress
		b.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
		b.mu.Lock()
	}
	b.mu.Unlock()
	return nil
}

// signal fills a one-slot channel, unless it is full.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// jittered fires after about the interval, or never if that is zero. The spread keeps many tables and many daemons apart.
func jittered(interval time.Duration) <-chan time.Time {
	if interval <= 0 {
		return nil
	}
	return time.After(interval/2 + rand.N(interval))
}
