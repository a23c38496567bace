package assignment

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// drainAt is how many segments are queued between drains: enough that what a drain leaves behind is a small share,
// and few enough to stay in the processor's cache.
const drainAt = 4 * maxChunk

// Draft is a finished record that is not yet part of a Table.
type Draft struct {
	store  *Store
	base   *Table // whose ids the chunks use
	kind   Kind
	record *Record
	fresh  []int // the indexes of the chunks that are not the previous version's
}

// Len returns the number of segments.
func (d *Draft) Len() int { return d.record.length }

// Checksum returns what Record.Checksum will.
func (d *Draft) Checksum() uint64 { return d.record.checksum }

// Builder makes the next version of one record, from segments in any order. Name order is the fast path: there a run
// that equals the previous version costs a comparison of bytes, and keeps its chunk.
//
// Segments are queued and compared a chunk at a time, because in an old table the ids are scattered over the name
// pages, and one by one each would wait for a cache miss.
type Builder struct {
	store      *Store
	base       *Table
	kind       Kind
	own, other cursor // in the two records of base, not past the next segment
	queue      queue
	unsorted   bool // a name came out of order, so the rest stays queued for Finish to sort
	chunks     []*chunk
	fresh      []int
}

// Builder starts the next version of a record.
func (s *Store) Builder(kind Kind) *Builder {
	b := &Builder{store: s, base: s.current, kind: kind}
	b.Reset()
	return b
}

// Reset forgets the segments added so far.
func (b *Builder) Reset() {
	*b = Builder{
		store: b.store, base: b.base, kind: b.kind,
		own: b.base.cursor(b.kind), other: b.base.cursor(b.kind.other()),
	}
}

// Replicas returns the table's one copy of a map. Of several entries for an instance, the last counts.
// It may overwrite list, and does not keep it.
func (b *Builder) Replicas(list []Replica) *Replicas {
	if !strictlySorted(list) {
		slices.Reverse(list)
		slices.SortStableFunc(list, func(x, y Replica) int { return Compare(x.Instance, y.Instance) })
		list = slices.CompactFunc(list, func(x, y Replica) bool { return x.Instance == y.Instance })
	}
	return b.store.maps.intern(list)
}

func strictlySorted(list []Replica) bool {
	for i := 1; i < len(list); i++ {
		if Compare(list[i-1].Instance, list[i].Instance) >= 0 {
			return false
		}
	}
	return true
}

// Add adds a segment, or replaces an earlier one of that name. It does not keep name.
// The map must come from this Store and must not be nil.
func (b *Builder) Add(name []byte, replicas *Replicas) {
	b.queue.text = append(b.queue.text, name...)
	b.added(replicas)
}

// AddString is Add for a string.
func (b *Builder) AddString(name string, replicas *Replicas) {
	b.queue.text = append(b.queue.text, name...)
	b.added(replicas)
}

func (b *Builder) added(replicas *Replicas) {
	b.queue.entries = append(b.queue.entries, queued{len(b.queue.text), replicas})
	if len(b.queue.entries) >= drainAt && !b.unsorted {
		b.drain(maxChunk)
	}
}

// Finish returns the record. The Builder must not be used afterwards.
func (b *Builder) Finish(stat Stat, simple map[string]string) *Draft {
	b.drain(0)
	if b.unsorted {
		b.sort()
		b.drain(0)
	}
	r := &Record{chunks: b.chunks, stat: stat, simple: b.base.records[b.kind].simple}
	if !maps.Equal(r.simple, simple) {
		r.simple = maps.Clone(simple)
	}
	for _, c := range r.chunks {
		r.length += len(c.ids)
		r.checksum += c.sum
	}
	for key, value := range simple {
		r.checksum += pairHash(xxhash.Sum64String(key), xxhash.Sum64String(value))
	}
	return &Draft{store: b.store, base: b.base, kind: b.kind, record: r, fresh: b.fresh}
}

