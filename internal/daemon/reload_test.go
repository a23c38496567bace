package daemon_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/daemon"
	"pinot-router/internal/server/wire"
	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/tabletest"
	"pinot-router/internal/zkwatch"
	"pinot-router/internal/zkwatch/memtree"
)

func treeOrigin(tree *memtree.Tree) daemon.Origin {
	return daemon.FromTree(tree, synth.DefaultClusterName)
}

// readerShown is the reader that the metrics name.
func readerShown(d *daemontest.Daemon) (reader string) {
	for _, name := range []string{"compact", "default"} {
		if d.Metric(fmt.Sprintf("pinot_router_assignment_reader_enabled{reader=%q}", name)) == "1" {
			reader += name
		}
	}
	return reader
}

// configMap lays a file out as the kubelet does, and returns what swaps a new version in.
func configMap(t *testing.T) (file string, swap func(content string)) {
	dir := t.TempDir()
	file = filepath.Join(dir, "broker.conf")
	require.NoError(t, os.Symlink("..data/broker.conf", file))
	return file, func(content string) {
		version, err := os.MkdirTemp(dir, "..version")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(version, "broker.conf"), []byte(content), 0o600))
		require.NoError(t, os.Symlink(filepath.Base(version), filepath.Join(dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
}

// fixedRoute is a route that any daemon with the same state gives. The order of the matches changes when a table's
// index is rebuilt, and a balanced choice of replicas with it.
func fixedRoute(t *testing.T, d *daemontest.Daemon, sql string) wire.RouteResponse {
	t.Helper()
	route := daemontest.Decode[wire.RouteResponse](t, d.Route("SET useFixedReplica = true; "+sql))
	route.LagMs = 0
	for _, table := range route.Tables {
		slices.Sort(table.UnavailableSegments)
		for _, server := range table.Servers {
			slices.Sort(server.Segments)
			slices.Sort(server.OptionalSegments)
		}
	}
	return route
}

func TestTheReaderTogglesInARunningDaemonAndRoutesStayTheSame(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedZooKeeper(t))
	reference := synth.NewReference(synth.ReferenceOptions{Segments: 1100}) // enough to be gzipped
	require.NoError(t, reference.Write(r.writer))
	file, swap := configMap(t)
	swap(compactKey + "=true")
	toggled, steady := r.start(zkwatch.Options{}, "--config="+file), r.start(zkwatch.Options{})
	edit := func(content string) { require.NoError(t, os.WriteFile(file, []byte(content), 0o600)) }
	same := func(when string) {
		t.Helper()
		toggled.Settle()
		steady.Settle()
		for _, query := range reference.Queries() {
			require.Equal(t, fixedRoute(t, steady, query.SQL), fixedRoute(t, toggled, query.SQL), "%s, %s", when, query.SQL)
		}
	}
	for i, step := range []struct {
		how, reader string
		write       func(content string)
	}{
		{"an edit", "default", edit},
		{"a symlink swap", "compact", swap},
		{"SIGHUP", "default", func(content string) {
			edit(content)
			toggled.HangUp()
			if readerShown(toggled) != "default" {
				t.Error("SIGHUP waits for the file's next poll")
			}
		}},
	} {
		step.write(fmt.Sprint(compactKey, "=", step.reader == "compact"))
		daemontest.Eventually(t, step.how+" takes effect", func() bool { return readerShown(toggled) == step.reader })
		same("after " + step.how)

		const compactParses = `pinot_router_parse_duration_seconds_count{reader="compact"}`
		before := toggled.Metric(compactParses)
		require.NoError(t, append(reference.Advance(3, 1), reference.Move(i, i+5)...).Apply(r.writer))
		same("after " + step.how + " and a change")
		r.refuse(true)
		r.cut()
		require.NoError(t, reference.Commit().Apply(r.writer))
		r.refuse(false)
		same("after " + step.how + " and a reconnect")
		if used := toggled.Metric(compactParses) != before; used != (step.reader == "compact") {
			t.Errorf("after %s the %s reader is shown, but not at work", step.how, step.reader)
		}
	}

	edit(compactKey + "=perhaps")
	toggled.HangUp()
	if readerShown(toggled) != "default" || !resembles(toggled.Log(), "*"+compactKey+"*keeping the old value*") {
		t.Errorf("a bad value gives the reader %s; the log:\n%s", readerShown(toggled), toggled.Log())
	}
}

func TestTheReaderIsNeverTakenFromTheClusterConfig(t *testing.T) {
	t.Parallel()
	cluster := tabletest.Cluster(tabletest.New("clicks_OFFLINE", "s0"))
	cluster.Config = map[string]string{compactKey: "false"}
	d, tree := daemontest.OnTree(t, cluster)
	wantRouted(t, d, "SELECT * FROM CLICKS", "s0")

	cluster.Config[strings.Replace(compactKey, "broker", "all", 1)] = "false"
	cluster.Config["enable.case.insensitive"] = "false" // which is taken, and shows that the record was read
	require.NoError(t, synth.Put(tree, cluster.ConfigRecord()))
	d.Settle()
	wantRouted(t, d, "SELECT * FROM CLICKS", "404 *")
	if readerShown(d) != "compact" {
		t.Errorf("the reader is %s", readerShown(d))
	}
}
