//go:build soak

package daemon_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/zktest"
	"pinot-router/internal/zkwatch"
)

var (
	soakSeed    = flag.Uint64("soak.seed", 1, "picks the writes, the faults and the queries; how they interleave is up to the machine")
	soakFaults  = flag.Int("soak.faults", 200, "the least number of faults")
	soakChanges = flag.Int("soak.changes", 100_000, "the least number of znodes written")
)

// soak is two daemons, one for each reader, that follow three servers through fault proxies.
type soak struct {
	t        *testing.T
	random   *rand.Rand // for the faults
	ensemble *zktest.Ensemble
	proxies  []*zktest.Proxy
	writer   *zktest.Writer
	daemons  []*daemontest.Daemon

	faults                  map[string]int
	armed                   []func() bool // each reports whether its fault has struck, and then counts it
	changes, answers, stale int
}

// The soak runs in epochs. Each starts with the daemons caught up, so it is known which segments are routable throughout.
func TestSoakOfFaultsChangesAndQueries(t *testing.T) {
	s := &soak{t: t, random: rand.New(rand.NewPCG(*soakSeed, 2)), ensemble: zktest.StartEnsemble(t), faults: map[string]int{}}
	world := newSoakWorld(t, *soakSeed)
	s.writer = s.ensemble.Cluster(t, "soak")
	require.NoError(t, synth.Put(s.writer, world.cluster()))
	var hosts []string
	for _, server := range s.ensemble.Servers {
		proxy := zktest.StartProxy(t, server.Addr())
		s.proxies, hosts = append(s.proxies, proxy), append(hosts, proxy.Addr())
	}
	for _, compact := range []bool{true, false} {
		s.daemons = append(s.daemons, daemontest.Start(t, daemontest.ZooKeeperWith(t, zkwatch.Options{
			Address: strings.Join(hosts, ","), Cluster: "soak", SessionTimeout: 3 * time.Second, ConnectTimeout: 5 * time.Second,
		}), "pinot.router.auditInterval=1s", fmt.Sprint(compactKey, "=", compact)))
	}
	s.converge()
	s.awaitAudits()
	goroutines, descriptors := s.resources()

	for epoch := 0; s.totalFaults() < *soakFaults || s.changes < *soakChanges; epoch++ {
		before := world.logRange()
		plan := world.epoch()
		stopAsking := s.ask(uint64(epoch), map[string]slotRange{"rollups": {0, rollupSlots - 1}, "logs": {world.logRange().first, before.last}})
		const faultsPerEpoch = 6
		part := 0
		for steps := range slices.Chunk(plan, len(plan)/faultsPerEpoch+1) {
			written := make(chan error)
			go func() { written <- s.apply(steps) }()
			time.Sleep(s.upTo(40 * time.Millisecond))
			part++
			if epoch%6 == 2 && part == 3 {
				s.restart(epoch%12 == 2)
			} else {
				s.fault()
			}
			require.NoError(t, <-written)
		}
		s.converge()
		stopAsking()
		if t.Failed() {
			t.Fatalf("in epoch %d of -soak.seed=%d", epoch, *soakSeed)
		}
	}

	// A leak of one for each fault of any one kind would pass the allowance, which is for links between their attempts.
	const allowance = 4
	defer func() {
		if t.Failed() {
			g, d := s.resources()
			t.Logf("there are %d goroutines and %d descriptors", g, d)
			require.NoError(t, pprof.Lookup("goroutine").WriteTo(t.Output(), 1))
		}
	}()
	daemontest.Eventually(t, fmt.Sprintf("%d goroutines and %d descriptors are left, as at first", goroutines, descriptors), func() bool {
		g, d := s.resources()
		return g <= goroutines+allowance && d <= descriptors+allowance
	})
	if s.stale == 0 || s.stale == s.answers {
		t.Errorf("%d of %d answers were stale", s.stale, s.answers)
	}
	t.Logf("seed %d: %d faults %v, %d znodes written, %d answers checked (%d stale), %s and %s links, %s lost events repaired",
		*soakSeed, s.totalFaults(), s.faults, s.changes, s.answers, s.stale, s.daemons[0].Metric("pinot_router_zookeeper_connects_total"),
		s.daemons[1].Metric("pinot_router_zookeeper_connects_total"), s.daemons[0].Metric("pinot_router_audit_repairs_total"))
}

func (s *soak) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

func (s *soak) totalFaults() (total int) {
	s.armed = slices.DeleteFunc(s.armed, func(struck func() bool) bool { return struck() })
	for _, n := range s.faults {
		total += n
	}
	return total
}

