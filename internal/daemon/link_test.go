package daemon_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/daemon"
	"pinot-router/internal/server/wire"
	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/tabletest"
	"pinot-router/internal/sim/zktest"
	"pinot-router/internal/zkwatch"
)

// oneLink turns off the task queues' link, for tests that break or count single requests.
const oneLink = "pinot.router.taskQueue.enabled=false"

func TestLinkCutForLessThanTheSession(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	r.start(zkwatch.Options{})
	r.survives(r.cut, nil)
}

func TestLinkCutForLongerThanTheSession(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{SessionTimeout: 3 * time.Second, ConnectTimeout: 5 * time.Second})
	r.survives(r.proxies[0].Hold, func() {
		daemontest.Eventually(t, "the session has expired", func() bool { // two of its seconds were spent in silence
			seconds, _ := strconv.Atoi(d.Route(early).Header.Get(wire.StaleSecondsHeader))
			return seconds >= 2
		})
		r.proxies[0].Release()
	})
	if !strings.Contains(d.Log(), "silent for 2s") {
		t.Errorf("the log does not give the cause:\n%s", d.Log())
	}
}

func TestZooKeeperDownAtStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	r.refuse(true)
	d := daemontest.Start(t, daemon.Origin{}, "--zk-address="+r.address(), "--cluster-name="+r.name)
	awaitRouted(t, d, early, "503 *the cluster has not been read yet*"+r.address()+"*")
	for path, want := range map[string]int{
		"/health/liveness": 200, "/health/readiness": 503, "/health": 503, "/metrics": 200,
		"/debug/routingTable/clicks": 503, "/debug/timeBoundary/clicks": 503, "/debug/routingTable/nothing": 503, "/v1/tables": 503,
	} {
		if got := d.Get(path); got.Status != want {
			t.Errorf("%s: %d %s, want %d", path, got.Status, got.Body, want)
		}
	}
	if !strings.Contains(d.Log(), r.address()) {
		t.Errorf("the log does not name the address:\n%s", d.Log())
	}
	r.refuse(false)
	r.attach(d)
}

func TestHostNameMovesToANewAddress(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t), sharedZooKeeper(t))
	// The dialer stands in for the network, as only Linux has loopback addresses beyond the first.
	pods := map[string]*zktest.Proxy{"127.0.0.2:2181": r.proxies[0], "127.0.0.3:2181": r.proxies[1]}
	var ip atomic.Value
	ip.Store("127.0.0.2")
	r.start(zkwatch.Options{
		Address:    "zk.test",
		LookupHost: func(context.Context, string) ([]string, error) { return []string{ip.Load().(string)}, nil },
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return net.Dial("tcp", pods[address].Addr())
		},
	})
	r.survives(r.proxies[0].Close, func() { ip.Store("127.0.0.3") })
}

func TestZnodeDeletedAndRecreatedAtTheSameVersion(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{})
	recreate := func(records ...synth.Record) {
		for _, record := range records {
			require.NoError(t, r.writer.Delete(record.Path))
			require.NoError(t, synth.Put(r.writer, record))
		}
	}
	recreate(tabletest.Segment("s0", 2, 900).Record("clicks_OFFLINE"), r.clicks.ExternalView())
	awaitRouted(t, d, "SELECT * FROM clicks WHERE ts = 500", "s0")

	// Unseen, and with the same length too.
	r.refuse(true)
	r.cut()
	r.clicks.Segments[0].Name = "z0"
	recreate(r.clicks.Segments[0].Record("clicks_OFFLINE"), r.clicks.IdealState(), r.clicks.ExternalView(),
		tabletest.Segment("o", 2, 900).Record("orders_OFFLINE"))
	awaitRouted(t, d, early, "s0 stale: *")
	r.refuse(false)
	r.converges()
	wantRouted(t, d, "SELECT * FROM orders WHERE ts = 500", "o")
}

func TestListingOrReadFailsMidway(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{}, oneLink)
	for op, replies := range map[zktest.Op]int{zktest.OpGetChildren: 5, zktest.OpMultiRead: 6, zktest.OpGetData: 2, zktest.OpExists: 6} {
		for skip := range replies {
			var torn <-chan struct{}
			r.survives(r.cut, func() { torn = r.proxies[0].CutMidReply(op, skip) })
			select {
			case <-torn:
			default:
				t.Fatalf("reply %d to operation %d was never sent", skip, op)
			}
		}
	}
	if log := d.Log(); strings.Contains(log, "deleted") || strings.Contains(log, "no longer following") {
		t.Errorf("a table was dropped:\n%s", log)
	}
}

