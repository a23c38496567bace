package synth

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"pinot-router/internal/zkwatch"
)

// The reference table, in its tidy shape.
const (
	ReferenceTable      = "events_REALTIME"
	ReferenceSegments   = 380_000
	ReferencePartitions = 128
	ReferenceServers    = 48
	ReferenceReplicas   = 3
	// ReferenceKey is the memberId that the queries ask for. Murmur puts it in
	// ReferenceKeyPartition.
	ReferenceKey          = 12402
	ReferenceKeyPartition = 127
)

const (
	hour = int64(time.Hour / time.Millisecond)
	// A segment covers span, and starts stagger after the one before it, which is in
	// the partition before. So an hour meets (span+hour)/stagger = 187 sealed segments,
	// and with the 128 that are consuming, 315.
	span    = 3 * hour
	stagger = 77_000

	nameTime = "20060102T1504Z"
)

// ReferenceOptions sizes a [Reference]. The zero value gives the benchmarks' table.
type ReferenceOptions struct {
	Shape    Shape
	Segments int    // the shape's own number if not positive
	Cluster  string // DefaultClusterName if empty
	// Now, if set, dates the newest segment and every later commit. Otherwise the
	// table ends on 30 September 2025 and every run gives the same bytes.
	Now func() time.Time
}

// Reference is the realtime table that benchmarks use: 128 partitions, a distinct
// three-hour range per segment, the last segment of each partition consuming, and the
// time and partition pruners on. Its [Shape] says where the segments are.
//
// Segments are numbered in order of creation, and segment i belongs to partition
// i%128. Everything about one is computed from its number, so a Reference holds no
// more than its compressed assignment. A method that returns a [Change] has already moved on to the state
// after it: apply every change, in order.
type Reference struct {
	opts        ReferenceOptions
	origin      int64 // when segment 0 starts
	first, next int   // the table holds segments [first, next)
	partitions  [ReferencePartitions]streamPartition
	servers     []string // their instance ids
	pieces      pieceCache
	down        []string
	// The exceptions to the regular times, by segment.
	created map[int]int64
	times   map[int][2]int64
}

type streamPartition struct {
	moves    int // how often its segments were moved
	metadata string
}

// NewReference describes the table. It generates nothing yet.
func NewReference(opts ReferenceOptions) *Reference {
	if opts.Segments <= 0 {
		opts.Segments = opts.Shape.Segments()
	}
	end := time.Date(2025, time.September, 30, 14, 12, 0, 0, time.UTC)
	if opts.Now != nil {
		// Sealed segments reach past their successor's start; none may end in the future.
		end = opts.Now().Add(-time.Duration(span-stagger*ReferencePartitions) * time.Millisecond)
	}
	r := &Reference{
		opts:    opts,
		origin:  end.UnixMilli() - int64(opts.Segments-1)*stagger,
		next:    opts.Segments,
		created: map[int]int64{},
		times:   map[int][2]int64{},
	}
	for p := range r.partitions {
		r.partitions[p].metadata = partitionMetadata(referencePartitioning().Holding(p))
	}
	for i := range opts.Shape.Servers() {
		r.servers = append(r.servers, ReferenceServer(i).Name)
	}
	return r
}

func referencePartitioning() Partitioning {
	return Partitioning{Column: "memberId", Count: ReferencePartitions}
}

// ReferenceServer is server i of a [Reference].
func ReferenceServer(i int) Instance {
	return Server(fmt.Sprintf("pinot-server-%d.pinot-server-headless.pinot.svc.cluster.local", i))
}

// Config is the table's config.
func (r *Reference) Config() TableConfig {
	return TableConfig{
		Name:        ReferenceTable,
		Replication: r.opts.Shape.Replicas(),
		TimeColumn:  "ts",
		Pruners:     []string{"time", "partition"},
		Partitions:  []Partitioning{referencePartitioning()},
	}
}

// Schema is the table's schema.
func (r *Reference) Schema() Schema {
	return Schema{
		Dimensions: []Column{{"id", "INT"}, {"city", "STRING"}, {"memberId", "LONG"}, {"userName", "STRING"}},
		Metrics:    []Column{{"amount", "INT"}},
		Times:      []TimeColumn{{Name: "ts"}},
	}
}

// Cluster is the cluster around the table: the servers and one broker, with no table.
func (r *Reference) Cluster() Cluster {
	c := Cluster{Name: r.opts.Cluster}
	for i := range r.servers {
		server := ReferenceServer(i)
		server.Dead = r.isDown(server.Name)
		server.ShuttingDown = server.Dead
		c.Instances = append(c.Instances, server)
	}
	c.Instances = append(c.Instances, Broker("pinot-broker-0.pinot-broker-headless.pinot.svc.cluster.local"))
	return c
}

// Write writes the cluster and the table as they are now.
func (r *Reference) Write(w zkwatch.Writer) error {
	c := r.Cluster()
	if err := Put(w, c); err != nil {
		return err
	}
	if err := r.WriteTable(w, nil); err != nil {
		return err
	}
	c.Tables = []Table{{Config: r.Config()}}
	return Put(w, c.BrokerResource())
}

