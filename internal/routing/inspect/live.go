package inspect

import (
	"math"
	"strings"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Live returns the view in which dead servers serve nothing. Routes go by the external view alone, as Pinot's do, but
// that goes on showing a dead server until a controller rewrites it. Reports on health must not believe it.
func Live(v routing.View) routing.View {
	if v.Loaded() != nil {
		return v
	}
	live := *v.Cluster
	live.Servers = v.Servers.Live()
	v.Cluster = &live
	return v
}

// MissingMembers lists the members of a logical table that do not exist.
func MissingMembers(catalog *routing.Catalog, l *cluster.LogicalTable) []string {
	var missing []string
	for _, member := range l.Members {
		if t := catalog.Table(member); t == nil || t.Status().Phase == routing.Absent {
			missing = append(missing, member)
		}
	}
	return missing
}

// Servers describes the servers that hold some tables, and with all the cluster's others too. The view must be loaded.
func Servers(v routing.View, tables []*routing.Table, all bool) wire.ServersResponse {
	var snapshots []*routing.Snapshot
	stale := v.ClusterStaleness()
	for _, t := range tables {
		if status := t.Status(); status.Snapshot != nil {
			snapshots = append(snapshots, status.Snapshot)
			stale = stale.Or(v.Staleness(t, status))
		}
	}
	loads := Loads(snapshots, v.Servers.Live(), all)
	for i := range loads {
		load := &loads[i]
		if server := v.Servers.Find(load.Instance); server != nil {
			load.Cause = server.Cause().String()
			load.Tags = server.Tags
			if server.Pool >= 0 {
				load.Pool = new(server.Pool)
			}
		}
		if session, live := v.Sessions[load.Instance]; live {
			load.Session = session.ID
			load.LiveSinceMs = max(session.Since.UnixMilli(), 0)
		}
	}
	addSkews(loads)
	return wire.ServersResponse{Servers: loads, Freshness: Freshness(stale)}
}

// addSkews compares each server with those that have the same tags, among which Pinot shares tables out. A dead server
// that holds nothing is a leftover, and does not count.
func addSkews(loads []wire.ServerLoad) {
	peers := map[string][]*wire.ServerLoad{}
	for i := range loads {
		if load := &loads[i]; load.Live || load.Assigned > 0 {
			tags := strings.Join(load.Tags, "\x00")
			peers[tags] = append(peers[tags], load)
		}
	}
	for _, group := range peers {
		total := 0
		for _, load := range group {
			total += load.Assigned
		}
		if total == 0 {
			continue
		}
		mean := float64(total) / float64(len(group))
		for _, load := range group {
			load.Skew = new(math.Round(1000*float64(load.Assigned)/mean) / 1000)
		}
	}
}
