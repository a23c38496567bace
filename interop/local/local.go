//go:build interop

// Package local runs the whole daemon inside the calling process, as `broker serve` wires it, on a free loopback port.
package local

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"pinot-router/internal/config"
	"pinot-router/internal/daemon"
)

// Daemon is a running daemon. It is safe for concurrent use.
type Daemon struct {
	*daemon.Daemon
	URL string

	ctx    context.Context // ends when the daemon does
	cancel func()
	ended  chan error
}

// Start follows a cluster, with settings given as KEY=VALUE, and returns once every table is served.
func Start(address, cluster string, settings ...string) (*Daemon, error) {
	args := []string{"--zk-address", address, "--cluster-name", cluster, "--listen", "127.0.0.1:0"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	config.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	store, err := config.Load(config.Sources{Flags: flags})
	if err != nil {
		return nil, err
	}
	origin, err := daemon.FromZooKeeper(store.Config(), zap.NewNop())
	if err != nil {
		return nil, err
	}
	d := &Daemon{ended: make(chan error, 1)}
	if d.Daemon, err = daemon.New(daemon.Options{Origin: origin, Settings: store}); err != nil {
		return nil, err
	}
	listener, url, err := daemon.Listen(store.Config(), zap.NewNop())
	if err != nil {
		return nil, err
	}
	d.URL = url
	d.ctx, d.cancel = context.WithCancel(context.Background())
	go func() {
		defer d.cancel()
		d.ended <- d.Serve(d.ctx, listener)
	}()
	if err := d.Settle(); err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	return d, nil
}

// Settle returns once every earlier write to the cluster is served.
func (d *Daemon) Settle() error {
	ctx, cancel := context.WithTimeout(d.ctx, 10*time.Minute)
	defer cancel()
	return d.Follower().Settle(ctx)
}

// Stop ends the daemon and waits for it. Call it once.
func (d *Daemon) Stop() error {
	d.cancel()
	return <-d.ended
}
