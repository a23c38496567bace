//go:build interop

package proof

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pinot-router/internal/sim/zktest"
	"pinot-router/interop/jvm"
	"pinot-router/interop/pinot"
)

// cluster is Pinot with a stock broker, a plug-in broker and its two daemons. One goroutine changes it.
type cluster struct {
	site       *pinot.Site
	ensemble   *zktest.Ensemble // nil in the short form, which has one ZooKeeper server
	controller *pinot.Controller
	servers    []*pinot.Server // those that run
	daemons    [2]*daemon
	stock      *broker
	plugin     *broker

	tables                                []*table
	sales, archive, orders, accounts, all *table
	random                                *rand.Rand
	lastID                                int
	total                                 tally // of the plug-in brokers
}

// daemon reaches each ZooKeeper server through a proxy.
type daemon struct {
	*pinot.Daemon
	endpoint
	links []*zktest.Proxy
	down  bool // settle does not wait for it
}

type broker struct {
	*pinot.Broker
	endpoint
	name  string
	stock bool // Pinot routes its queries, with Pinot's faults

	logicalTurn sync.Mutex // a stock broker loses rows when queries of the logical table overlap
}

// brokerConfig turns the failure detector on, and has it try a dead server every second.
var brokerConfig = pinot.Config{
	"pinot.broker.failure.detector.type":                   "CONNECTION",
	"pinot.broker.failure.detector.retry.initial.delay.ms": "1000",
	"pinot.broker.failure.detector.retry.delay.factor":     "1",
	"pinot.broker.failure.detector.max.retries":            "1000",
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{random: rand.New(rand.NewPCG(*seed, 0))}
	dir, err := os.MkdirTemp("", "proof-")
	require.NoError(t, err)
	c.site = &pinot.Site{Cluster: "Proof", Dir: dir}
	if fewSteps() {
		c.site.ZooKeeper = zktest.Start(t).Addr()
	} else {
		c.ensemble = zktest.StartEnsemble(t)
		c.site.ZooKeeper = c.ensemble.Addr()
	}
	t.Cleanup(func() {
		c.site.Close()
		if t.Failed() {
			t.Logf("the seed is %d, and every process's log is in %s", *seed, dir)
			return
		}
		require.NoError(t, os.RemoveAll(dir))
	})

	node, err := c.site.StartNode("controller", jvm.Program{Flags: []string{"-Xmx1g"}})
	require.NoError(t, err)
	c.controller, err = node.StartController()
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, c.startServer(t, node, freePort(t)).Serve())
	}
	for i := range c.daemons {
		c.daemons[i] = c.startDaemon(t)
	}
	brokers := c.startBrokers(t, pinot.BrokerOptions{Name: "stock"}, pinot.BrokerOptions{Name: "plug-in", Config: c.pluginConfig()})
	c.stock = brokers[0]
	c.plugin = brokers[1]
	c.createTables(t)
	c.settle(t)
	return c
}

func freePort(t *testing.T) string {
	port, err := pinot.FreePort()
	require.NoError(t, err)
	return port
}

// startServer starts a server whose pool is its position in c.servers.
func (c *cluster) startServer(t *testing.T, node *pinot.Node, port string) *pinot.Server {
	server, err := node.StartServer(port, len(c.servers))
	require.NoError(t, err)
	c.servers = append(c.servers, server)
	return server
}

func (c *cluster) startDaemon(t *testing.T) *daemon {
	links, config := c.startLinks(t)
	started, err := c.site.StartDaemon(config)
	require.NoError(t, err)
	return &daemon{Daemon: started, endpoint: at(started.URL), links: links}
}

// startLinks puts a proxy before each ZooKeeper server, and returns the config that uses them.
func (c *cluster) startLinks(t *testing.T) (links []*zktest.Proxy, config pinot.Config) {
	var addresses []string
	for address := range strings.SplitSeq(c.site.ZooKeeper, ",") {
		link := zktest.StartProxy(t, address)
		links = append(links, link)
		addresses = append(addresses, link.Addr())
	}
	return links, pinot.Config{"pinot.zk.server": strings.Join(addresses, ",")}
}

func (c *cluster) pluginConfig() pinot.Config {
	return pinot.Plugin(c.daemons[0].Daemon, c.daemons[1].Daemon)
}

// startBrokers starts brokers side by side. They leave the cluster when the test ends.
func (c *cluster) startBrokers(t *testing.T, options ...pinot.BrokerOptions) []*broker {
	t.Helper()
	brokers := make([]*broker, len(options))
	var starting errgroup.Group
	for i, o := range options {
		starting.Go(func() error {
			o.Config = brokerConfig.With(o.Config)
			started, err := c.site.StartBroker(o)
			if err != nil {
				return err
			}
			stock := o.Config["pinot.broker.startable.class"] == "" || o.Config["pinot.router.plugin.mode"] == "shadow"
			brokers[i] = &broker{Broker: started, endpoint: at(started.URL), name: o.Name, stock: stock}
			t.Cleanup(func() { _ = started.Stop() }) // The test may have ended it already.
			return nil
		})
	}
	require.NoError(t, starting.Wait())
	return brokers
}

