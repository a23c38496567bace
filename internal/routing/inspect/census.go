package inspect

import (
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Census counts a table's routed segments by how well they are served.
type Census = routing.Census

// TakeCensus is the snapshot's census, except that a disabled table is unloaded on purpose, and counts no segments.
func TakeCensus(s *routing.Snapshot, servers *routing.Servers) Census {
	if s.Disabled() {
		return Census{}
	}
	return s.Census(servers)
}

// Loads sums up some snapshots by server, from their censuses. It lists the servers that they name, and with all
// the cluster's others too.
func Loads(snapshots []*routing.Snapshot, servers *routing.Servers, all bool) []wire.ServerLoad {
	loads := []wire.ServerLoad{}
	positions := map[string]int{} // in loads
	if all {
		loads = slices.Grow(loads, len(servers.All()))
		positions = make(map[string]int, len(servers.All()))
		for i, server := range servers.All() {
			positions[server.ID] = i
			loads = append(loads, newLoad(server.ID, &server))
		}
	}
	for _, s := range snapshots {
		census := s.Census(servers)
		holders := map[int]bool{}
		for part := range census.Loads() {
			i, known := positions[part.Instance]
			if !known {
				i = len(loads)
				positions[part.Instance] = i
				loads = append(loads, newLoad(part.Instance, servers.Find(part.Instance)))
			}
			holders[i] = true
			loads[i].Assigned += part.Assigned
			loads[i].Serving += part.Serving
			loads[i].LastReplica += part.LastReplica
		}
		for i := range holders {
			loads[i].Tables++
		}
	}
	slices.SortFunc(loads, func(a, b wire.ServerLoad) int { return assignment.Compare(a.Instance, b.Instance) })
	return loads
}

// newLoad describes a server, which is nil if it has no config.
func newLoad(id string, server *routing.Server) wire.ServerLoad {
	if server == nil {
		return wire.ServerLoad{Instance: id, Cause: routing.ServerUnknown.String()}
	}
	return wire.ServerLoad{Instance: id, Host: server.Host, Live: server.Live, Cause: server.Cause().String()}
}
