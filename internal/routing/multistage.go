package routing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// chooseReplicaGroups narrows the choice of every matched class to one server, so that each instance partition is
// served by a single replica group. It fails where MultiStageReplicaGroupSelector fails.
func (q *selection) chooseReplicaGroups(w *workspace, rule eligibility, preferred uint32) error {
	s := q.snapshot
	var needed []classID
	for _, id := range w.ids {
		c := s.classOf.At(int(id))
		ch := &w.choices[c]
		if ch.epoch != w.epoch {
			if w.workOut(ch, s.classes[c].class, rule); ch.n > 0 {
				needed = append(needed, c)
			}
		}
		if ch.n == 0 && ch.fallback != notRouted {
			if name := s.records.Name(id); !youngByName(name, q.now.Add(-q.settings.NewSegmentExpiry)) {
				return errorf(Unroutable, "Failed to find servers for segment: %s", name)
			}
		}
	}
	chosen, failed := assignToGroups(s, needed, rule, preferred)
	if len(failed) > 0 {
		return errorf(Unroutable, "%s", failed[0].problem(s))
	}
	for _, c := range needed {
		ch := &w.choices[c]
		// Pinot drops a segment whose servers are all outside the instance partitions. Here it is reported.
		ch.n = 0
		if pick, ok := chosen[c]; ok {
			w.candidates[ch.first], ch.n = pick, 1
		}
	}
	return nil
}

// partitionNeeds is the classes that have a candidate in one instance partition.
type partitionNeeds struct {
	partition int
	classes   []classID
}

func (p partitionNeeds) problem(s *Snapshot) string {
	return fmt.Sprintf("no replica group of table %s serves all the segments of instance partition %d", s.Name(), p.partition)
}

// failedPartitions lists the instance partitions for which a query on the whole table would find no replica group.
func (s *Snapshot) failedPartitions(rule eligibility) []partitionNeeds {
	if s.def.selector != MultiStage || s.def.groups == nil {
		return nil
	}
	var routed []classID
	for id, c := range s.classes {
		if c.class != nil && c.standing.Routed() {
			routed = append(routed, classID(id))
		}
	}
	_, failed := assignToGroups(s, routed, rule, 0)
	return failed
}

// assignToGroups gives each class a server. It also returns the partitions that no single group can serve.
func assignToGroups(s *Snapshot, classes []classID, rule eligibility, preferred uint32) (map[classID]bucket, []partitionNeeds) {
	groups := s.def.groups
	needs := map[int][]classID{}
	for _, id := range classes {
		c := s.classes[id].class
		for i := range c.replicas {
			partition, listed := groups.PartitionOf[c.replicas[i].instance.Value()]
			if _, cause := rule.judge(c, &c.replicas[i]); cause == None && listed {
				if need := needs[partition]; len(need) == 0 || need[len(need)-1] != id {
					needs[partition] = append(need, id)
				}
			}
		}
	}
	chosen := make(map[classID]bucket, len(classes))
	var failed []partitionNeeds
	for _, partition := range slices.Sorted(maps.Keys(needs)) { // a higher partition overrides a lower one
		need, options := needs[partition], groups.Instances[partition]
		var picks []bucket
		for try := 0; try < len(options) && len(picks) < len(need); try++ {
			picks = pickInGroup(s, need, options[(int(preferred)+try)%len(options)], rule)
		}
		if len(picks) < len(need) {
			failed = append(failed, partitionNeeds{partition, need})
			continue
		}
		for i, id := range need {
			chosen[id] = picks[i]
		}
	}
	return chosen, failed
}

// pickInGroup gives each class the last of the group's servers that is a candidate. It stops at a class with none.
func pickInGroup(s *Snapshot, classes []classID, group []string, rule eligibility) []bucket {
	picks := make([]bucket, 0, len(classes))
	for _, id := range classes {
		c, last, pick := s.classes[id].class, -1, notRouted
		for i := range c.replicas {
			r := &c.replicas[i]
			if at := slices.Index(group, r.instance.Value()); at > last {
				if server, cause := rule.judge(c, r); cause == None {
					last, pick = at, bucketOf(server, r.ready)
				}
			}
		}
		if last < 0 {
			break
		}
		picks = append(picks, pick)
	}
	return picks
}

// youngByName reports whether a name like table__3__17__20250930T1412Z carries a time after the horizon.
func youngByName(segment string, horizon time.Time) bool {
	parts := strings.Split(segment, "__")
	if len(parts) != 4 {
		return false
	}
	created, err := time.Parse("20060102T1504Z", parts[3])
	return err == nil && !created.Before(horizon)
}