func TestTheAuditRepairsAndCountsASwallowedEvent(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{}, oneLink, "pinot.router.auditInterval=200ms")
	disabled := synth.Server("b")
	disabled.Disabled = true
	r.clicks.Segments[0].Ideal = synth.Online("Server_a_8098", "Server_b_8098")
	for i, record := range []synth.Record{
		tabletest.Segment("s0", 1, 900).Record("clicks_OFFLINE"), r.clicks.IdealState(), r.clicks.ExternalView(), disabled.ConfigRecord(),
	} {
		swallowed := r.proxies[0].SwallowNextEvent()
		require.NoError(t, synth.Put(r.writer, record))
		if path := <-swallowed; path != "/"+r.name+record.Path {
			t.Fatalf("swallowed %s", path)
		}
		daemontest.Eventually(t, record.Path+" is repaired", func() bool {
			return metricValue(t, d, "pinot_router_audit_repairs_total") == float64(i+1)
		})
	}
	d.Settle()
	wantRouted(t, d, "SELECT * FROM clicks WHERE ts = 500", "s0")
	wantFreshLoad(t, d, sharedZooKeeper(t).Addr(), r.name)
}

// After an outage, the only word of a changed record is an event in answer to the daemon's question.
func TestTheAuditRepairsWhatAReconnectionWasNotToldOf(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	table := tabletest.New("many_OFFLINE")
	for i := range 40 { // enough to ask about them, and not to read them all
		table.Segments = append(table.Segments, tabletest.Segment(fmt.Sprint("s", i), 1, 100))
	}
	require.NoError(t, synth.Put(r.writer, table))
	d := r.start(zkwatch.Options{}, oneLink, "pinot.router.auditInterval=200ms")
	r.refuse(true)
	r.cut()
	// The second write is heard of, and so the daemon has no doubt about the time before it.
	lost, heard := tabletest.Segment("s0", 500, 600).Record("many_OFFLINE"), tabletest.Segment("s1", 500, 600).Record("many_OFFLINE")
	require.NoError(t, synth.Put(r.writer, lost, heard))
	swallowed := r.proxies[0].SwallowNextEvent()
	r.refuse(false)
	require.Equal(t, "/"+r.name+lost.Path, <-swallowed)
	daemontest.Eventually(t, "the record is repaired", func() bool { return metricValue(t, d, "pinot_router_audit_repairs_total") > 0 })
	d.Settle()
	wantRouted(t, d, "SELECT * FROM many WHERE ts = 500", "s0 s1")
}

func TestServerWithoutPersistentWatches(t *testing.T) {
	t.Parallel()
	for name, option := range map[string]zktest.Option{"3.5": zktest.Version(zktest.Legacy), "optimized": zktest.OptimizedWatches()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, zktest.Start(t, option))
			d := r.start(zkwatch.Options{})
			for range 3 { // each watch fires once
				r.change()
				r.converges()
			}
			r.survives(r.cut, nil)

			visits := tabletest.New("visits_OFFLINE", "a", "b")
			for range 2 {
				require.NoError(t, synth.Put(r.writer, visits))
				awaitRouted(t, d, "SELECT * FROM visits", "a b")
				replaced := visits
				replaced.Lineage = []synth.LineageEntry{{From: []string{"a"}, To: []string{"b"}, State: "COMPLETED"}}
				require.NoError(t, synth.Put(r.writer, replaced.LineageRecord()))
				awaitRouted(t, d, "SELECT * FROM visits", "b")
				require.NoError(t, visits.Drop().Apply(r.writer))
				awaitRouted(t, d, "SELECT * FROM visits", "404 *")
			}
			if d.Metric(fmt.Sprintf(`pinot_router_zookeeper_link_info{host=%q,watches="one-shot"}`, r.address())) != "1" {
				t.Error("no metric shows the one-shot watches")
			}
		})
	}
}

func TestWritesThatOutpaceParsingAreMergedAndEndOnTheLast(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{}, "pinot.router.minRoundInterval=1ns")
	reference := synth.NewReference(synth.ReferenceOptions{Segments: 2000})
	require.NoError(t, reference.Write(r.writer))
	there, back := reference.Move(0, 64), reference.Move(64, 128)
	require.NoError(t, r.writer.SetAll(func(yield func(string, []byte) bool) {
		for range 250 {
			for _, write := range append(there, back...) {
				if !yield(write.Path, write.Data) {
					return
				}
			}
		}
	}))
	require.NoError(t, reference.Commit().Apply(r.writer))
	daemontest.Eventually(t, "the last write is served", func() bool {
		answer, err := tryRoute(d, "SELECT * FROM events_REALTIME")
		return err == nil && !answer.Stale && len(namedSegments(answer)) == 2001
	})
	d.Settle()
	wantFreshLoad(t, d, sharedZooKeeper(t).Addr(), r.name)
	if parses := metricValue(t, d, `pinot_router_parse_duration_seconds_count{reader="compact"}`); parses >= 1000 {
		t.Errorf("1,000 writes cost %v parses", parses)
	}
}

