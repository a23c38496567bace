//go:build interop

package pair

import (
	"strings"
	"testing"

	"pinot-router/interop/peer"
	"pinot-router/interop/world"
)

// The comparison proves nothing unless each kind of wrong answer fails it.
func TestInteropTheJudgeRefusesWrongRoutes(t *testing.T) {
	// Pinot sends hit and spare to a, prunes far and safe, and cannot serve down.
	agreed := func() hearing {
		route := func() peer.Route {
			return peer.Route{
				Servers:             []peer.Server{{Instance: "a", Host: "a", Segments: []string{"hit", "spare"}}},
				UnavailableSegments: []string{"down"}, NumPrunedSegments: 1, Kept: []string{"hit", "spare", "down"},
			}
		}
		both := peer.State{Candidates: map[string]bool{"a": true, "b": true}}
		return hearing{
			ours: route(), theirs: route(), routed: true, exact: true, unavailable: 1,
			states: map[string]peer.State{"hit": both, "spare": both, "far": both, "safe": both, "down": {Unavailable: true}},
			Truth:  world.Truth{Matching: map[string]bool{"hit": true, "down": true}},
		}
	}
	sending := func(segments ...string) func(*hearing) {
		return func(h *hearing) { h.ours.Servers[0].Segments = segments }
	}
	for _, c := range []struct {
		want      string
		spoil     func(*hearing)
		excusable bool // by a defect of Pinot's
	}{
		{"rows are lost: hit", sending("spare"), false},
		{"only we prune spare", sending("hit"), true},
		{"only Pinot prunes far", sending("hit", "spare", "far"), true},
		{"only Pinot prunes safe", sending("hit", "spare", "safe"), false},
		{"hit is routed twice", sending("hit", "spare", "hit"), false},
		{"replaced goes to", sending("hit", "spare", "replaced"), false},
		{"rows are lost: down", func(h *hearing) { h.ours.UnavailableSegments = nil }, false},
		{"far is unavailable", func(h *hearing) { h.ours.UnavailableSegments = []string{"down", "far"} }, false},
		{"but 0 are reported", func(h *hearing) { h.debug, h.ours.UnavailableSegments, h.unavailable = true, nil, 0 }, false},
		{"goes to {server:c", func(h *hearing) { h.ours.Servers[0].Instance = "c" }, false},
		{"go to other servers", func(h *hearing) { h.ours.Servers[0].Instance = "b" }, false},
		{"another address", func(h *hearing) { h.ours.Servers[0].Port = 1 }, false},
		{"2 segments are pruned", func(h *hearing) { h.ours.NumPrunedSegments = 2 }, false},
	} {
		h := agreed()
		if v, err := h.judge(); err != nil || v.differs {
			t.Fatalf("equal routes gave %+v, %v", v, err)
		}
		c.spoil(&h)
		if _, err := h.judge(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		h.Defects, h.AtRisk = []world.Defect{world.UnsortedIn}, map[string]bool{"far": true}
		if _, err := h.judge(); err == nil != c.excusable {
			t.Errorf("%q, with a defect: got %v", c.want, err)
		}
	}
}
