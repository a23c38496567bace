package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
)

func TestUnavailableGivesNoAllClearOnStaleState(t *testing.T) {
	d, tree := daemontest.OnTree(t, synth.Cluster{Tables: []synth.Table{{Config: synth.TableConfig{Name: "t_OFFLINE"}}}})
	if err := tree.Set(synth.ExternalViewPath("t_OFFLINE"), []byte("{")); err != nil {
		t.Fatal(err)
	}
	d.Settle()
	root := newRoot()
	root.SetOut(io.Discard)
	root.SetArgs([]string{"unavailable", "--url", d.URL})
	if err := root.ExecuteContext(t.Context()); err == nil || errors.Is(err, errNo) || !strings.Contains(err.Error(), "stale") {
		t.Errorf("it ended with %v", err)
	}
}

// Such a record makes no table stale, so only the status's finding shows it.
func TestUnavailableGivesNoAllClearWhileAClusterRecordIsUnreadable(t *testing.T) {
	d, tree := daemontest.OnTree(t, synth.Cluster{Instances: synth.Servers("a")})
	require.NoError(t, tree.Set(synth.Server("a").ConfigRecord().Path, []byte("{")))
	d.Settle()
	root := newRoot()
	root.SetOut(io.Discard)
	root.SetArgs([]string{"unavailable", "--url", d.URL})
	err := root.ExecuteContext(t.Context())
	require.ErrorContains(t, err, "cannot tell whether all is well")
	require.NotErrorIs(t, err, errNo, "that is exit code 1, not 2")
}