func TestAChangeLeftUnappliedIsStale(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{}, "pinot.router.minRoundInterval=1h", "pinot.router.staleAfter=100ms")
	r.change()
	awaitRouted(t, d, early, "s0 stale: *waiting to be applied")
	// With so short a staleAfter, a table is fresh only just after a heartbeat. One with a backlog never is.
	awaitRouted(t, d, "SELECT * FROM orders", "o")
}

func TestLinkThatFlapsFasterThanAFullPass(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	// A full pass takes 68 requests for these records, though none exists, and each link dies at its 50th.
	wide := tabletest.New("wide_OFFLINE")
	for i := range 17_000 {
		wide.Segments = append(wide.Segments, tabletest.Segment(fmt.Sprintf("w%05d", i), 1, 100))
	}
	require.NoError(t, synth.Put(r.writer, wide.Schema.Record("wide"), wide.Config, wide.IdealState(), wide.ExternalView()))
	var flapping atomic.Bool
	d := r.start(zkwatch.Options{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		if flapping.Load() {
			r.proxies[0].CutMidReply(zktest.OpMultiRead, 50)
		}
		return net.Dial(network, address)
	}}, oneLink)

	r.refuse(true)
	r.cut()
	for _, i := range []int{0, 9000, 16_999} {
		require.NoError(t, synth.Put(r.writer, tabletest.Segment(wide.Segments[i].Name, 500, 600).Record("wide_OFFLINE")))
	}
	flapping.Store(true)
	r.refuse(false)
	daemontest.Eventually(t, "every record has been reached", func() bool {
		view := d.Follower().Router().View()
		table := view.Catalog.Table("wide_OFFLINE")
		return view.Staleness(table, table.Status()).Is() && table.Status().Snapshot.Index().Counts().TimesMissing == 17_000-3
	})
	if answer, err := tryRoute(d, "SELECT * FROM wide WHERE ts = 50"); err != nil || !answer.Stale || answer.Tables[0].NumPrunedSegments != 3 {
		t.Errorf("while the link flaps: stale %t, %v", answer.Stale, err)
	}
	flapping.Store(false)
	r.converges()
	d.Settle()
	if answer, err := tryRoute(d, "SELECT * FROM wide WHERE ts = 50"); err != nil || answer.Stale {
		t.Errorf("afterwards: %s, %v", answer.StaleReason, err)
	}
}

func TestClusterRebuiltUnderANewRoot(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := r.start(zkwatch.Options{})
	r.refuse(true)
	r.cut()
	require.NoError(t, r.writer.DeleteRoot())
	r.refuse(false)
	awaitRouted(t, d, early, `s0 stale: *has no cluster "`+r.name+`"*`)

	require.NoError(t, synth.Put(r.writer, synth.Cluster{}))
	awaitRouted(t, d, early, "s0 stale: *missing since the cluster's root was re-created")
	r.clicks.Segments = []synth.Segment{tabletest.Segment("s0", 500, 600), tabletest.Segment("s1", 1, 100)}
	require.NoError(t, synth.Put(r.writer, r.cluster()))
	r.converges()
}

func TestPastTheStalenessLimitRoutesAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	d := daemontest.Start(t, daemontest.ZooKeeper(t, r.address(), r.name), "pinot.router.maxStaleness=100ms")
	awaitRouted(t, d, early, "s0")
	r.refuse(true)
	r.cut()
	awaitRouted(t, d, early, "503 *longer than the limit of 100ms: ZooKeeper is unreachable*")
	for _, path := range []string{"/debug/routingTable/clicks", "/debug/timeBoundary/clicks", "/debug/routingTable/sql?query=SELECT+*+FROM+clicks_OFFLINE"} {
		if got := d.Get(path); got.Status != http.StatusServiceUnavailable || got.Header.Get("Retry-After") == "" {
			t.Errorf("%s: %d %s, %v", path, got.Status, got.Body, got.Header)
		}
	}
	if got := d.Get("/health/liveness"); got.Status != http.StatusOK {
		t.Errorf("liveness: %d", got.Status)
	}
	r.refuse(false)
	awaitRouted(t, d, early, "s0")
}
