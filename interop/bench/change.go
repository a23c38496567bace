//go:build interop

package bench

import (
	"path"
	"slices"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/peer"
)

// Change is one segment commit or, in the merged table, one whole replacement.
type Change struct {
	Writes synth.Change
	// Old leaves the route of [Workload.Witness], and New enters it. Old is the segment that is sealed or replaced.
	Old, New string
}

// commit seals the segment whose record it writes first, and starts the one that it writes second.
func commit(table *synth.Reference) Change {
	writes := table.Commit()
	return Change{Writes: writes, Old: path.Base(writes[0].Path), New: path.Base(writes[1].Path)}
}

// replacement deletes no record. A real controller does that much later, and a broker that finds no record for a
// segment while it rebuilds the table sends every query there.
func replacement(table *synth.Merged) Change {
	writes, from, to := table.Replace()
	writes = slices.DeleteFunc(writes, func(w synth.Write) bool { return w.Delete })
	return Change{Writes: writes, Old: from, New: to}
}

// ShowsIn tells whether the routes of [Workload.Witness] have the new segment and lack the old one.
func (c Change) ShowsIn(routes []peer.Route) bool {
	return isRouted(routes, c.New) && !isRouted(routes, c.Old)
}

func isRouted(routes []peer.Route, segment string) bool {
	for _, route := range routes {
		for _, server := range route.Servers {
			if slices.Contains(server.Segments, segment) {
				return true
			}
		}
	}
	return false
}
