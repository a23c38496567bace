// Package daemontest runs a whole daemon inside a test, on loopback.
package daemontest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"pinot-router/internal/api"
	"pinot-router/internal/config"
	"pinot-router/internal/daemon"
	"pinot-router/internal/synth"
	"pinot-router/internal/zkwatch"
)

// patience bounds every wait. It is only reached when a test is about to fail.
const patience = 2 * time.Minute

// Daemon is a running daemon. It stops when the test ends.
type Daemon struct {
	*daemon.Daemon
	URL    string
	Client *http.Client
	Logs   *observer.ObservedLogs
	// Stop shuts the daemon down gracefully, and returns what Serve returned.
	Stop func() error

	tb testing.TB
}

// Settings loads a config from arguments such as "key=value" and "--config=FILE".
func Settings(tb testing.TB, settings ...string) *config.Store {
	tb.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags)
	args := []string{"--listen=127.0.0.1:0"}
	for _, setting := range settings {
		if !strings.HasPrefix(setting, "--") {
			setting = "--set=" + setting
		}
		args = append(args, setting)
	}
	if err := flags.Parse(args); err != nil {
		tb.Fatal(err)
	}
	store, err := config.Load(config.Sources{Flags: flags})
	if err != nil {
		tb.Fatal(err)
	}
	return store
}

// Start serves an origin, without waiting for it to load.
func Start(tb testing.TB, origin daemon.Origin, settings ...string) *Daemon {
	tb.Helper()
	core, logs := observer.New(zap.InfoLevel)
	store, log := Settings(tb, settings...), daemon.Log{Logger: zap.New(core), Level: zap.NewAtomicLevel()}
	d, err := daemon.New(daemon.Options{Origin: origin, Settings: store, Log: log, Version: "test"})
	if err != nil {
		tb.Fatal(err)
	}
	listener, url, err := daemon.Listen(store.Config(), log.Logger)
	if err != nil {
		tb.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- d.Serve(ctx, listener) }()
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	stop := sync.OnceValue(func() error {
		client.CloseIdleConnections()
		cancel()
		return <-served
	})
	tb.Cleanup(func() {
		if err := stop(); err != nil {
			tb.Errorf("the daemon failed: %v", err)
		}
	})
	return &Daemon{d, url, client, logs, stop, tb}
}

// OnTree writes a cluster to a tree in memory, and serves it once it has loaded.
func OnTree(tb testing.TB, cluster synth.Cluster, settings ...string) (*Daemon, *zkwatch.Tree) {
	tb.Helper()
	tree := zkwatch.NewTree()
	if err := synth.Put(tree, cluster); err != nil {
		tb.Fatal(err)
	}
	d := Start(tb, daemon.FromTree(tree, synth.DefaultClusterName), settings...)
	d.Settle()
	return d, tree
}

// ZooKeeper is a cluster on a real server. It reconnects sooner than a daemon's own would, and waits longer.
func ZooKeeper(tb testing.TB, address, cluster string) daemon.Origin {
	tb.Helper()
	ensemble, err := zkwatch.NewZooKeeper(zkwatch.Options{
		Address: address, Cluster: cluster, MinPause: 10 * time.Millisecond, MaxPause: 200 * time.Millisecond, ConnectTimeout: patience,
	})
	if err != nil {
		tb.Fatal(err)
	}
	return daemon.Origin{Source: ensemble, Cluster: cluster, Now: time.Now, ZooKeeper: ensemble}
}

// Settle waits until every earlier write is served.
func (d *Daemon) Settle() {
	d.tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := d.Follower().Settle(ctx); err != nil {
		d.tb.Fatalf("the daemon did not catch up: %v; its log: %v", err, d.Logs.All())
	}
}

// Eventually asks until a condition holds, for what no write announces, such as an outage or a timer.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	tick, giveUp := time.Tick(5*time.Millisecond), time.After(patience)
	for !holds() {
		select {
		case <-tick:
		case <-giveUp:
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Response is an answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request. Headers come as name, value, name, value.
func (d *Daemon) Do(method, path, body string, headers ...string) Response {
	d.tb.Helper()
	request, err := http.NewRequest(method, d.URL+path, strings.NewReader(body))
	if err != nil {
		d.tb.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := d.Client.Do(request)
	if err != nil {
		d.tb.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		d.tb.Fatal(err)
	}
	return Response{response.StatusCode, response.Header, data}
}

// Get sends a GET.
func (d *Daemon) Get(path string, headers ...string) Response {
	d.tb.Helper()
	return d.Do(http.MethodGet, path, "", headers...)
}

// Route posts a query to /v1/route, with request id 0.
func (d *Daemon) Route(sql string, headers ...string) Response {
	d.tb.Helper()
	body, err := json.Marshal(api.RouteRequest{SQL: sql, RequestID: new(int64)})
	if err != nil {
		d.tb.Fatal(err)
	}
	return d.Do(http.MethodPost, "/v1/route", string(body), headers...)
}

// Metric returns the line of /metrics that starts with a series, less that start. It is empty if there is none.
func (d *Daemon) Metric(series string) string {
	d.tb.Helper()
	for line := range strings.Lines(string(d.Get("/metrics").Body)) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Decode reads an answer with status 200 strictly: a field that T lacks fails the test.
func Decode[T any](tb testing.TB, r Response) T {
	tb.Helper()
	var value T
	decoder := json.NewDecoder(bytes.NewReader(r.Body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil || r.Status != http.StatusOK {
		tb.Fatalf("status %d, decoding: %v; body: %.500s", r.Status, err, r.Body)
	}
	return value
}
