//go:build interop

package pair

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"pinot-router/interop/peer"
	"pinot-router/interop/world"
)

// pick is where a route sends a segment.
type pick struct {
	server   string
	optional bool
}

// picks indexes a route by segment. A segment that is named twice would have its rows counted twice.
func picks(route peer.Route) (map[string]pick, error) {
	all := map[string]pick{}
	for _, server := range route.Servers {
		if len(server.Segments) == 0 {
			return nil, fmt.Errorf("%s is asked for no required segment", server.Instance)
		}
		for i, segment := range slices.Concat(server.Segments, server.OptionalSegments) {
			if _, twice := all[segment]; twice {
				return nil, fmt.Errorf("%s is routed twice", segment)
			}
			all[segment] = pick{server.Instance, i >= len(server.Segments)}
		}
	}
	return all, nil
}

// hearing is the two routes of one table for one query, and what they are judged by.
type hearing struct {
	ours, theirs peer.Route
	routed       bool                  // Pinot asked its routing manager; it does not for a filter that is always false
	states       map[string]peer.State // Pinot's
	matching     map[string]bool       // by brute force
	exact        bool                  // the picks of servers are defined
	defects      []world.Defect
	// A debug route shows only how many segments are unavailable, and not how many are pruned.
	debug       bool
	unavailable int
	// perhapsNew counts the stranded segments that we leave out if they are new, and report if they are not.
	perhapsNew int
}

// strand restates Pinot's side for a multi-stage table. It drops, in silence, the segments that have no candidate in
// the instance partitions; we must report them. It returns whether one of them holds a matching row.
func (h *hearing) strand(table *world.Table) (lost bool) {
	h.states = maps.Clone(h.states)
	for segment, state := range h.states {
		if len(state.Candidates) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(state.Candidates)), table.Listed) {
			continue
		}
		kept := slices.Contains(h.theirs.Kept, segment)
		if table.Recent(segment) && !slices.Contains(h.ours.UnavailableSegments, segment) {
			h.states[segment] = peer.State{}
			if kept && h.debug {
				h.perhapsNew++
			}
			continue
		}
		if h.states[segment] = (peer.State{Unavailable: true}); kept {
			h.theirs.UnavailableSegments = append(slices.Clip(h.theirs.UnavailableSegments), segment)
			lost = lost || h.matching[segment]
		}
	}
	return lost
}

// verdict says how two routes that passed differ.
type verdict struct {
	differs bool // in the segments kept, which only a defect of Pinot's allows
	lost    bool // and Pinot dropped a segment that holds a matching row
}

// mayVanish tells whether a segment is new, and so may be left out in silence.
func mayVanish(state peer.State) bool {
	return !state.Unavailable && (len(state.Candidates) == 0 || slices.Contains(slices.Collect(maps.Values(state.Candidates)), false))
}

func (h hearing) judge() (verdict, error) {
	ours, err := picks(h.ours)
	if err != nil {
		return verdict{}, err
	}
	if err := h.sound(ours); err != nil {
		return verdict{}, err
	}
	if err := h.keepsAllOfPinots(ours); err != nil {
		return verdict{}, err
	}
	if err := h.keepsNoMore(ours); err != nil {
		if len(h.defects) == 0 {
			return verdict{}, err
		}
		return verdict{differs: true, lost: h.pinotLost()}, nil
	}
	if !h.exact {
		return verdict{}, nil
	}
	theirs, err := picks(h.theirs)
	if err != nil {
		return verdict{}, fmt.Errorf("in Pinot's route, %w", err)
	}
	if maps.Equal(ours, theirs) {
		return verdict{}, sameAddresses(h.ours, h.theirs)
	}
	// A debug route cannot show that we kept one more new segment, which can change the picks of a whole partition.
	if h.debug && len(h.defects) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(h.states)), mayVanish) {
		return verdict{differs: true}, nil
	}
	return verdict{}, errors.New("the same segments go to other servers")
}

// sound checks what must hold whatever Pinot pruned: each pick is one of Pinot's candidates, and no row is lost.
func (h hearing) sound(ours map[string]pick) error {
	for segment, p := range ours {
		if ready, ok := h.states[segment].Candidates[p.server]; !ok || ready == p.optional {
			return fmt.Errorf("%s goes to %+v, but Pinot has %+v", segment, p, h.states[segment])
		}
	}
	for _, segment := range h.ours.UnavailableSegments {
		if !h.states[segment].Unavailable {
			return fmt.Errorf("%s is unavailable, but Pinot has %+v", segment, h.states[segment])
		}
	}
	omitted := 0
	for segment, state := range h.states {
		switch {
		case !h.matching[segment] || h.shows(ours, segment) || mayVanish(state):
		case h.debug && state.Unavailable:
			omitted++
		default:
			return fmt.Errorf("rows are lost: %s holds a matching row, and Pinot has %+v", segment, state)
		}
	}
	if omitted > h.unavailable {
		return fmt.Errorf("%d segments with matching rows are unavailable, but %d are reported", omitted, h.unavailable)
	}
	return nil
}

func (h hearing) shows(ours map[string]pick, segment string) bool {
	_, routed := ours[segment]
	return routed || slices.Contains(h.ours.UnavailableSegments, segment)
}

// keepsAllOfPinots must hold even where Pinot has a defect: those only excuse keeping more.
func (h hearing) keepsAllOfPinots(ours map[string]pick) error {
	for _, segment := range h.theirs.Kept {
		state := h.states[segment]
		if hidden := mayVanish(state) || h.debug && state.Unavailable; !hidden && !h.shows(ours, segment) {
			return fmt.Errorf("only we prune %s", segment)
		}
	}
	return nil
}

func (h hearing) keepsNoMore(ours map[string]pick) error {
	for segment := range h.states {
		if h.shows(ours, segment) && !slices.Contains(h.theirs.Kept, segment) {
			return fmt.Errorf("only Pinot prunes %s", segment)
		}
	}
	if theirs := len(h.theirs.UnavailableSegments); h.unavailable < theirs || h.unavailable > theirs+h.perhapsNew {
		return fmt.Errorf("%d segments are unavailable, and for Pinot %d", h.unavailable, theirs)
	}
	if h.routed && !h.debug && h.ours.NumPrunedSegments != h.theirs.NumPrunedSegments {
		return fmt.Errorf("%d segments are pruned, and by Pinot %d", h.ours.NumPrunedSegments, h.theirs.NumPrunedSegments)
	}
	return nil
}

func (h hearing) pinotLost() bool {
	for segment := range h.states {
		if h.matching[segment] && !slices.Contains(h.theirs.Kept, segment) {
			return true
		}
	}
	return false
}

func sameAddresses(ours, theirs peer.Route) error {
	for _, a := range ours.Servers {
		for _, b := range theirs.Servers {
			// A debug route gives no address.
			if a.Instance == b.Instance && a.Host != "" && (a.Host != b.Host || a.Port != b.Port || a.GRPCPort != b.GRPCPort) {
				return fmt.Errorf("%s has another address", a.Instance)
			}
		}
	}
	return nil
}
