package plugin

import (
	"errors"

	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// brokerServers is the servers that a broker can query, as it last listed them.
type brokerServers struct {
	known bool
	ids   []string

	// These follow from ids and from the cluster's servers, and are worked out again when those change.
	from      *routing.Servers
	usable    *routing.Servers
	positions map[string]int // in ids
}

// among returns those of the cluster's servers that the broker can query.
func (b *brokerServers) among(all *routing.Servers) (*routing.Servers, error) {
	if !b.known {
		return nil, refuse(wire.KindBadRequest, "this call needs the broker's servers, and the connection has had none")
	}
	if b.from == all {
		return b.usable, nil
	}
	b.positions = make(map[string]int, len(b.ids))
	for i, id := range b.ids {
		b.positions[id] = i
	}
	b.from = all
	b.usable = all.Only(func(id string) bool {
		_, listed := b.positions[id]
		return listed
	})
	return b.usable, nil
}

// adaptive puts the scores of ids in the order of the usable servers. With no scores it returns nil.
func (b *brokerServers) adaptive(scores []float64, pools []int) *routing.Adaptive {
	if len(scores) == 0 {
		return nil
	}
	usable := b.usable.All()
	adaptive := &routing.Adaptive{Scores: make([]float64, len(usable)), Pools: pools}
	for i, server := range usable {
		adaptive.Scores[i] = scores[b.positions[server.ID]]
	}
	return adaptive
}

// The values of the field fixedReplica.
const (
	fixedUnset = iota
	fixedTrue
)

var errReplicaGroups = errors.New("the option numReplicaGroupsToQuery must be a positive integer")

func (d *decoder) options() routing.Options {
	options := routing.Options{Sampler: d.string()}
	if fixed := d.u8(); fixed != fixedUnset {
		options.FixedReplica = new(fixed == fixedTrue)
	}
	options.ReplicaGroups = int(d.i32())
	if options.ReplicaGroups < 0 {
		options.ReplicaGroupsErr = errReplicaGroups
	}
	return options
}

func (c *conn) route(in *decoder, out *encoder) error {
	r := c.readTableRequest(in)
	req := routing.Request{Done: c.left}
	req.Policy.RequestID = in.i64()
	req.Options = in.options()
	scores := list(in, in.f64)
	pools := list(in, func() int { return int(in.i32()) })
	req.Filter = in.filter(c.limits.SQLDepth, c.limits.SQLTerms)
	if len(scores) > 0 && len(scores) != len(c.servers.ids) {
		in.fail("the request has %d scores for %d servers", len(scores), len(c.servers.ids))
	}
	if in.err != nil {
		return in.err
	}
	return c.answerTable(r, out, func(view routing.View, table routing.TableView) (result, error) {
		servers, err := c.servers.among(view.Servers)
		if err != nil {
			return result{}, err
		}
		req.Policy.Servers = servers
		req.Policy.Adaptive = c.servers.adaptive(scores, pools)
		route, err := table.Route(req)
		return result{route.Size(), func(out *encoder) { c.writeRoute(out, &route) }}, err
	})
}

func (c *conn) writeRoute(out *encoder, route *routing.TableRoute) {
	out.u32(route.Pruned)
	out.segments(route.Unavailable)
	out.u32(len(route.Servers))
	for _, share := range route.Servers {
		out.u32(c.servers.positions[share.Server.ID])
		out.segments(share.Segments)
		out.segments(share.Optional)
	}
}

func (c *conn) segments(in *decoder, out *encoder) error {
	r := c.readTableRequest(in)
	req := routing.Request{Done: c.left}
	req.Options.Sampler = in.string()
	req.Filter = in.filter(c.limits.SQLDepth, c.limits.SQLTerms)
	if in.err != nil {
		return in.err
	}
	return c.answerTable(r, out, func(_ routing.View, table routing.TableView) (result, error) {
		segments, err := table.Prune(req)
		return result{segments.Len(), func(out *encoder) { out.segments(segments) }}, err
	})
}

func (c *conn) serving(in *decoder, out *encoder) error {
	r := c.readTableRequest(in)
	if in.err != nil {
		return in.err
	}
	return c.answerTable(r, out, func(view routing.View, table routing.TableView) (result, error) {
		servers, err := c.servers.among(view.Servers)
		if err != nil {
			return result{}, err
		}
		serving := table.Serving(servers)
		return result{write: func(out *encoder) {
			out.u32(len(serving))
			for _, server := range serving {
				out.u32(c.servers.positions[server.ID])
			}
		}}, nil
	})
}
