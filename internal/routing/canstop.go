package routing

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// StopVerdict says whether some servers may stop together without a query losing rows.
type StopVerdict struct {
	Safe    bool     `json:"safe"`
	Servers []string `json:"servers"` // the instances that the names stand for
	// Losses lists what is served now and would not be. Doubts lists why the daemon cannot be sure. Either makes it unsafe.
	Losses []TableUnavailable `json:"losses"`
	Doubts []Doubt            `json:"doubts"`
	// NumAlreadyUnavailable counts the segments that no live server serves even now. They do not make it unsafe.
	NumAlreadyUnavailable int `json:"numAlreadyUnavailable"`
}

// Doubt adds a reason not to say yes.
func (v *StopVerdict) Doubt(d Doubt) { v.Safe, v.Doubts = false, append(v.Doubts, d) }

// CanStop judges every table twice, with the rule that routes: with the live servers, and with those less the named
// ones. It names at most limit segments for each cause in each table.
func (v View) CanStop(names []string, limit int) StopVerdict {
	verdict := StopVerdict{Safe: true, Servers: []string{}, Losses: []TableUnavailable{}, Doubts: []Doubt{}}
	if err := v.Loaded(); err != nil {
		verdict.Doubt(Doubt{Kind: DoubtLoading, Detail: err.Error()})
		return verdict
	}
	for _, name := range names {
		ids := v.Servers.Named(name)
		if verdict.Servers = append(verdict.Servers, ids...); len(ids) == 0 {
			verdict.Doubt(Doubt{Kind: DoubtUnknownServer, Detail: fmt.Sprintf("%q is no server's instance id, host name or pod name", name)})
		}
	}
	slices.Sort(verdict.Servers)
	verdict.Servers = slices.Compact(verdict.Servers)
	if v.Outage != nil {
		verdict.Doubt(Doubt{Kind: DoubtStale, Detail: v.Outage.Error()})
	}
	for _, problem := range v.Problems {
		verdict.Doubt(Doubt{Kind: DoubtUnreadable, Detail: problem.Err.Error()})
	}
	before, after := v.Servers.without(nil), v.Servers.without(verdict.Servers)
	for _, t := range v.Catalog.Tables() {
		status := t.Status()
		if doubt, ok := phaseDoubt(t, status); ok {
			verdict.Doubt(doubt)
		} else if status.Err != nil {
			verdict.Doubt(Doubt{DoubtFrozen, t.name, status.Err.Error()})
		} else if stale := v.Staleness(t, status); stale.Is() && v.Outage == nil {
			verdict.Doubt(Doubt{DoubtStale, t.name, stale.Reason.Error()})
		}
		if s := status.Snapshot; s != nil && !s.disabled {
			verdict.judge(s, s.eligibility(before), s.eligibility(after), limit)
		}
	}
	return verdict
}

func (v *StopVerdict) judge(s *Snapshot, before, after eligibility, limit int) {
	loss, causeOf, involved := TableUnavailable{Table: s.Name()}, make([]Cause, len(s.classes)), false
	for id, c := range s.classes {
		if c.class == nil || !c.standing.Routed() {
			continue
		}
		had, _ := before.availability(c.class)
		left, _ := after.availability(c.class)
		if involved = involved || left < had; had == 0 && c.standing == Old {
			v.NumAlreadyUnavailable += c.segments
		}
		// Losing the last candidate counts even if that does not serve yet: a new segment would never load, and
		// the multi-stage selector would fail the whole query.
		if had > 0 && left == 0 || before.anyCandidate(c.class) && !after.anyCandidate(c.class) {
			causeOf[id] = ServerStopping
		}
	}
	failedBefore := s.failedPartitions(before)
	for _, failed := range s.failedPartitions(after) {
		if !slices.ContainsFunc(failedBefore, func(p partitionNeeds) bool { return p.partition == failed.partition }) {
			loss.Problem = failed.problem(s)
		}
	}
	if involved && s.def.unroutable != nil {
		v.Doubt(Doubt{DoubtUnroutable, s.Name(), s.def.unroutable.Error()})
	}
	for id, cause := range causeOf {
		if cause != None {
			loss.NumSegments += s.classes[id].segments
		}
	}
	if loss.NumSegments > 0 || loss.Problem != "" {
		loss.Groups = s.describer(after).groups(causeOf, limit)
		v.Safe, v.Losses = false, append(v.Losses, loss)
	}
}

func (e eligibility) anyCandidate(c *class) bool {
	for i := range c.replicas {
		if _, cause := e.judge(c, &c.replicas[i]); cause == None && c.replicas[i].wanted {
			return true
		}
	}
	return false
}

// without returns the servers as they would be if those that are not live, and the given ones, got no queries.
func (s *Servers) without(ids []string) *Servers {
	all := slices.Clone(s.all)
	for i := range all {
		switch server := &all[i]; {
		case server.cause != None:
		case !server.Live:
			server.cause = ServerNotLive
		case slices.Contains(ids, server.ID):
			server.cause = ServerStopping
		}
	}
	return indexServers(all)
}

// Named returns the ids of the servers that go by a name: an instance id, a host name with or without its port, or a
// pod name, which is the first label of a host name. A name that fits several stands for all of them.
func (s *Servers) Named(name string) []string {
	var ids []string
	name = strings.TrimSuffix(name, ".")
	for _, server := range s.all {
		// Pinot builds the id from the host name, but either may be set to something else.
		idHost := strings.TrimPrefix(server.ID, "Server_")
		idHost = strings.TrimSuffix(idHost, "_"+strconv.Itoa(server.Port))
		if name == server.ID || hostGoesBy(server.Host, server.Port, name) || hostGoesBy(idHost, server.Port, name) {
			ids = append(ids, server.ID)
		}
	}
	return ids
}

func hostGoesBy(host string, port int, name string) bool {
	if strings.EqualFold(name, host) || strings.EqualFold(name, host+":"+strconv.Itoa(port)) {
		return true
	}
	// Any leading labels will do, as in pod.service.
	_, notAddress := netip.ParseAddr(host)
	return notAddress != nil && len(host) > len(name) && host[len(name)] == '.' && strings.EqualFold(host[:len(name)], name)
}