// startBroker starts one more broker, and waits until it gives every table's rows.
func (c *cluster) startBroker(t *testing.T, options pinot.BrokerOptions) *broker {
	t.Helper()
	b := c.startBrokers(t, options)[0]
	c.settle(t, b)
	return b
}

// settle waits until the servers hold every write, and the daemons, the two brokers and any others route to them.
// From then on, every answer must show those writes.
func (c *cluster) settle(t *testing.T, others ...*broker) {
	t.Helper()
	c.settleFor(t, c.everyTable(others...))
}

// settleFor is settle for some brokers and tables.
func (c *cluster) settleFor(t *testing.T, load traffic) {
	t.Helper()
	eventually(t, func() error {
		var checks errgroup.Group
		for _, table := range load.tables {
			checks.Go(func() error { return c.settled(table, load.brokers) })
		}
		return checks.Wait()
	})
	for _, table := range load.tables {
		table.oracle.settle()
	}
}

func (c *cluster) settled(table *table, brokers []*broker) error {
	want, err := c.segments(table)
	if err != nil {
		return err
	}
	var routers []endpoint
	for _, d := range c.daemons {
		if !d.down && !table.pinotOnly {
			routers = append(routers, d.endpoint)
		}
	}
	for _, b := range brokers {
		routers = append(routers, b.endpoint)
	}
	for _, router := range routers {
		if err := router.routes(table, want); err != nil {
			return fmt.Errorf("%s: %w", router.url, err)
		}
	}
	for _, b := range brokers {
		if err := b.shows(table.everyRow()); err != nil {
			return err
		}
	}
	return nil
}

// segments returns the segments that a query should read, by physical table, once the servers hold every write.
func (c *cluster) segments(table *table) (map[string][]string, error) {
	segments := map[string][]string{}
	for _, name := range table.physical() {
		rows, err := c.loaded(name)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(name, "_OFFLINE") {
			segments[name] = slices.Sorted(maps.Keys(table.offline.segments))
			err = table.offline.heldIn(rows)
		} else {
			segments[name] = slices.Sorted(maps.Keys(rows))
			err = table.realtime.heldIn(rows)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return segments, nil
}

func (o *offlineHalf) heldIn(loaded map[string]int) error {
	for name, rows := range o.segments {
		if loaded[name] != len(rows) {
			return fmt.Errorf("segment %s has %d rows, not %d", name, loaded[name], len(rows))
		}
	}
	return nil
}

func (r *realtimeHalf) heldIn(loaded map[string]int) error {
	published := len(r.days) * rowsPerDay // to each partition
	total := 0
	for _, rows := range loaded {
		total += rows
	}
	if total != partitions*published || len(loaded) != partitions*(published/segmentRows+1) {
		return fmt.Errorf("each partition has had %d rows, and the segments hold %v", published, loaded)
	}
	return nil
}

// assignment is the states of a table's replicas, by segment and server.
type assignment map[string]map[string]string

// assignment reads a physical table's "idealstate" or "externalview".
func (c *cluster) assignment(table, kind string) (assignment, error) {
	var halves struct{ Offline, Realtime assignment }
	err := c.controller.In(table).Do(http.MethodGet, "/tables/"+table+"/"+kind, nil, &halves)
	if strings.HasSuffix(table, "_OFFLINE") {
		return halves.Offline, err
	}
	return halves.Realtime, err
}

// loaded returns the rows in each segment of a physical table, once all running replicas agree and are in their state.
func (c *cluster) loaded(table string) (map[string]int, error) {
	ideal, idealErr := c.assignment(table, "idealstate")
	view, viewErr := c.assignment(table, "externalview")
	if err := errors.Join(idealErr, viewErr); err != nil {
		return nil, err
	}
	rows := map[string]int{}
	for _, server := range c.servers {
		report, err := server.Report()
		if err != nil {
			return nil, err
		}
		for segment, replicas := range ideal {
			want := replicas[server.Instance]
			if got := view[segment][server.Instance]; got != want {
				return nil, fmt.Errorf("%s is %q on %s, not %q", segment, got, server.Instance, want)
			}
			if want == "" {
				continue
			}
			held := report.Rows[table][segment]
			if elsewhere, ok := rows[segment]; ok && held != elsewhere {
				return nil, fmt.Errorf("%s has %d rows on %s, and %d elsewhere", segment, held, server.Instance, elsewhere)
			}
			rows[segment] = held
		}
	}
	return rows, nil
}

// routes returns an error unless Pinot's debug routes give these segments and the table's time boundary.
func (e endpoint) routes(table *table, want map[string][]string) error {
	for name, segments := range want {
		var route map[string]map[string][]string
		if err := e.get("/debug/routingTable/"+name, &route); err != nil {
			return err
		}
		got := slices.Concat(slices.Collect(maps.Values(route[name]))...)
		slices.Sort(got)
		if !slices.Equal(got, segments) {
			return fmt.Errorf("the route has %v, not %v", got, segments)
		}
	}
	if table.offline == nil || table.realtime == nil {
		return nil
	}
	var boundary struct{ TimeValue string }
	if err := e.get("/debug/timeBoundary/"+table.name, &boundary); err != nil {
		return err
	}
	if want := strconv.Itoa(table.offline.lastDay - 1); boundary.TimeValue != want {
		return fmt.Errorf("the time boundary is %s, not %s", boundary.TimeValue, want)
	}
	return nil
}
