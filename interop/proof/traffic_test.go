//go:build interop

package proof

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const concurrentQueries = 16

// tally is what became of one broker's queries.
type tally struct {
	right   int
	failed  []string // the answer said that it is not whole
	wrong   []string // it lost or doubled rows, and said nothing
	known   int      // wrong on a stock broker, by a fault that docs/differences.md lists
	slowest time.Duration
}

func (t tally) queries() int { return t.right + len(t.failed) + len(t.wrong) + t.known }

func (t tally) String() string {
	return fmt.Sprintf("%d queries: %d right, %d failed, %d wrong by a known fault, %d wrong otherwise; the slowest took %v",
		t.queries(), t.right, len(t.failed), t.known, len(t.wrong), t.slowest.Round(time.Millisecond))
}

func (t *tally) add(other tally) {
	t.right += other.right
	t.failed = append(t.failed, other.failed...)
	t.wrong = append(t.wrong, other.wrong...)
	t.known += other.known
	t.slowest = max(t.slowest, other.slowest)
}

// run puts a query to a broker, and has the oracle judge the answer.
func (t *tally) run(b *broker, q query) answer {
	if b.stock && q.table.isLogical() {
		b.logicalTurn.Lock()
		defer b.logicalTurn.Unlock()
	}
	settled := q.table.oracle.begin()
	start := time.Now()
	a, err := b.ask(q.String())
	t.slowest = max(t.slowest, time.Since(start))
	describe := func(err error) string { return fmt.Sprintf("%s %s: %v", start.UTC().Format("15:04:05.000"), q, err) }
	if err != nil {
		t.failed = append(t.failed, describe(err))
		return a
	}
	switch err := q.table.oracle.check(settled, q.matches, a.ids()); {
	case err == nil:
		t.right++
	case b.stock && q.stockMayLoseRows():
		t.known++
	default:
		t.wrong = append(t.wrong, describe(err))
	}
	return a
}

// report fails the test if a plug-in broker was wrong in silence. A stock broker's races are only logged.
func (c *cluster) report(t *testing.T, b *broker, result tally) {
	t.Helper()
	t.Logf("%s: %v", b.name, result)
	if b.stock {
		for _, text := range slices.Concat(first(result.wrong), first(result.failed)) {
			t.Logf("%s: %.400s", b.name, text)
		}
		return
	}
	c.total.add(result)
	assert.Empty(t, first(result.wrong), "%s lost or doubled rows in silence", b.name)
}

// traffic is seeded queries that run beside a test.
type traffic struct {
	brokers []*broker
	tables  []*table
	safe    bool // it has no query on which Pinot's own pruner may lose rows
}

func (load traffic) next(random *rand.Rand) query {
	for {
		if q := randomQuery(random, load.tables); !load.safe || !q.stockMayLoseRows() {
			return q
		}
	}
}

// everyTable returns traffic on every table, to the two brokers and any others.
func (c *cluster) everyTable(others ...*broker) traffic {
	return traffic{brokers: append([]*broker{c.stock, c.plugin}, others...), tables: c.tables}
}

// observe runs a change while each broker gets the same queries. They go on for a little while after it.
func (c *cluster) observe(t *testing.T, load traffic, change func()) map[*broker]tally {
	t.Helper()
	const queriesAfter = 10
	stream := c.random.Uint64()
	done := make(chan struct{})
	results := make([]tally, len(load.brokers))
	var running sync.WaitGroup
	for i, b := range load.brokers {
		running.Go(func() {
			random := rand.New(rand.NewPCG(*seed, stream))
			for after := 0; after < queriesAfter; {
				start := time.Now()
				results[i].run(b, load.next(random))
				// The pause leaves CPU for the change, on a slow machine too.
				pause := min(time.Duration(sized(3, 1))*time.Since(start), time.Second)
				select {
				case <-done:
					after++
				case <-time.After(pause):
				}
			}
		})
	}
	func() {
		defer running.Wait()
		defer close(done)
		change()
	}()
	byBroker := map[*broker]tally{}
	for i, b := range load.brokers {
		c.report(t, b, results[i])
		byBroker[b] = results[i]
	}
	return byBroker
}

// during is observe for a change that must fail no query, except on the stock broker.
func (c *cluster) during(t *testing.T, load traffic, change func()) {
	t.Helper()
	for b, result := range c.observe(t, load, change) {
		if b != c.stock {
			assert.Empty(t, first(result.failed), "%s failed queries", b.name)
		}
	}
}

// compare puts queries to a cluster at rest. Both brokers must be right, and must read each row from the same segment.
// They must also prune alike, unless the query may meet one of Pinot's faults.
func (c *cluster) compare(t *testing.T, b *broker, queries int) {
	t.Helper()
	type outcome struct {
		q            query
		want, got    answer
		stock, other tally
	}
	outcomes := make([]outcome, queries)
	var asking errgroup.Group
	asking.SetLimit(concurrentQueries)
	for i := range outcomes {
		o := &outcomes[i]
		o.q = randomQuery(c.random, c.tables)
		asking.Go(func() error {
			o.want = o.stock.run(c.stock, o.q)
			o.got = o.other.run(b, o.q)
			return nil
		})
	}
	require.NoError(t, asking.Wait())

	var stock, other tally
	pruned := 0
	for _, o := range outcomes {
		q, want, got := o.q, o.want, o.got
		require.Empty(t, slices.Concat(o.stock.failed, o.stock.wrong), "the stock broker")
		require.Empty(t, slices.Concat(o.other.failed, o.other.wrong), b.name)
		stock.add(o.stock)
		other.add(o.other)
		if q.stockMayLoseRows() {
			continue
		}
		if readAlike(q, want, got) != nil {
			// The stock broker learns a committed segment's times from a message, which may still be on its way.
			eventually(t, func() error { return readAlike(q, stock.run(c.stock, q), other.run(b, q)) })
		}
		if got.NumSegmentsPrunedByBroker > 0 {
			pruned++
		}
	}
	c.report(t, c.stock, stock)
	c.report(t, b, other)
	require.Positive(t, pruned, "no query pruned a segment")
}

// readAlike returns an error if two answers differ in the segments that they read or pruned.
func readAlike(q query, want, got answer) error {
	switch {
	case !maps.Equal(want.segmentsByID(), got.segmentsByID()):
		return fmt.Errorf("%s read its rows from %v, not %v", q, got.segmentsByID(), want.segmentsByID())
	case want.NumSegmentsPrunedByBroker != got.NumSegmentsPrunedByBroker:
		return fmt.Errorf("%s pruned %d segments, not %d", q, got.NumSegmentsPrunedByBroker, want.NumSegmentsPrunedByBroker)
	case want.NumSegmentsQueried != got.NumSegmentsQueried && !q.table.oracle.upsert: // There a server adds its newest.
		return fmt.Errorf("%s read %d segments, not %d", q, got.NumSegmentsQueried, want.NumSegmentsQueried)
	}
	return nil
}

func (a answer) segmentsByID() map[int]string {
	segments := map[int]string{}
	for _, r := range a.ResultTable.Rows {
		segments[r.id] = r.segment
	}
	return segments
}