func (s *soak) apply(steps []soakStep) error {
	for _, step := range steps {
		var err error
		s.changes += len(step)
		if len(step) == 1 {
			err = synth.Change(step).Apply(s.writer)
		} else {
			err = s.writer.Do(func(session *zkwatch.Session) error {
				var ops []any
				for _, write := range step {
					ops = append(ops, &zk.SetDataRequest{Path: session.Root + write.Path, Data: write.Data, Version: -1})
				}
				_, err := session.Conn.Multi(ops...)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *soak) eachProxy(do func(*zktest.Proxy)) {
	for _, proxy := range s.proxies {
		do(proxy)
	}
}

// countWhen counts a fault that strikes later, if it does.
func countWhen[T any](s *soak, kind string, struck <-chan T) {
	s.armed = append(s.armed, func() bool {
		select {
		case <-struck:
			s.faults[kind]++
			return true
		default:
			return false
		}
	})
}

// fault causes one, and returns once it is over.
func (s *soak) fault() {
	lasts, pick := s.upTo(300*time.Millisecond), s.random.IntN(12)
	inUse := slices.MaxFunc(s.proxies, func(a, b *zktest.Proxy) int {
		openA, _ := a.Connections()
		openB, _ := b.Connections()
		return openA - openB
	})
	switch n := s.random.IntN(100); {
	case n < 20:
		s.faults["cut"]++
		s.eachProxy(func(p *zktest.Proxy) { p.Cut() })
	case n < 35:
		s.faults["outage"]++
		s.eachProxy(func(p *zktest.Proxy) { p.Refuse(true); p.Cut() })
		time.Sleep(lasts)
		s.eachProxy(func(p *zktest.Proxy) { p.Refuse(false) })
	case n < 53:
		kind := "stall"
		if n < 38 {
			kind, lasts = "session expiry", 3500*time.Millisecond
		}
		s.faults[kind]++
		s.eachProxy(func(p *zktest.Proxy) { p.Hold() })
		time.Sleep(lasts)
		s.eachProxy(func(p *zktest.Proxy) { p.Release() })
	case n < 73:
		op := []zktest.Op{zktest.OpGetData, zktest.OpExists, zktest.OpMultiRead, zktest.OpGetChildren}[pick%4]
		countWhen(s, "torn reply", inUse.CutMidReply(op, pick/4))
	case n < 86:
		countWhen(s, "swallowed event", inUse.SwallowNextEvent())
	case n < 93:
		s.faults["frozen server"]++
		server := s.ensemble.Servers[pick%3]
		require.NoError(s.t, server.Freeze())
		time.Sleep(lasts)
		require.NoError(s.t, server.Thaw())
	default:
		s.faults["lagging follower"]++
		follower, err := s.ensemble.Follower()
		require.NoError(s.t, err)
		catchUp := s.ensemble.Lag(follower)
		time.Sleep(lasts)
		catchUp()
	}
}

func (s *soak) restart(leader bool) {
	kind, find := "follower killed", s.ensemble.Follower
	if leader {
		kind, find = "leader killed", s.ensemble.Leader
	}
	s.faults[kind]++
	server, err := find()
	require.NoError(s.t, err)
	require.NoError(s.t, server.Restart())
	_, err = s.ensemble.Leader()
	require.NoError(s.t, err)
}

// ask checks answers until it is stopped. Every query must be answered, stale or not.
func (s *soak) ask(epoch uint64, routable map[string]slotRange) (stop func()) {
	var asking sync.WaitGroup
	stopped, random := make(chan struct{}), rand.New(rand.NewPCG(*soakSeed, 3+epoch))
	asking.Go(func() {
		for tick := time.Tick(10 * time.Millisecond); ; {
			d, table := random.IntN(len(s.daemons)), []string{"rollups", "rollups", "logs"}[random.IntN(3)]
			sql, asked := "SELECT * FROM "+table, routable[table]
			if random.IntN(2) == 0 {
				asked.first += random.IntN(asked.last - asked.first)
				asked.last = asked.first + random.IntN(50)
				sql += fmt.Sprintf(" WHERE ts BETWEEN %d AND %d", anchor(asked.first), anchor(asked.last))
			}
			answer, err := tryRoute(s.daemons[d], sql)
			if err == nil {
				err = checkSlots(answer, asked, routable[table])
			}
			if err != nil {
				s.t.Errorf("daemon %d, %s: %v", d, sql, err)
				return
			}
			s.answers++
			if answer.Stale {
				s.stale++
			}
			select {
			case <-tick:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		asking.Wait()
	}
}

// converge waits, with no further write or sync, until each daemon equals a fresh load.
func (s *soak) converge() {
	fresh := daemontest.Start(s.t, daemontest.ZooKeeper(s.t, s.ensemble.Addr(), "soak"), oneLink)
	fresh.Settle()
	sums := checksums(s.t, fresh)
	defer func() {
		if !s.t.Failed() {
			return
		}
		s.t.Logf("the fresh load: %s", fresh.Get("/v1/tables?checksum=true").Body)
		for i, d := range s.daemons {
			s.t.Logf("daemon %d: %s\n%s", i, d.Get("/v1/tables?checksum=true").Body, routeDifference(d, fresh, sums))
		}
		require.NoError(s.t, pprof.Lookup("goroutine").WriteTo(s.t.Output(), 1))
	}()
	for i, d := range s.daemons {
		daemontest.Eventually(s.t, fmt.Sprintf("daemon %d equals a fresh load", i), func() bool {
			return d.Follower().Ready() && maps.Equal(checksums(s.t, d), sums) && routeDifference(d, fresh, sums) == ""
		})
	}
	require.NoError(s.t, fresh.Stop())
}

// awaitAudits returns once the audits have opened their side sessions, which stay open as long as audits are this frequent.
func (s *soak) awaitAudits() {
	const checks = "pinot_router_segment_record_checks_total"
	for _, d := range slices.Repeat(s.daemons, 3) {
		before := d.Metric(checks)
		daemontest.Eventually(s.t, "an audit has run", func() bool { return d.Metric(checks) != before })
	}
}

func (s *soak) resources() (goroutines, descriptors int) {
	for _, d := range s.daemons {
		d.Client.CloseIdleConnections()
	}
	open, err := os.ReadDir("/dev/fd")
	require.NoError(s.t, err)
	return runtime.NumGoroutine(), len(open)
}
