package main

import (
	"errors"
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"pinot-router/internal/config"
	"pinot-router/internal/daemon"
)

func newServeCommand() *cobra.Command {
	var snapshot string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Follow a cluster and answer over HTTP",
		Example: "  broker serve --zk-address zk1:2181,zk2:2181/pinot --cluster-name PinotCluster\n" +
			"  broker serve --snapshot cluster.jsonl.gz",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts, stop, err := daemonOptions(cmd)
			if err != nil {
				return err
			}
			defer stop()
			cfg, log := opts.Settings.Config(), opts.Log.Logger
			if snapshot != "" {
				opts.Origin, err = daemon.FromSnapshot(snapshot)
			} else {
				opts.Origin, err = daemon.FromZooKeeper(cfg, log)
			}
			if err != nil {
				return err
			}
			listener, url, err := daemon.Listen(cfg, log)
			if err != nil {
				return err
			}
			d, err := daemon.New(opts)
			if err != nil {
				return errors.Join(err, listener.Close())
			}
			log.Info("serving", zap.String("url", url), zap.String("cluster", opts.Origin.Cluster), zap.String("version", version))
			return d.Serve(cmd.Context(), listener)
		},
	}
	config.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&snapshot, "snapshot", "", "serve a recorded cluster from this `FILE`, with no ZooKeeper")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "zk-address")
	return cmd
}

// loadSettings reads the config of a command that has called config.AddFlags.
func loadSettings(cmd *cobra.Command) (*config.Store, error) {
	return config.Load(config.Sources{Flags: cmd.Flags(), Environ: os.Environ()})
}

// daemonOptions sets the process up for serving. The caller adds an origin, and calls stop when it is done.
func daemonOptions(cmd *cobra.Command) (opts daemon.Options, stop func(), err error) {
	settings, err := loadSettings(cmd)
	if err != nil {
		return opts, nil, err
	}
	log := daemon.NewLog(settings.Config().Log, cmd.ErrOrStderr())
	for _, warning := range settings.Warnings() {
		log.Logger.Warn("doubtful config", zap.String("warning", warning))
	}
	// Go follows a container's CPU limit by itself, but not its memory limit. GOMEMLIMIT wins over this.
	if limit, err := memlimit.Set(); err == nil && limit > 0 && limit < math.MaxInt64 {
		log.Logger.Info("keeping the heap within the memory limit", zap.Int64("bytes", limit))
	}
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	return daemon.Options{Settings: settings, Reload: reload, Log: log, Version: version}, func() { signal.Stop(reload) }, nil
}
