package routing

// Census counts a table's routed segments by how well they are served. It costs one step per class.
type Census struct {
	Unavailable [NumCauses]int // old segments that no server can serve, by cause
	LastReplica int            // segments that exactly one server can serve
}

// TotalUnavailable sums over the causes.
func (c *Census) TotalUnavailable() int {
	total := 0
	for _, n := range c.Unavailable {
		total += n
	}
	return total
}

// Census counts the table's segments, given the cluster's servers. A disabled table is unloaded on purpose, and counts none.
func (s *Snapshot) Census(servers *Servers) Census {
	var census Census
	if s.disabled {
		return census
	}
	rule := s.eligibility(servers)
	for _, c := range s.classes {
		if c.class == nil || !c.standing.Routed() {
			continue
		}
		switch serving, cause := rule.availability(c.class); {
		case serving == 1:
			census.LastReplica += c.segments
		case serving == 0 && c.standing == Old:
			census.Unavailable[cause] += c.segments
		}
	}
	return census
}

// availability counts the replicas that can serve a class. The cause is that of the nearest one that cannot.
func (e eligibility) availability(c *class) (serving int, nearest Cause) {
	for i := range c.replicas {
		if cause := e.serves(c, &c.replicas[i]); cause == None {
			serving++
		} else {
			nearest = max(nearest, cause)
		}
	}
	return serving, nearest
}

// serves says why a replica cannot be relied on for its rows. Being a candidate is not enough: one of a new segment
// may not be ready, and the multi-stage selector picks only from the instance partitions.
func (e eligibility) serves(c *class, r *replica) Cause {
	if _, cause := e.judge(c, r); cause != None {
		return cause
	}
	if !r.ready {
		return r.whyNotReady()
	}
	if e.def.selector == MultiStage && e.def.groups != nil {
		if _, listed := e.def.groups.PartitionOf[r.instance.Value()]; !listed {
			return NoReplicaGroup
		}
	}
	return None
}
