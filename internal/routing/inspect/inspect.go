// Package inspect makes reports from routing snapshots: explanations, unavailable segments, whether servers may stop,
// layouts, loads, and the differences between two snapshots.
//
// It reads a snapshot class by class through [routing.Class], and leaves every verdict on a replica to
// [routing.Eligibility], so a report cannot disagree with a route. It keeps no state and does no I/O.
//
// A report that takes a context stops when that ends, and returns its error. It fails in no other way.
package inspect

import (
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Freshness gives a staleness its form in answers.
func Freshness(s routing.Staleness) wire.Freshness {
	if !s.Is() {
		return wire.Freshness{}
	}
	return wire.Freshness{Stale: true, StaleReason: s.Reason.Error(), StaleSinceMs: s.Since.UnixMilli()}
}

// Boundary gives a time boundary, which may be nil, its form in answers.
func Boundary(b *routing.TimeBoundary) *wire.TimeBoundary {
	if b == nil {
		return nil
	}
	return &wire.TimeBoundary{Column: b.Column, Value: b.Value}
}

var phrases = [routing.NumCauses]string{
	routing.None:               "serving",
	routing.NotWanted:          "offline in the ideal state",
	routing.ReplicaMissing:     "missing from the external view",
	routing.ReplicaOffline:     "offline in the external view",
	routing.ReplicaError:       "in ERROR",
	routing.ServerUnknown:      "on a server with no readable instance config",
	routing.ServerDisabled:     "on a disabled server",
	routing.ServerShuttingDown: "on a server that is shutting down or starting",
	routing.QueriesDisabled:    "on a server with queries disabled",
	routing.ServerNotLive:      "on a server that is not live",
	routing.ServerStopping:     "on a server that would stop",
	routing.GroupSpoiled:       "in a strict replica group that another segment spoils",
	routing.NoReplicaGroup:     "on a server outside the instance partitions",
}

// Phrase says for people what the cause with this name means for a replica. An unknown name stands for itself.
func Phrase(name string) string {
	cause, err := routing.ParseCause(name)
	if err != nil {
		return name
	}
	return phrases[cause]
}

// orEmpty keeps null out of answers.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
