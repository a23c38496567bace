package inspect

import (
	"context"
	"maps"
	"math"
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Layout counts a table's routed segments on a grid of at most so many rows and buckets, over the given times or else
// all. Touched may be nil. It takes two steps for each segment.
func Layout(
	ctx context.Context, s *routing.Snapshot, servers *routing.Servers, touched Touched, times *Range, rows, buckets int,
) (wire.Layout, error) {
	ids := slices.DeleteFunc(s.AppendAll(nil), func(id assignment.ID) bool { return !isRouted(s, id) })
	allTimes, allPartitions := extent(ctx, s, ids)
	if err := ctx.Err(); err != nil { // the grid would lack rows
		return wire.Layout{}, err
	}
	if times == nil {
		times = allTimes
	}
	g := newGrid(times, buckets, allPartitions, rows)
	g.NumSegments = len(ids)

	rule := s.Eligibility(servers)
	unavailable := make([]bool, s.ClassLimit())
	g.NumUnavailable = s.Census(servers).TotalUnavailable
	if g.NumUnavailable > 0 {
		for c := range until(ctx, s.Classes()) {
			unavailable[c.ID] = rule.Unavailable(c) != routing.None
		}
	}
	var partitions []int32
	for id := range until(ctx, slices.Values(ids)) {
		if touched.has(id) {
			g.NumTouched++
		}
		facts, _ := s.Index().Facts(id)
		first, last := g.Buckets, g.Buckets // the column for segments with no times
		if facts.Times == cluster.TimesKnown {
			if !times.overlaps(facts.Start, facts.End) {
				continue
			}
			first, last = g.bucket(max(facts.Start, times.From)), g.bucket(min(facts.End, times.To))
		}
		partitions = partitionsOrNone(partitions, s, id, &facts)
		var marked *wire.LayoutRow
		for _, p := range partitions {
			row := g.rowOf(p)
			if row == marked {
				continue
			}
			marked = row
			g.mark(&row.Segments, first, last)
			if touched.has(id) {
				g.mark(&row.Touched, first, last)
			}
			if unavailable[s.ClassOf(id)] {
				g.mark(&row.Unavailable, first, last)
			}
		}
	}
	g.sum()
	return ifComplete(ctx, g.Layout)
}

// extent returns the times that some segments cover, or nil, and their partitions in order.
func extent(ctx context.Context, s *routing.Snapshot, ids []assignment.ID) (*Range, []int32) {
	times := &Range{math.MaxInt64, math.MinInt64}
	seen := map[int32]bool{}
	var partitions []int32
	last := int32(math.MinInt32) // neighbours mostly share a partition, which saves a map write
	for id := range until(ctx, slices.Values(ids)) {
		facts, _ := s.Index().Facts(id)
		if facts.Times == cluster.TimesKnown {
			times.From = min(times.From, facts.Start)
			times.To = max(times.To, facts.End)
		}
		partitions = partitionsOrNone(partitions, s, id, &facts)
		for _, p := range partitions {
			if p != last {
				seen[p] = true
				last = p
			}
		}
	}
	if times.From > times.To {
		times = nil
	}
	return times, slices.Sorted(maps.Keys(seen))
}

// grid is a layout in the making. Until sum is called, its lists hold the steps from one count to the next.
type grid struct {
	wire.Layout
	rows map[int32]int // by partition
	last int           // the row that was looked up last
}

// newGrid shares the partitions out among at most so many rows, and gives noPartition one more of its own.
func newGrid(times *Range, buckets int, partitions []int32, rows int) *grid {
	g := &grid{rows: map[int32]int{}}
	g.Rows = []wire.LayoutRow{}
	if times != nil {
		span := uint64(times.To - times.From) // which may not fit an int64
		width := min(span/uint64(buckets)+1, math.MaxInt64)
		g.FromMs = times.From
		g.BucketMs = int64(width)
		g.Buckets = int(span/width + 1)
	}
	if len(partitions) > 0 && partitions[0] == noPartition {
		g.addRow(partitions[:1])
		partitions = partitions[1:]
	}
	perRow := max((len(partitions)+rows-1)/rows, 1)
	for row := range slices.Chunk(partitions, perRow) {
		g.addRow(row)
	}
	return g
}

func (g *grid) addRow(partitions []int32) {
	for _, p := range partitions {
		g.rows[p] = len(g.Rows)
	}
	g.Rows = append(g.Rows, wire.LayoutRow{
		FirstPartition: partitions[0],
		LastPartition:  partitions[len(partitions)-1],
		Segments:       make([]int32, g.Buckets+1),
	})
}

// rowOf tries the last row first, since neighbours mostly share one.
func (g *grid) rowOf(partition int32) *wire.LayoutRow {
	if row := &g.Rows[g.last]; partition < row.FirstPartition || partition > row.LastPartition {
		g.last = g.rows[partition]
	}
	return &g.Rows[g.last]
}

func (g *grid) bucket(ms int64) int { return int(uint64(ms-g.FromMs) / uint64(g.BucketMs)) }

// mark notes where a segment starts and ends.
func (g *grid) mark(steps *[]int32, first, last int) {
	if *steps == nil {
		*steps = make([]int32, g.Buckets+1)
	}
	(*steps)[first]++
	if last < g.Buckets {
		(*steps)[last+1]--
	}
}

// sum turns the steps into counts.
func (g *grid) sum() {
	for _, row := range g.Rows {
		for _, steps := range [][]int32{row.Segments, row.Touched, row.Unavailable} {
			for i := 1; i < len(steps); i++ {
				steps[i] += steps[i-1]
			}
		}
	}
}
