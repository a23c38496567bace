package routing

import (
	"slices"
	"sync"
	"unique"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
)

// Servers is the cluster's servers at one moment. It is immutable. Selection is handed one, so what would happen with
// other servers is the same code with another value.
type Servers struct {
	all   []Server // sorted by id
	byKey map[instanceKey]*Server
	live  func() *Servers
}

// Server is a server that has a readable instance config.
type Server struct {
	*cluster.Instance
	// Live says whether it is in LIVEINSTANCES. Routing ignores that, as Pinot's does: a dead server leaves the
	// external view.
	Live bool

	index int   // in Servers.all
	cause Cause // why it gets no queries, if it does not
}

// NewServers picks the servers out of the instance configs.
func NewServers(instances []*cluster.Instance, live func(id string) bool) *Servers {
	var all []Server
	for _, in := range instances {
		if in.Role != cluster.Server {
			continue
		}
		server := Server{Instance: in, Live: live(in.ID)}
		switch {
		case in.Disabled:
			server.cause = ServerDisabled
		case in.ShuttingDown:
			server.cause = ServerShuttingDown
		case in.QueriesDisabled:
			server.cause = QueriesDisabled
		}
		all = append(all, server)
	}
	slices.SortFunc(all, func(a, b Server) int { return assignment.Compare(a.ID, b.ID) })
	return indexServers(all)
}

func indexServers(all []Server) *Servers {
	s := &Servers{all: all, byKey: make(map[instanceKey]*Server, len(all))}
	s.live = sync.OnceValue(func() *Servers { return s.Without(nil) })
	for i := range all {
		all[i].index = i
		s.byKey[unique.Make(all[i].ID)] = &all[i]
	}
	return s
}

// Live returns the servers as they would be if those that are not live got no queries.
func (s *Servers) Live() *Servers { return s.live() }

// Without returns the servers as they would be if those that are not live, and the given ones, got no queries.
func (s *Servers) Without(ids []string) *Servers {
	all := slices.Clone(s.all)
	for i := range all {
		server := &all[i]
		if server.cause != None {
			continue
		}
		if !server.Live {
			server.cause = ServerNotLive
		} else if slices.Contains(ids, server.ID) {
			server.cause = ServerStopping
		}
	}
	return indexServers(all)
}

// Only returns the servers that keep accepts. To a route, the others are unknown.
func (s *Servers) Only(keep func(id string) bool) *Servers {
	kept := slices.DeleteFunc(slices.Clone(s.all), func(server Server) bool { return !keep(server.ID) })
	return indexServers(kept)
}

// Find returns the server with an instance id, or nil.
func (s *Servers) Find(id string) *Server { return s.byKey[unique.Make(id)] }

// All lists the servers by id. The caller must not change the slice.
func (s *Servers) All() []Server { return s.all }

// Cause says why the server's config keeps queries away, and is None if it does not.
func (s *Server) Cause() Cause { return s.cause }
