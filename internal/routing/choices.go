package routing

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
	for _, id := range s.all(nil) {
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
		if len(choice.Servers) > 0 {
			choices = append(choices, choice)
		}
	}
	return choices
}
