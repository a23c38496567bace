package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"pinot-router/internal/config"
	"pinot-router/internal/server/auth"
	"pinot-router/internal/server/capacity"
)

// Listen opens the configured address, with TLS if that is configured, and returns the URL that reaches it.
func Listen(cfg *config.Config, log *zap.Logger) (net.Listener, string, error) {
	secure, err := auth.ServerTLS(cfg.HTTP.TLS, log)
	if err != nil {
		return nil, "", err
	}
	socket, err := net.Listen("tcp", cfg.HTTP.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("cannot serve on %s (choose another address with --listen): %w", cfg.HTTP.Listen, err)
	}
	listener := capacity.Limit(socket.(*net.TCPListener), cfg.Limits.Connections)
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// Serve is Run with a listener from Listen. When ctx ends it turns unready, serves on for the shutdown delay so that load
// balancers notice, and lets the requests in flight finish. The cluster is followed until the last of them has.
func (d *Daemon) Serve(ctx context.Context, listener net.Listener) error {
	cfg := d.opts.Settings.Config()
	server := &http.Server{
		Handler:           capacity.WithGrace(d.api),
		ReadHeaderTimeout: cfg.Limits.ReadHeaderTimeout,
		ReadTimeout:       cfg.Limits.ReadTimeout,
		IdleTimeout:       cfg.Limits.IdleTimeout,
		MaxHeaderBytes:    int(cfg.Limits.RequestBytes), // Spark's SQL comes in the request line
		ConnContext:       d.budget.ConnContext,
		ConnState:         capacity.ConnState,
		ErrorLog:          zap.NewStdLog(d.log.Named("http")),
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	group, failed := errgroup.WithContext(running)
	group.Go(func() error { return d.Run(failed) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	select {
	case <-failed.Done():
	case <-ctx.Done():
		d.api.Drain()
		d.log.Info("shutting down", zap.Duration("delay", cfg.HTTP.ShutdownDelay))
		time.Sleep(cfg.HTTP.ShutdownDelay)
	}
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), cfg.HTTP.ShutdownTimeout)
	defer cancel()
	if err := server.Shutdown(deadline); err != nil {
		d.log.Warn("cutting off requests that outlasted pinot.router.shutdownTimeout", zap.Error(errors.Join(err, server.Close())))
	}
	stop()
	return group.Wait()
}
