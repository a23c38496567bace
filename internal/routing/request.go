package routing

import (
	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pruner"
)

// Request is a filter to route.
type Request struct {
	Filter  *filter.Expr // nil matches every row; routing does not change it
	Mode    pruner.Mode  // whether the pruners optimize the filter first, as they do by default
	Options Options
	Policy  Policy
	// Done, if it is closed, ends the pruning. The request then fails with context.Canceled.
	Done <-chan struct{}
}

// Options are the query options that bear on routing.
type Options struct {
	// FixedReplica, if set, overrides the table's config and the broker's settings.
	FixedReplica *bool
	// ReplicaGroups is how many replica groups share the query. Zero means one.
	ReplicaGroups int
	// ReplicaGroupsErr is why that option could not be read. As in Pinot, only a replica group selector fails on it.
	ReplicaGroupsErr error
	// Sampler names one of the table's samplers. As in Pinot, an unknown name is ignored.
	Sampler string
}

// Policy chooses among the replicas that can serve a segment.
type Policy struct {
	// RequestID rotates the choice, so that successive requests go to different replicas.
	RequestID int64
	// Servers, if set, stands in for the cluster's servers. A broker leaves out those that it cannot reach.
	Servers *Servers
	// Adaptive, if set, prefers some servers to others.
	Adaptive *Adaptive
}
