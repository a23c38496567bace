package daemon

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"pinot-router/internal/config"
	"pinot-router/internal/follow/capture"
	"pinot-router/internal/history"
	"pinot-router/internal/history/liststate"
	"pinot-router/internal/server/auth"
	"pinot-router/internal/server/capacity"
	"pinot-router/internal/server/proxy"
	"pinot-router/internal/server/wire"
	"pinot-router/internal/taskqueue"
)

// addHistory adds the journal's service, or returns nil if there is no data directory. The store is opened by that
// service, so neither its check nor its faults hold up routing.
func (d *Daemon) addHistory(registerer prometheus.Registerer) *history.Journal {
	cfg := d.opts.Settings.Config().History
	if cfg.DataDir == "" || d.opts.Origin.Recorded { // a snapshot's past must not enter the live cluster's journal
		return nil
	}
	journal := history.New(history.Options{
		Dir:        filepath.Join(cfg.DataDir, "history"),
		Cluster:    d.opts.Origin.Cluster,
		Router:     d.follower.Router(),
		Findings:   d.findings,
		MaxAge:     cfg.MaxAge,
		MaxBytes:   cfg.MaxBytes,
		Store:      liststate.Options{Now: d.opts.Origin.Now},
		Logger:     d.log,
		Registerer: registerer,
	})
	d.services = append(d.services, journal.Run)
	return journal
}

// Journal is the part that keeps history, or nil if none is kept.
func (d *Daemon) Journal() *history.Journal { return d.journal }

// addProxy builds the proxy, or returns nil if it is turned off.
func (d *Daemon) addProxy(registerer prometheus.Registerer) (*proxy.Proxy, error) {
	cfg := d.opts.Settings.Config()
	if !cfg.Proxy.Enabled.Or(d.opts.Origin.ZooKeeper != nil) {
		return nil, nil
	}
	opts := proxy.Options{
		Router:        d.follower.Router(),
		DialTimeout:   cfg.Proxy.DialTimeout,
		HealthTimeout: cfg.Proxy.HealthTimeout,
		WriteTimeout:  cfg.Limits.WriteTimeout,
		MaxInFlight:   cfg.Proxy.MaxInFlight,
		MaxIdle:       capacity.IdleToBrokers(cfg.Limits.Connections),
		Logger:        d.log,
		Registerer:    registerer,
	}
	if cfg.Proxy.TLSEnabled {
		var err error
		opts.TLS, err = auth.ClientTLS(cfg.Proxy.TLS, d.log)
		if err != nil {
			return nil, fmt.Errorf("pinot.router.proxy.tls: %w", err)
		}
	}
	for _, user := range cfg.Access.Users {
		if len(user.RowFiltered) > 0 {
			d.log.Warn("the daemon forwards this user's queries unfiltered; Pinot's brokers apply row filters only with "+
				"pinot.broker.enable.row.column.level.auth=true, and 1.5.1 not to logical tables",
				zap.String("user", user.Name), zap.Strings("tables", user.RowFiltered))
		}
	}
	p := proxy.New(opts)
	d.services = append(d.services, func(ctx context.Context) {
		<-ctx.Done()
		p.Close()
	})
	return p, nil
}

// TaskQueueOptions turns the config into the task queue service's options. Only a real ensemble can be written to.
func TaskQueueOptions(origin Origin, current func() *config.Config) taskqueue.Options {
	cfg := current().TaskQueue
	opts := taskqueue.Options{
		Cluster: origin.Cluster,
		Allow: wire.QueueActions{
			Trim:            cfg.AllowTrim,
			TerminalExpiry:  cfg.AllowTerminalStateExpiry,
			CompletedExpiry: cfg.AllowCompletedExpiry,
			Capacity:        cfg.AllowCapacity,
		},
		Overrides:    func() map[string]int64 { return current().TaskQueue.Overrides },
		Interval:     cfg.Interval,
		Grace:        cfg.Grace,
		ElectionPath: cfg.ElectionPath,
		Now:          origin.Now,
	}
	if origin.ZooKeeper != nil {
		opts.Dialer = origin.ZooKeeper
	}
	return opts
}

// addTaskQueues adds the service, or returns nil if it is turned off.
func (d *Daemon) addTaskQueues(registerer prometheus.Registerer) *taskqueue.Service {
	if !d.opts.Settings.Config().TaskQueue.Enabled {
		return nil
	}
	opts := TaskQueueOptions(d.opts.Origin, d.opts.Settings.Config)
	opts.Logger = d.log
	opts.Registerer = registerer
	service := taskqueue.New(d.opts.Origin.Source, opts)
	d.services = append(d.services, service.Run)
	return service
}

// CaptureOptions turns the config into the options for recording a snapshot.
func CaptureOptions(origin Origin, cfg *config.Config) capture.Options {
	return capture.Options{Source: origin.Source, Cluster: origin.Cluster, Now: origin.Now, Limits: serdeLimits(cfg)}
}

func (d *Daemon) capture(ctx context.Context, w io.Writer) error {
	_, err := capture.Write(ctx, w, CaptureOptions(d.opts.Origin, d.opts.Settings.Config()))
	return err
}
