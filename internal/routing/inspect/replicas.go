package inspect

import (
	"context"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Replicas counts, table by table, how far some servers have loaded what the ideal state gives them. It takes one step
// for each class.
//
// It leaves out disabled tables and new segments, which are not expected to be loaded.
func Replicas(ctx context.Context, v routing.View, picked []Picked) ([]wire.ServerReplicas, error) {
	servers := make([]wire.ServerReplicas, len(picked))
	byID := make(map[string]*wire.ServerReplicas, len(picked))
	for i, p := range picked {
		servers[i] = wire.ServerReplicas{
			Instance: p.ID,
			Live:     p.Live,
			Cause:    p.Cause().String(),
			Session:  v.Sessions[p.ID].ID,
			Tables:   []wire.TableReplicas{},
		}
		byID[p.ID] = &servers[i]
	}
	for _, t := range v.Catalog.Tables() {
		s := t.Status().Snapshot
		if s == nil || s.Disabled() {
			continue
		}
		for id, counts := range countReplicas(ctx, s, byID) {
			if counts.Loaded > 0 {
				counts.ViewPredatesSession = s.Records().External().Stat().Mtime < v.Sessions[id].Since.UnixMilli()
			}
			byID[id].Tables = append(byID[id].Tables, *counts)
		}
	}
	return ifComplete(ctx, servers)
}

func countReplicas(ctx context.Context, s *routing.Snapshot, servers map[string]*wire.ServerReplicas) map[string]*wire.TableReplicas {
	all := map[string]*wire.TableReplicas{}
	for c := range until(ctx, s.RoutedClasses()) {
		if c.Standing() != routing.Old {
			continue
		}
		for r := range c.Replicas() {
			if !r.Wanted || servers[r.Instance()] == nil {
				continue
			}
			counts := all[r.Instance()]
			if counts == nil {
				counts = &wire.TableReplicas{Table: s.Name()}
				all[r.Instance()] = counts
			}
			switch {
			case r.Ready:
				counts.Loaded += c.Size
			case r.External == cluster.StateError:
				counts.Failed += c.Size
			default:
				counts.Waiting += c.Size
			}
		}
	}
	return all
}
