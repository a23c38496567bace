package plugin_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"pinot-router/internal/server/capacity"
	"pinot-router/internal/server/plugin"
	"pinot-router/internal/sim/daemontest"
)

func TestALargeCallEndsWhenThePluginHangsUp(t *testing.T) {
	running, _ := daemontest.OnTree(t, small(""))
	broker := connect(t, running.URL)
	long := join(or, slices.Repeat([]raw{compare(less, "ts", 1)}, 1000)...)
	request := broker.routeRequest(ask{table: table, servers: all, filter: long, flags: 1})
	require.Greater(t, len(request), capacity.SmallRequest)
	broker.result(request)
	broker.result(request) // the watch leaves the connection usable

	synctest.Test(t, func(t *testing.T) {
		server := plugin.New(plugin.Options{
			Router:     running.Follower().Router(),
			Config:     running.Config.Config,
			Budget:     capacity.NewBudget(1<<30, 1),
			Logger:     zap.NewNop(),
			Registerer: prometheus.NewRegistry(),
			CatchUp: func(context.Context, ...string) error {
				synctest.Wait() // until the end of the input has been seen
				return nil
			},
		})
		greeting := hello(1, 1)
		input := bytes.NewReader(encode(len(greeting), greeting, len(request), request))
		ours, theirs := net.Pipe()
		go server.Serve(ours, bufio.NewReader(input), nil)

		gone := &client{tb: t, in: bufio.NewReader(theirs)}
		gone.frame() // the reply to hello
		rest, err := io.ReadAll(gone.in)
		require.NoError(t, err)
		require.Empty(t, rest)
	})
}
