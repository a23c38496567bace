package routing_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
)

const (
	expiry = 5 * time.Minute
	day    = 86_400_000
)

type assignments = map[string]map[string]string

// twin is routing done the slow way: from maps of names, all over again at each step.
type twin struct {
	ideal, external assignments
	records         map[string]cluster.Segment
	lineage         cluster.Lineage
	strict          bool
	unroutable      string // a server

	built    bool
	was      map[string]routing.Standing
	newSince map[string]time.Time
	counted  map[string]bool
}

func (m *twin) ready(segment, server string) bool {
	return cluster.Serving(m.ideal[segment][server]) && cluster.Serving(m.external[segment][server])
}

func (m *twin) pending(segment string) bool {
	_, listed := m.external[segment]
	pending := !listed
	for server, state := range m.ideal[segment] {
		if seen := m.external[segment][server]; cluster.Serving(state) && seen == "ERROR" {
			return false
		} else if cluster.Serving(state) && (seen == "" || seen == "OFFLINE") {
			pending = true
		}
	}
	return pending
}

func (m *twin) step(now time.Time) {
	standings, newSince, counted := map[string]routing.Standing{}, map[string]time.Time{}, map[string]bool{}
	for segment, states := range m.ideal {
		since := cmp.Or(m.newSince[segment], now)
		if !m.built || m.was[segment] == routing.Hidden {
			since = time.UnixMilli(m.records[segment].Created)
		}
		switch {
		case !slices.ContainsFunc(slices.Collect(maps.Values(states)), cluster.Serving):
			standings[segment] = routing.Offline
		case slices.ContainsFunc(m.lineage, func(e cluster.LineageEntry) bool { return slices.Contains(e.Hidden(), segment) }):
			standings[segment] = routing.Hidden
		case m.was[segment] != routing.Old && m.pending(segment) && now.Sub(since) <= expiry:
			standings[segment], newSince[segment] = routing.New, since
		default:
			standings[segment] = routing.Old
		}
		loaded := slices.Contains(slices.Collect(maps.Values(m.external[segment])), "ONLINE")
		counted[segment] = standings[segment].Routed() && (!m.built || m.counted[segment] || loaded)
	}
	m.built, m.was, m.newSince, m.counted = true, standings, newSince, counted
}

func (m *twin) spoiled(segment, server string) bool {
	group := slices.Sorted(maps.Keys(m.ideal[segment]))
	for other, standing := range m.was {
		if standing == routing.Old && slices.Equal(group, slices.Sorted(maps.Keys(m.ideal[other]))) && !m.ready(other, server) {
			return true
		}
	}
	return false
}

// route says where a replica group selector sends each segment.
func (m *twin) route(requestID int) map[string]string {
	route, busy := map[string]string{}, map[string]bool{}
	for segment, standing := range m.was {
		var candidates []string
		for _, server := range slices.Sorted(maps.Keys(m.ideal[segment])) {
			fits := m.ready(segment, server) || standing == routing.New && (m.strict || cluster.Serving(m.ideal[segment][server]))
			if fits && standing.Routed() && server != m.unroutable && (!m.strict || !m.spoiled(segment, server)) {
				candidates = append(candidates, server)
			}
		}
		if len(candidates) > 0 {
			server := candidates[requestID%len(candidates)]
			route[segment], busy[server] = server, busy[server] || m.ready(segment, server)
		} else if standing == routing.Old {
			route[segment] = "unavailable"
		}
	}
	for segment, server := range route {
		if server != "unavailable" && !busy[server] {
			delete(route, segment)
		} else if server != "unavailable" && !m.ready(segment, server) {
			route[segment] += " optional"
		}
	}
	return route
}

func (m *twin) boundary() string {
	var greatest int64
	for segment, counts := range m.counted {
		if counts {
			greatest = max(greatest, m.records[segment].BoundaryEnd)
		}
	}
	if greatest <= day {
		return ""
	}
	return strconv.FormatInt(greatest-day, 10)
}

// subject is the real thing, given the same inputs.
type subject struct {
	writer *routing.Writer
	table  *routing.Table
}

func newSubject(strict bool) subject {
	config := &cluster.TableConfig{Name: "t_OFFLINE", Type: cluster.Offline, SelectorType: "replicaGroup", UpsertOrDedup: strict, TimeColumn: "ts"}
	schema := cluster.NewSchema(cluster.Column{Name: "ts", DataType: "LONG", TimeFormat: "1:MILLISECONDS:EPOCH"})
	def := query.Define(config, schema, nil, routing.DefaultSettings())
	s := subject{routing.NewWriter(config.Name), routing.NewTable(config.Name, routing.Untried)}
	s.writer.Define(def)
	return s
}

func (s subject) step(m *twin, now time.Time) *routing.Snapshot {
	store := s.writer.Store()
	s.writer.SetLineage(m.lineage)
	s.writer.Commit(store.FromMaps(assignment.Ideal, assignment.Stat{}, nil, m.ideal), store.FromMaps(assignment.External, assignment.Stat{}, nil, m.external))
	for segment := range m.ideal {
		id, _ := s.writer.Lookup(segment)
		s.writer.SetSegment(id, m.records[segment])
	}
	snapshot := s.writer.Publish(now, expiry)
	s.table.SetStatus(routing.TableStatus{Phase: routing.Serving, Snapshot: snapshot})
	return snapshot
}

