package inspect

import (
	"context"
	"fmt"
	"slices"

	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// CanStop judges every table twice, with the rule that routes: with the live servers, and with those less the named
// ones. It names at most limit segments for each cause in each table.
func CanStop(ctx context.Context, v routing.View, names []string, limit int) (wire.StopVerdict, error) {
	verdict := wire.StopVerdict{Servers: []string{}, Losses: []wire.TableUnavailable{}, Doubts: []wire.Doubt{}}
	addDoubt := func(kind wire.DoubtKind, table, detail string) {
		verdict.Doubts = append(verdict.Doubts, doubt(kind, table, detail))
	}
	if err := v.Loaded(); err != nil {
		addDoubt(wire.DoubtLoading, "", err.Error())
		return verdict, nil
	}
	for _, name := range names {
		ids := ServersNamed(v.Servers, name)
		if len(ids) == 0 {
			addDoubt(wire.DoubtUnknownServer, "", fmt.Sprintf("%q is no server's instance id, host name or pod name", name))
		}
		verdict.Servers = append(verdict.Servers, ids...)
	}
	slices.Sort(verdict.Servers)
	verdict.Servers = slices.Compact(verdict.Servers)
	if v.Outage != nil {
		addDoubt(wire.DoubtStale, "", v.Outage.Error())
	}
	if v.Controller.State == routing.ControllerAbsent {
		addDoubt(wire.DoubtNoController, "", "no controller leads the cluster, so a stopped server would stay in the routes and load nothing again")
	}
	for _, problem := range v.Problems {
		addDoubt(wire.DoubtUnreadable, "", problem.Err.Error())
	}
	before := v.Servers.Live()
	after := v.Servers.Without(verdict.Servers)
	for _, t := range v.Catalog.Tables() {
		if ctx.Err() != nil {
			break
		}
		status := t.Status()
		if doubt, ok := phaseDoubt(t, status); ok {
			verdict.Doubts = append(verdict.Doubts, doubt)
		} else if status.Err != nil {
			addDoubt(wire.DoubtFrozen, t.Name(), status.Err.Error())
		} else if stale := v.Staleness(t, status); stale.Is() && v.Outage == nil {
			addDoubt(wire.DoubtStale, t.Name(), stale.Reason.Error())
		}
		if s := status.Snapshot; s != nil && !s.Disabled() {
			judgeStop(ctx, &verdict, s, before, after, limit)
		}
	}
	verdict.Safe = len(verdict.Losses) == 0 && len(verdict.Doubts) == 0
	return ifComplete(ctx, verdict)
}

// judgeStop adds to the verdict what one table would lose.
func judgeStop(ctx context.Context, verdict *wire.StopVerdict, s *routing.Snapshot, live, left *routing.Servers, limit int) {
	before, after := s.Eligibility(live), s.Eligibility(left)
	stops := func(instance string) bool {
		_, found := slices.BinarySearch(verdict.Servers, instance)
		return found
	}
	census := s.Census(live)
	verdict.NumAlreadyUnavailable += census.TotalUnavailable
	involved := false
	for load := range census.Loads() {
		if load.Serving > 0 && stops(load.Instance) {
			involved = true
		}
	}
	causes := map[routing.ClassID]routing.Cause{}
	if census.FewestServing() <= len(verdict.Servers) { // or else every segment keeps a replica
		for c := range until(ctx, s.ClassesWith(func(r routing.Replica) bool { return stops(r.Instance()) })) {
			if c.Standing().Routed() && isLost(c, before, after) {
				causes[c.ID] = routing.ServerStopping
			}
		}
	}
	if err := s.Unroutable(); err != nil && involved {
		verdict.Doubts = append(verdict.Doubts, doubt(wire.DoubtUnroutable, s.Name(), err.Error()))
	}
	loss := losses(ctx, s, after, causes, limit)
	failedBefore := before.FailedPartitions()
	for _, failed := range after.FailedPartitions() {
		if !slices.Contains(failedBefore, failed) {
			loss.Problem = failed.String()
		}
	}
	if loss.NumSegments > 0 || loss.Problem != "" {
		verdict.Losses = append(verdict.Losses, loss)
	}
}

// isLost reports whether a class loses its last replica. Losing the last candidate counts even if that does not serve
// yet: a new segment would never load, and the multi-stage selector would fail the whole query.
func isLost(c routing.Class, before, after routing.Eligibility) bool {
	had, _ := before.Availability(c)
	left, _ := after.Availability(c)
	return had > 0 && left == 0 || hasCandidate(before, c) && !hasCandidate(after, c)
}

// hasCandidate counts only the replicas that the ideal state wants to serve.
func hasCandidate(rule routing.Eligibility, c routing.Class) bool {
	for r := range c.Replicas() {
		if r.Wanted && rule.IsCandidate(c, r) {
			return true
		}
	}
	return false
}
