package health

import "pinot-router/internal/routing"

// fleet is the cluster's servers at one moment. It is immutable.
type fleet struct {
	source *routing.Servers
	live   *routing.Servers // with the dead ones shut out, which Pinot leaves to the controller
	states map[string]serverState
}

// serverState is how much a server can do, from nothing to everything.
type serverState uint8

const (
	dead     serverState = iota // also one that the cluster does not know
	disabled                    // Helix takes its segments offline
	shutOut                     // it loads and consumes, but brokers keep away
	takingQueries
)

func newFleet(c *routing.Cluster) *fleet {
	f := &fleet{source: c.Servers, live: c.Servers.Live(), states: make(map[string]serverState, len(c.Sessions))}
	for id := range c.Sessions {
		switch server := c.Servers.Find(id); {
		case server != nil && server.Disabled:
			f.states[id] = disabled
		case server != nil && server.Cause() == routing.None:
			f.states[id] = takingQueries
		default:
			f.states[id] = shutOut
		}
	}
	return f
}