// drain turns queued segments into chunks until no more than leave are left. While more may come, leave is a whole
// chunk, so that no chunk ends for want of input.
func (b *Builder) drain(leave int) {
	from := 0
	for len(b.queue.entries)-from > leave && !b.unsorted {
		if !b.follows(b.queue.name(from)) {
			b.unsorted = true
			break
		}
		c := b.keep(from)
		if c == nil {
			if c = b.cut(from); c == nil {
				b.unsorted = true
				break
			}
			b.fresh = append(b.fresh, len(b.chunks))
		}
		if b.chunks == nil {
			n := len(b.base.records[b.kind].chunks)
			b.chunks = make([]*chunk, 0, n+n/64+1)
		}
		b.chunks = append(b.chunks, c)
		from += len(c.ids)
	}
	b.queue.drop(from)
}

// follows reports whether name comes after everything that is in chunks.
func (b *Builder) follows(name string) bool {
	if len(b.chunks) == 0 {
		return true
	}
	last := b.chunks[len(b.chunks)-1]
	return Compare(last.name(b.base.names, len(last.ids)-1), name) < 0
}

// keep returns the previous version's chunk if the queue repeats it, starting at from.
func (b *Builder) keep(from int) *chunk {
	if !b.own.seek(b.queue.name(from)) || b.own.i != 0 {
		return nil
	}
	c, entries := b.own.chunks[0], b.queue.entries[from:]
	if len(entries) < len(c.ids) || len(entries) > len(c.ids) && !c.closed {
		return nil
	}
	// The first loop makes no calls, so the processor can fetch many scattered names at once.
	var expected [maxChunk]string
	names, text, start := b.base.names, b.queue.text, b.queue.start(from)
	for i, id := range c.ids {
		e, name := entries[i], names.at(id)
		if e.replicas != c.replicas(i) || e.end-start != len(name) ||
			name != "" && (name[0] != text[start] || name[len(name)-1] != text[e.end-1]) {
			return nil
		}
		expected[i], start = name, e.end
	}
	start = b.queue.start(from)
	for _, name := range expected[:len(c.ids)] {
		if string(text[start:start+len(name)]) != name {
			return nil
		}
		start += len(name)
	}
	b.own.nextChunk()
	return c
}

// cut makes a new chunk from the queue, starting at from. It returns nil if the names are out of order.
func (b *Builder) cut(from int) *chunk {
	var (
		c        chunk
		ids      [maxChunk]ID
		which    [maxChunk]uint8
		unnamed  [maxChunk]string
		palette  = make([]*Replicas, 0, maxChunk)
		previous string
		n        int
	)
	for ; !c.closed && from+n < len(b.queue.entries); n++ {
		name, replicas := b.queue.name(from+n), b.queue.entries[from+n].replicas
		if n > 0 && Compare(previous, name) >= 0 {
			return nil
		}
		previous = name
		switch {
		case b.own.seek(name):
			ids[n] = b.own.id()
			b.own.next()
		case b.other.seek(name):
			ids[n] = b.other.id()
			b.other.next()
		default:
			ids[n], unnamed[n] = noID, name
		}
		at := slices.Index(palette, replicas)
		if at < 0 {
			at, palette = len(palette), append(palette, replicas)
		}
		which[n] = uint8(at)
		hash := xxhash.Sum64String(name)
		c.sum += pairHash(hash, replicas.hash)
		c.closed = hash%cutOdds == 0 || n+1 == maxChunk
	}
	c.ids, c.palette, c.unnamed = exact(ids[:n]), exact(palette), pack(unnamed[:n])
	if len(palette) > 1 {
		c.which = exact(which[:n])
	}
	return &c
}

// exact copies a slice in a way that lets the original stay on the stack.
func exact[T any](s []T) []T {
	out := make([]T, len(s))
	copy(out, s)
	return out
}

// sort starts over, merging the chunks so far with the sorted queue, whose entries came later and so win.
func (b *Builder) sort() {
	early, late := cursor{names: b.base.names, chunks: b.chunks}, b.queue
	b.Reset()
	for _, i := range late.sorted() {
		name := late.name(i)
		for ; !early.done() && Compare(early.name(), name) <= 0; early.next() {
			if early.name() != name {
				b.AddString(early.name(), early.replicas())
			}
		}
		b.AddString(name, late.entries[i].replicas)
	}
	b.addRest(early)
}

func (b *Builder) addRest(c cursor) {
	for ; !c.done(); c.next() {
		b.AddString(c.name(), c.replicas())
	}
}