func (s subject) route(t require.TestingT, servers *routing.Servers, requestID int) map[string]string {
	view := routing.View{
		Cluster:  &routing.Cluster{Catalog: routing.NewCatalog([]*routing.Table{s.table}, nil), Servers: servers},
		Settings: routing.DefaultSettings(),
	}
	answer, err := query.Route(view, query.Request{SQL: "SELECT * FROM t", RequestID: int64(requestID)})
	require.NoError(t, err)
	route := map[string]string{}
	put := func(segments routing.Segments, where string) {
		for segment := range segments.All() {
			route[segment] += where // a segment named twice shows as garbled
		}
	}
	put(answer.Tables[0].Unavailable, "unavailable")
	previous := ""
	for _, share := range answer.Tables[0].Servers {
		require.Greater(t, share.Server.ID, previous)
		previous = share.Server.ID
		put(share.Segments, share.Server.ID)
		put(share.Optional, share.Server.ID+" optional")
	}
	return route
}

func TestEveryStepEqualsTheTwinAndConvergesToAFreshLoad(t *testing.T) {
	hosts := []string{"a", "b", "c"}
	segments := rapid.Custom(func(t *rapid.T) string { return fmt.Sprint("s", rapid.IntRange(0, 7).Draw(t, "n")) })
	replicas := rapid.MapOfN(rapid.SampledFrom(hosts), rapid.SampledFrom([]string{"ONLINE", "ONLINE", "CONSUMING", "OFFLINE", "ERROR"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		m := &twin{ideal: assignments{}, external: assignments{}, records: map[string]cluster.Segment{}, strict: rapid.Bool().Draw(t, "strict")}
		s, now := newSubject(m.strict), time.Unix(1_700_000_000, 0)
		edits := []func(segment string){
			func(segment string) { m.ideal[segment] = replicas.Draw(t, "ideal") },
			func(segment string) { m.ideal[segment] = map[string]string{"a": "ONLINE", "b": "ONLINE"} },
			func(segment string) { m.external[segment] = replicas.Draw(t, "external") },
			func(segment string) { m.external[segment] = map[string]string{"a": "ONLINE", "b": "ONLINE"} },
			func(segment string) { delete(m.ideal, segment) },
			func(segment string) { delete(m.external, segment) },
			func(segment string) {
				m.records[segment] = cluster.Segment{Recorded: true, BoundaryEnd: rapid.Int64Range(0, 9).Draw(t, "end") * day, Created: now.UnixMilli()}
			},
			func(segment string) {
				state := rapid.SampledFrom([]cluster.LineageState{cluster.InProgress, cluster.Completed, cluster.Reverted}).Draw(t, "state")
				m.lineage = cluster.Lineage{{From: []string{segment}, To: []string{segments.Draw(t, "to")}, State: state}}
			},
			func(string) { m.unroutable = rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "unroutable") },
			func(string) {
				now = now.Add(rapid.SampledFrom([]time.Duration{time.Second, 2 * time.Minute, expiry}).Draw(t, "later"))
			},
		}
		for range rapid.IntRange(1, 15).Draw(t, "steps") {
			for range rapid.IntRange(1, 8).Draw(t, "edits") {
				edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")](segments.Draw(t, "segment"))
			}
			var instances []*cluster.Instance
			for _, host := range hosts {
				instances = append(instances, &cluster.Instance{ID: host, ShuttingDown: host == m.unroutable})
			}
			for i := range rapid.SampledFrom([]int{0, 70}).Draw(t, "idle servers") { // among many, a route finds its own otherwise
				instances = append(instances, &cluster.Instance{ID: fmt.Sprint(hosts[i%len(hosts)], i)})
			}
			servers := routing.NewServers(instances, func(string) bool { return true })
			m.step(now)
			snapshot := s.step(m, now)
			for requestID := range 6 {
				if diff := gocmp.Diff(m.route(requestID), s.route(t, servers, requestID)); diff != "" {
					t.Fatalf("request %d (-twin +ours):\n%s", requestID, diff)
				}
			}
			census, unavailable := inspect.TakeCensus(snapshot, servers), 0
			for _, where := range m.route(0) {
				if where == "unavailable" {
					unavailable++
				}
			}
			if census.TotalUnavailable != unavailable {
				t.Fatalf("the census has %d unavailable segments, want %d", census.TotalUnavailable, unavailable)
			}
			if got, err := snapshot.TimeBoundary(); err != nil || cmp.Or(got, &routing.TimeBoundary{}).Value != m.boundary() {
				t.Fatalf("boundary %v (%v), want %q", got, err, m.boundary())
			}
			if fresh := newSubject(m.strict).step(m, now); inspect.Checksum(fresh) != inspect.Checksum(snapshot) {
				t.Fatal("a fresh load of the same inputs has another checksum")
			}
		}
		now, m.external = now.Add(2*expiry), m.ideal
		fresh := newSubject(m.strict)
		servers := routing.NewServers([]*cluster.Instance{{ID: "a"}, {ID: "b"}, {ID: "c"}}, func(string) bool { return true })
		if inspect.Checksum(s.step(m, now)) != inspect.Checksum(fresh.step(m, now)) || !maps.Equal(s.route(t, servers, 1), fresh.route(t, servers, 1)) {
			t.Fatalf("converged on %v, but a fresh load gives %v", s.route(t, servers, 1), fresh.route(t, servers, 1))
		}
	})
}
