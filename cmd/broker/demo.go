package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"pinot-router/internal/api"
	"pinot-router/internal/config"
	"pinot-router/internal/daemon"
	"pinot-router/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var segments int
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve a generated cluster that keeps changing",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, segments) },
	}
	config.AddFlags(cmd.Flags())
	for _, unused := range []string{"zk-address", "cluster-name"} {
		cmd.Flags().Lookup(unused).Hidden = true
	}
	cmd.Flags().IntVar(&segments, "segments", demo.DefaultSegments, "the `N`umber of segments in the events table")
	return cmd
}

func runDemo(cmd *cobra.Command, segments int) error {
	if segments < 1 {
		return fmt.Errorf("--segments must be positive, not %d", segments)
	}
	opts, stop, err := daemonOptions(cmd)
	if err != nil {
		return err
	}
	defer stop()
	listener, url, err := daemon.Listen(opts.Settings.Config(), opts.Log.Logger)
	if err != nil {
		return err
	}
	defer listener.Close()

	bar := newProgress(cmd.ErrOrStderr(), "Generating segments")
	cluster, err := demo.Build(cmd.Context(), demo.Options{Segments: segments, Progress: bar.set})
	if bar.end(); err != nil {
		return err
	}
	opts.Origin = daemon.FromTree(cluster.Tree(), demo.ClusterName)
	d, err := daemon.New(opts)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() error { return d.Serve(ctx, listener) })
	group.Go(func() error { return showDemo(ctx, cmd.OutOrStdout(), url, d, cluster) })
	return group.Wait()
}

// showDemo waits for the first load, says what to try, and keeps the cluster changing.
func showDemo(ctx context.Context, out io.Writer, url string, d *daemon.Daemon, cluster *demo.Cluster) error {
	if d.Follower().Settle(ctx) != nil {
		return nil // interrupted
	}
	fmt.Fprintf(out, "\nThe demo cluster is served at %s and keeps changing. Ctrl-C ends it. Try:\n", url)
	for _, example := range demo.Examples() {
		var body strings.Builder
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(api.RouteRequest{SQL: example.SQL}); err != nil {
			return err
		}
		fmt.Fprintf(out, "\n  # %s\n  curl -s %s/v1/route -d %s\n", example.Shows, url, shellQuote(strings.TrimSpace(body.String())))
	}
	fmt.Fprintf(out, "\n  # The daemon's metrics\n  curl -s %s/metrics | grep ^pinot_router\n\n", url)
	return cluster.Run(ctx)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