// WriteTable writes the table alone. It calls progress, unless that is nil, with
// the number of segment records written: now and then, and after the last.
func (r *Reference) WriteTable(w zkwatch.Writer, progress func(written int)) error {
	if err := Put(w, r.Schema().Record(ReferenceTable), r.Config()); err != nil {
		return err
	}
	err := w.SetAll(func(yield func(string, []byte) bool) {
		written := 0
		for path, data := range r.SegmentRecords() {
			if !yield(path, data) {
				return
			}
			written++
			if progress != nil && (written%10_000 == 0 || written == r.Len()) {
				progress(written)
			}
		}
	})
	if err != nil {
		return fmt.Errorf("write the segments of %s: %w", ReferenceTable, err)
	}
	return r.assignment().Apply(w)
}

// SegmentRecords yields the path and bytes of every segment's record, oldest first.
// The caller may keep the bytes.
func (r *Reference) SegmentRecords() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for i := r.first; i < r.next; i++ {
			if write := r.segmentWrite(i); !yield(write.Path, write.Data) {
				return
			}
		}
	}
}

// Len is the number of segments.
func (r *Reference) Len() int { return r.next - r.first }

// Segment is the nth oldest segment, for n below Len.
func (r *Reference) Segment(n int) Segment {
	i := r.first + n
	s := r.segment(i)
	s.Partitions = referencePartitioning().Holding(i % ReferencePartitions)
	return s
}

// Table is the whole table as a value, which costs far more memory than the Reference.
func (r *Reference) Table() Table {
	schema := r.Schema()
	t := Table{Config: r.Config(), Schema: &schema, Down: slices.Clone(r.down)}
	for n := range r.Len() {
		t.Segments = append(t.Segments, r.Segment(n))
	}
	return t
}

// segment lacks Partitions, whose text each partition keeps ready.
func (r *Reference) segment(i int) Segment {
	s := Segment{Name: string(r.appendName(nil, i)), Created: r.createdAt(i), Status: "IN_PROGRESS"}
	s.Ideal = inState(r.stateOf(i), r.appendHolders(nil, i))
	if !r.isConsuming(i) {
		s.Status = "DONE"
		s.Start, s.End = r.timesOf(i)
	}
	return s
}

// appendHolders appends the servers that the ideal state gives segment i.
func (r *Reference) appendHolders(names []string, i int) []string {
	for _, server := range r.opts.Shape.appendServers(make([]int, 0, 32), i, r.partitions[i%ReferencePartitions].moves) {
		names = append(names, r.servers[server])
	}
	return names
}

func (r *Reference) stateOf(i int) string {
	if r.isConsuming(i) {
		return "CONSUMING"
	}
	return "ONLINE"
}

func (r *Reference) isConsuming(i int) bool { return i >= r.next-ReferencePartitions }

func (r *Reference) createdAt(i int) int64 { return cmp.Or(r.created[i], r.origin+int64(i)*stagger) }

func (r *Reference) timesOf(i int) (start, end int64) {
	if times, ok := r.times[i]; ok {
		return times[0], times[1]
	}
	start = r.createdAt(i)
	return start, start + span - 1
}

func (r *Reference) appendName(b []byte, i int) []byte {
	b = append(b, "events__"...)
	b = strconv.AppendInt(b, int64(i%ReferencePartitions), 10)
	b = append(b, "__"...)
	b = strconv.AppendInt(b, int64(i/ReferencePartitions), 10)
	b = append(b, "__"...)
	if !r.opts.Shape.isTidy() {
		early, high, low := unevenName(i)
		b = time.UnixMilli(r.createdAt(i)-early).UTC().AppendFormat(b, nameTime)
		return appendUUID(append(b, '_'), high, low)
	}
	at, exact := r.created[i]
	if !exact {
		// A partition that is flushed by the clock always commits at the same minute of
		// the hour. Names that did not would make the znodes a third larger.
		at = r.createdAt(i)
		at += int64(i%ReferencePartitions%60)*hour/60 - at%hour
	}
	return time.UnixMilli(at).UTC().AppendFormat(b, nameTime)
}

// Query is one of the benchmarks' queries.
type Query struct {
	Name     string
	SQL      string
	Segments int // how many segments survive pruning
}

// Queries returns, for the table as it is now, the queries named narrow (one key and
// one hour), hour, key and all. The hour lies in the middle of the sealed segments.
func (r *Reference) Queries() []Query { return r.queries(0) }

const countAll = "SELECT COUNT(*) FROM events"

// queries does not count the oldest segments, if some are hidden.
func (r *Reference) queries(hidden int) []Query {
	from := r.createdAt(r.first+max(r.Len()-ReferencePartitions, 0)/2) + hour
	to := from + hour - 1
	byKey, byHour := fmt.Sprintf("memberId = %d", ReferenceKey), fmt.Sprintf("ts BETWEEN %d AND %d", from, to)
	narrow := Query{Name: "narrow", SQL: countAll + " WHERE " + byKey + " AND " + byHour}
	oneHour := Query{Name: "hour", SQL: countAll + " WHERE " + byHour}
	oneKey := Query{Name: "key", SQL: countAll + " WHERE " + byKey}
	for i := r.first + hidden; i < r.next; i++ {
		start, end := r.timesOf(i)
		inHour := r.isConsuming(i) || start <= to && end >= from
		if inHour {
			oneHour.Segments++
		}
		if i%ReferencePartitions == ReferenceKeyPartition {
			oneKey.Segments++
			if inHour {
				narrow.Segments++
			}
		}
	}
	return []Query{narrow, oneHour, oneKey, {Name: "all", SQL: countAll, Segments: r.Len() - hidden}}
}
