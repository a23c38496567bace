package routing

import "pinot-router/internal/pruner"

// Choice is a set of segments that are open to the same servers.
type Choice struct {
	Segments Segments
	Servers  []string // the candidates that are ready, by instance id; at least one
	// Optional is set for new segments that also have a candidate that is not ready. A route that picks that one does
	// not require them.
	Optional bool
}

// Choices lists every segment that a query with no filter can require, with all the servers that it can be sent to.
func (s *Snapshot) Choices(servers *Servers) []Choice {
	rule, byClass := s.eligibility(servers), make([]Choice, len(s.classes))
	plan, _ := s.def.rules.Plan(nil, pruner.Debug) // with no filter, there is no literal to fail on
	ids, all := s.index.Select(plan, nil)          // the empty pruner works even so
	if all {
		ids = s.all(ids)
	}
	for _, id := range ids {
		segments := &byClass[s.classOf.At(int(id))].Segments
		segments.ids, segments.names = append(segments.ids, id), s.records
	}
	var choices []Choice
	for id, c := range s.classes {
		if c.class == nil || !c.standing.Routed() {
			continue
		}
		choice := byClass[id]
		for i := range c.replicas {
			if rule.serves(c.class, &c.replicas[i]) == None {
				choice.Servers = append(choice.Servers, c.replicas[i].instance.Value())
			} else if _, cause := rule.judge(c.class, &c.replicas[i]); cause == None && !c.replicas[i].ready {
				choice.Optional = true
			}
		}
		if len(choice.Servers) > 0 && choice.Segments.Len() > 0 {
			choices = append(choices, choice)
		}
	}
	return choices
}
