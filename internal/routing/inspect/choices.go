package inspect

import (
	"context"
	"slices"

	"pinot-router/internal/pruner"
	"pinot-router/internal/routing"
	"pinot-router/internal/server/wire"
)

// Choices lists every segment that a query with no filter can require, with all the servers that it can be sent to.
func Choices(ctx context.Context, s *routing.Snapshot, servers *routing.Servers) ([]wire.Choice, error) {
	plan, _ := s.Rules().Plan(nil, pruner.Debug) // with no filter, there is no literal to fail on
	ids, all := s.Index().Select(plan, nil)      // the empty pruner works even so
	if all {
		ids = s.AppendAll(ids)
	}
	names := make([][]string, s.ClassLimit())
	for id := range until(ctx, slices.Values(ids)) {
		c := s.ClassOf(id)
		names[c] = append(names[c], s.Records().Name(id))
	}
	rule := s.Eligibility(servers)
	choices := []wire.Choice{}
	for c := range until(ctx, s.RoutedClasses()) {
		choice := wire.Choice{Segments: names[c.ID]}
		for r := range c.Replicas() {
			if rule.Obstacle(c, r) == routing.None {
				choice.Servers = append(choice.Servers, r.Instance())
			} else if rule.IsCandidate(c, r) && !r.Ready {
				choice.Optional = true // a route that picks this replica does not require the segments
			}
		}
		if len(choice.Servers) > 0 && len(choice.Segments) > 0 {
			choices = append(choices, choice)
		}
	}
	return ifComplete(ctx, choices)
}
