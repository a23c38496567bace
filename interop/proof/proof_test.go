//go:build interop

package proof

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/interop/isolate"
	"pinot-router/interop/pinot"
)

var (
	seed      = flag.Uint64("seed", 1, "decides the rows and the queries")
	everyStep = flag.Bool("every-step", false, "with -short, run every step, at the short form's sizes")
)

// fewSteps is true of the form that CI runs.
func fewSteps() bool { return testing.Short() && !*everyStep }

func TestMain(m *testing.M) {
	isolate.Init()
	m.Run()
}

func TestInteropPlugin(t *testing.T) {
	require.NoError(t, pinot.Build(t.Context()))
	if isolate.Test(t) {
		return
	}
	c := startCluster(t)
	// Each step starts from a settled cluster, so -run can pick any of them.
	for _, step := range []struct {
		name  string
		run   func(*testing.T)
		short bool
	}{
		{"at rest", c.atRest, true},
		{"a busy logical table", c.busyLogicalTable, true},
		{"other queries", c.otherQueries, true},
		{"uploads", c.uploads, true},
		{"commits", c.commits, true},
		{"replacements", c.replacements, true},
		{"metrics", c.metricsGoOn, true},
		{"table configs", c.tableConfigs, false},
		{"one daemon fails", c.oneDaemonFails, true},
		{"both daemons fail", c.bothDaemonsFail, true},
		{"adoption", c.adoption, false},
		{"readiness", c.readiness, false},
		{"one daemon lags", c.oneDaemonLags, true},
		{"both daemons lag", c.bothDaemonsLag, false},
		{"other daemons", c.otherDaemons, false},
		{"election", c.election, false},
		{"outage", c.outage, false},
		{"adaptive selection", c.adaptiveSelection, false},
		{"forwarding", c.forwarding, true},
		{"forwarding past a dead broker", c.forwardingPastADeadBroker, false},
		{"TLS and credentials", c.secured, false},
		{"a third server", c.thirdServer, true},
	} {
		if fewSteps() && !step.short {
			continue
		}
		if !t.Run(step.name, step.run) {
			c.settle(t)
		}
	}
	t.Logf("all plug-in brokers together: %v", c.total)
}
