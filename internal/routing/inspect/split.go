package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Placements counts the routed segments of an upsert or dedup table by partition, and by where they lie. Such a table
// is only right if one server answers for all of a partition, since no server knows which rows another has replaced.
type Placements struct {
	counts map[int32]map[placement]int
	// unnamed has the partitions of the segments whose names hold none.
	unnamed map[string]int32
}

// placement is a SegmentState by its content, so that it means the same in any snapshot.
type placement struct {
	ideal, external string
	standing        routing.Standing
}

func placementOf(state SegmentState) placement {
	return placement{state.Ideal.String(), state.External.String(), state.Standing}
}

// StateOf returns what the segments of a class have in common, apart from their availability.
func StateOf(c routing.Class) SegmentState {
	return SegmentState{Ideal: c.Ideal(), External: c.External(), Standing: c.Standing()}
}

// NewPlacements takes a step for each segment.
func NewPlacements(s *routing.Snapshot) *Placements { return newPlacements(context.Background(), s) }

func newPlacements(ctx context.Context, s *routing.Snapshot) *Placements {
	p := &Placements{counts: map[int32]map[placement]int{}, unnamed: map[string]int32{}}
	ofClass := map[routing.ClassID]placement{}
	for c := range until(ctx, s.RoutedClasses()) {
		ofClass[c.ID] = placementOf(StateOf(c))
	}
	for id := range until(ctx, idealIDs(s)) {
		if at, routed := ofClass[s.ClassOf(id)]; routed {
			p.add(s, s.Records().Name(id), at)
		}
	}
	return p
}

// Apply takes in one of the transitions that led to a snapshot.
func (p *Placements) Apply(next *routing.Snapshot, t Transition) {
	from, to := placementOf(t.From), placementOf(t.To)
	for _, name := range t.Segments {
		if from.standing.Routed() {
			p.remove(name, from)
		}
		if to.standing.Routed() {
			p.add(next, name, to)
		}
	}
}

func (p *Placements) add(s *routing.Snapshot, name string, at placement) {
	named, ok := cluster.ParseStreamName(name)
	partition := named.Partition
	if !ok {
		partition, ok = recordedPartition(s, name)
		if !ok {
			return
		}
		p.unnamed[strings.Clone(name)] = partition
	}
	if p.counts[partition] == nil {
		p.counts[partition] = map[placement]int{}
	}
	p.counts[partition][at]++
}

func (p *Placements) remove(name string, at placement) {
	named, ok := cluster.ParseStreamName(name)
	partition := named.Partition
	if !ok {
		partition, ok = p.unnamed[name]
		if !ok {
			return
		}
		delete(p.unnamed, name)
	}
	p.counts[partition][at]--
	if p.counts[partition][at] == 0 {
		delete(p.counts[partition], at)
	}
}

// recordedPartition is the one partition that a segment's record gives it, by which Pinot's servers then go.
func recordedPartition(s *routing.Snapshot, name string) (int32, bool) {
	id, _ := s.Records().Lookup(name)
	recorded := s.Index().Partitions(id)
	if recorded == nil || len(recorded.Columns) != 1 || len(recorded.Columns[0].IDs) != 1 {
		return 0, false
	}
	return recorded.Columns[0].IDs[0], true
}

// Split is the partitions that one query can read from two servers.
type Split struct {
	Partitions []int32 // ascending
	Example    string  // how that comes about for the first of them
}

// Split judges the snapshot that the placements are those of, for requests that rotate in the given way. It takes a
// step for each class.
func (p *Placements) Split(s *routing.Snapshot, servers *routing.Servers, rotation routing.Rotation) Split {
	return p.split(context.Background(), s, servers, rotation)
}

func (p *Placements) split(ctx context.Context, s *routing.Snapshot, servers *routing.Servers, rotation routing.Rotation) Split {
	rule := s.Eligibility(servers)
	choices := map[placement][]string{}
	for c := range until(ctx, s.RoutedClasses()) {
		choices[placementOf(StateOf(c))] = choicesOf(rule, c, rotation)
	}
	var split Split
	for _, partition := range slices.Sorted(maps.Keys(p.counts)) {
		if ctx.Err() != nil {
			break
		}
		why := whySplit(p.counts[partition], choices, rotation)
		if why == "" {
			continue
		}
		if split.Partitions == nil {
			split.Example = fmt.Sprintf("partition %d %s", partition, why)
		}
		split.Partitions = append(split.Partitions, partition)
	}
	return split
}

// choicesOf lists the servers that some request picks for a class.
func choicesOf(rule routing.Eligibility, c routing.Class, rotation routing.Rotation) []string {
	var servers []string
	for r := range c.Replicas() {
		if rule.IsCandidate(c, r) {
			servers = append(servers, r.Instance())
		}
	}
	if rotation.Fixed && rotation.Period == 1 && len(servers) > 0 {
		return []string{servers[int(rotation.Start)%len(servers)]}
	}
	return servers
}

// whySplit is empty if every request gives all of a partition's segments to one server. That needs the same choices for
// each of them, and a selector that picks alike among those.
func whySplit(counts map[placement]int, choices map[placement][]string, rotation routing.Rotation) string {
	var lists [][]string
	segments := 0
	for at, n := range counts {
		if len(choices[at]) > 0 {
			lists = append(lists, choices[at])
			segments += n
		}
	}
	slices.SortFunc(lists, func(a, b []string) int { return slices.CompareFunc(a, b, assignment.Compare) })
	lists = slices.CompactFunc(lists, slices.Equal)
	switch {
	case len(lists) > 1:
		return fmt.Sprintf("has segments on {%s} and others on {%s}", strings.Join(lists[0], ", "), strings.Join(lists[1], ", "))
	case segments > 1 && len(lists[0]) > 1 && rotation.Period > 1:
		return fmt.Sprintf("is spread over {%s} by the selector", strings.Join(lists[0], ", "))
	}
	return ""
}

// SplitRemedy says what to do about a Split.
const SplitRemedy = "Set routing.instanceSelectorType to strictReplicaGroup, and rebalance the table with includeConsuming " +
	"so that all segments of a partition lie on the same servers."

// splitWarnings explains what a query risks on an upsert or dedup table.
func splitWarnings(ctx context.Context, q *routing.Selection) []wire.Warning {
	if !q.Snapshot.Config().UpsertOrDedup {
		return nil
	}
	split := newPlacements(ctx, q.Snapshot).split(ctx, q.Snapshot, q.Servers(), q.Rotation())
	if len(split.Partitions) == 0 {
		return nil
	}
	return []wire.Warning{{
		Kind: string(wire.FindingPartitionSplit),
		Problem: fmt.Sprintf("A query can read %d of the table's partitions from two servers, and so count a key twice: %s.",
			len(split.Partitions), split.Example),
		Remedy: SplitRemedy,
	}}
}
