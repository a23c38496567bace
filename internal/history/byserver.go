package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/server/wire"
)

// eventsByServer tells a change in which few segments fare alike, as when a table that is placed at random is
// rebalanced. Each change of one server's replica is an event, with all the segments that had it. What happened to a
// segment as a whole is an event apart, shared by all segments wherever they are.
func eventsByServer(transitions []inspect.Transition, source *wire.Source) []event {
	g := regrouping{source: source, byKeys: map[replicaKeys]int{}, byHeading: map[heading]*event{}}
	replicas := event{Event: wire.Event{Kind: wire.EventReplicasChanged}}
	var last *inspect.Transition
	var wholes []*event // the events about last's segments as a whole
	var sharers []int   // where the events about their replicas are in g.sharers
	for _, s := range inNameOrder(transitions) {
		t := s.transition
		if t != last {
			wholes = g.appendWholes(wholes[:0], t)
			sharers = g.appendSharers(sharers[:0], t)
			last = t
		}
		for _, e := range wholes {
			e.Segments = append(e.Segments, s.name)
			e.transitions = append(e.transitions, t)
		}
		for _, i := range sharers {
			g.sharers[i].positions = append(g.sharers[i].positions, int32(len(replicas.Segments)))
		}
		if len(sharers) > 0 {
			replicas.Segments = append(replicas.Segments, s.name)
		}
	}
	var events []event
	for _, e := range g.wholes {
		events = append(events, *e)
	}
	if g.sharers != nil {
		replicas.sharers = g.sharers
		events = append(events, replicas)
	}
	return events
}

type changedSegment struct {
	name       string
	transition *inspect.Transition
}

// inNameOrder sorts the segments once, so that no event has to sort its own.
func inNameOrder(transitions []inspect.Transition) []changedSegment {
	segments := make([]changedSegment, 0, len(transitions))
	for i := range transitions {
		for _, name := range transitions[i].Segments {
			segments = append(segments, changedSegment{name, &transitions[i]})
		}
	}
	slices.SortFunc(segments, func(a, b changedSegment) int { return strings.Compare(a.name, b.name) })
	return segments
}

// regrouping finds the events of eventsByServer.
type regrouping struct {
	source    *wire.Source
	wholes    []*event // about segments as a whole
	byHeading map[heading]*event
	sharers   []sharer            // about one server's replicas
	byKeys    map[replicaKeys]int // in sharers, or sameStates
	scratch   []replicaKeys
}

const sameStates = -1

// appendWholes appends the events that tell of a transition's segments as a whole.
func (g *regrouping) appendWholes(events []*event, t *inspect.Transition) []*event {
	if !t.To.Exists() {
		return append(events, g.whole(heading{kind: wire.EventSegmentsRemoved}, g.source))
	}
	switch {
	case !t.From.Exists():
		events = append(events, g.whole(heading{kind: wire.EventSegmentsAdded, to: t.To.Standing.String()}, g.source))
	case t.From.Standing != t.To.Standing:
		events = append(events, g.whole(heading{kind: wire.EventStandingChanged, from: t.From.Standing.String(), to: t.To.Standing.String()}, nil))
	}
	if h, changed := availabilityChange(t.From, t.To); changed {
		events = append(events, g.whole(h, nil))
	}
	return events
}

// appendSharers appends the indexes of the events that tell of a transition's replicas.
func (g *regrouping) appendSharers(indexes []int, t *inspect.Transition) []int {
	if !t.To.Exists() {
		return indexes
	}
	g.scratch = appendReplicaKeys(g.scratch[:0], t.From, t.To)
	for _, keys := range g.scratch {
		if i := g.sharerOf(keys); i != sameStates {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (g *regrouping) whole(h heading, source *wire.Source) *event {
	e := g.byHeading[h]
	if e == nil {
		e = &event{Event: h.event()}
		e.Source = source
		g.byHeading[h] = e
		g.wholes = append(g.wholes, e)
	}
	return e
}

func (g *regrouping) sharerOf(keys replicaKeys) int {
	i, known := g.byKeys[keys]
	if known {
		return i
	}
	i = sameStates
	if r, changed := keys.change(); changed {
		e := wire.Event{Kind: wire.EventReplicasChanged, Source: g.source, Servers: []string{r.Server}, Replicas: []wire.ReplicaChange{r}}
		i = len(g.sharers)
		g.sharers = append(g.sharers, sharer{Event: e})
	}
	g.byKeys[keys] = i
	return i
}

// replicaKeys is one server's replica in both records, before and after. A key is zero where the record lacks it.
type replicaKeys struct{ idealFrom, idealTo, externalFrom, externalTo assignment.ReplicaKey }

func (k replicaKeys) instance() string {
	return cmp.Or(k.idealFrom, k.idealTo, k.externalFrom, k.externalTo).Replica().Instance
}

func (k replicaKeys) change() (r wire.ReplicaChange, changed bool) {
	r = wire.ReplicaChange{
		Server:    k.instance(),
		IdealFrom: k.idealFrom.State(), IdealTo: k.idealTo.State(),
		ExternalFrom: k.externalFrom.State(), ExternalTo: k.externalTo.State(),
	}
	return r, r.IdealFrom != r.IdealTo || r.ExternalFrom != r.ExternalTo
}

// appendReplicaKeys fills an empty list with each server that a segment has or had in either record, in order of id.
func appendReplicaKeys(list []replicaKeys, from, to inspect.SegmentState) []replicaKeys {
	for was, is := range assignment.Pairs(from.Ideal, to.Ideal) {
		list = append(list, replicaKeys{was, is, was, is})
	}
	if from.External.Equal(from.Ideal) && to.External.Equal(to.Ideal) {
		return list
	}
	for i := range list {
		list[i] = replicaKeys{idealFrom: list[i].idealFrom, idealTo: list[i].idealTo}
	}
	at := 0
	for was, is := range assignment.Pairs(from.External, to.External) {
		instance := cmp.Or(was, is).Replica().Instance
		for at < len(list) && assignment.Compare(list[at].instance(), instance) < 0 {
			at++
		}
		if at == len(list) || list[at].instance() != instance {
			list = slices.Insert(list, at, replicaKeys{})
		}
		list[at].externalFrom, list[at].externalTo = was, is
		at++
	}
	return list
}

// holdersOf returns the servers that the ideal state gives or gave any of some segments, and for each segment the
// positions of its own among them.
func holdersOf(transitions []*inspect.Transition) (servers []string, holders [][]int) {
	positions := map[string]int{}
	for _, t := range transitions {
		for was, is := range assignment.Pairs(t.From.Ideal, t.To.Ideal) {
			positions[cmp.Or(was, is).Replica().Instance] = 0
		}
	}
	servers = slices.Sorted(maps.Keys(positions))
	for i, server := range servers {
		positions[server] = i
	}
	for _, t := range transitions {
		own := make([]int, 0, len(t.From.Ideal)+len(t.To.Ideal))
		for was, is := range assignment.Pairs(t.From.Ideal, t.To.Ideal) {
			own = append(own, positions[cmp.Or(was, is).Replica().Instance])
		}
		holders = append(holders, own)
	}
	return servers, holders
}
