//go:build interop

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"pinot-router/interop/bench"
	"pinot-router/interop/peer"
)

// ours is the daemon: this program again, in another process, with a [Meter] on its stdin and stdout.
type ours struct {
	options
	meter *rpc.Client
	http  *http.Client
	url   string
}

// pipes joins two ends of a process's streams.
type pipes struct {
	io.Reader
	io.WriteCloser
}

func measureOurs(ctx context.Context, o options, w *bench.Workload, r *result) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, daemonArgument)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	d := &ours{options: o, meter: rpc.NewClient(pipes{stdout, stdin})}
	d.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: o.connections, DisableCompression: true}}
	err = d.measure(ctx, w, r)
	if r.Ours != nil {
		r.Ours.PeakResident = bench.PeakResident(cmd.Process.Pid)
	}
	d.http.CloseIdleConnections()
	return errors.Join(err, d.meter.Close(), cmd.Wait())
}

func (d *ours) measure(ctx context.Context, w *bench.Workload, r *result) (err error) {
	if r.Ours, err = exercise(ctx, "daemon", d, w, d.pace(), d.queryTime); err != nil {
		return err
	}
	r.ChangeCPUSeconds = r.Ours.changeCPU
	r.HTTP = map[string]throughput{}
	for _, q := range w.Queries {
		log.Printf("daemon: http-%s", q.Name)
		if err := d.phase("http-" + q.Name); err != nil {
			return err
		}
		if r.HTTP[q.Name], err = d.hammer(q.SQL); err != nil {
			return err
		}
	}
	return d.meter.Call("Meter.Profile", "", nil)
}

func (d *ours) phase(name string) error {
	if d.profiles == "" {
		return nil
	}
	return d.meter.Call("Meter.Profile", filepath.Join(d.profiles, name), nil)
}

func (d *ours) load(w *bench.Workload) (peer.Cost, error) {
	var loaded Loaded
	err := d.meter.Call("Meter.Load", Cluster{w.Address, w.Cluster}, &loaded)
	d.url = loaded.URL
	return loaded.Cost, err
}

func (d *ours) follow(w *bench.Workload, change bench.Change) (peer.Cost, error) {
	var before, after int64
	if err := d.meter.Call("Meter.Allocated", 0, &before); err != nil {
		return peer.Cost{}, err
	}
	if err := change.Writes.Apply(w.Writer); err != nil {
		return peer.Cost{}, err
	}
	written := time.Now()
	served, err := d.settle()
	if err != nil {
		return peer.Cost{}, err
	}
	err = d.meter.Call("Meter.Allocated", 0, &after)
	return peer.Cost{Runs: 1, Nanos: served.Sub(written), Bytes: after - before}, err
}

func (d *ours) keepUp(_ *bench.Workload, written <-chan struct{}) (time.Time, error) {
	for range written {
		continue // The daemon has its own watches.
	}
	return d.settle()
}

// settle waits until all earlier writes are served, and then rests.
func (d *ours) settle() (served time.Time, err error) {
	if err := d.meter.Call("Meter.Settle", 0, nil); err != nil {
		return time.Time{}, err
	}
	served = time.Now()
	time.Sleep(d.pause)
	return served, nil
}

func (d *ours) cpu() (used time.Duration, err error) {
	err = d.meter.Call("Meter.CPU", 0, &used)
	return used, err
}

func (d *ours) time(sql string, atLeast time.Duration) (c peer.Cost, err error) {
	err = d.meter.Call("Meter.Time", Timing{sql, atLeast}, &c)
	return c, err
}

func (d *ours) liveHeap() (bytes int64, err error) {
	err = d.meter.Call("Meter.LiveHeap", 0, &bytes)
	return bytes, err
}

func (d *ours) post(sql string, read func(io.Reader) error) error {
	body, err := json.Marshal(map[string]string{"sql": sql})
	if err != nil {
		return err
	}
	response, err := d.http.Post(d.url+"/v1/route", "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body) // The status says enough if this fails.
		return fmt.Errorf("%s: %s", response.Status, text)
	}
	return read(response.Body)
}

func (d *ours) route(sql string) ([]peer.Route, error) {
	var answer struct{ Tables []peer.Route }
	err := d.post(sql, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer.Tables, err
}

// throughput is how the daemon bears one query over HTTP, with the clients on the same machine.
type throughput struct {
	PerSecond   float64 `json:"requestsPerSecond"`
	P50         float64 `json:"p50Seconds"`
	P99         float64 `json:"p99Seconds"`
	Requests    int     `json:"requests"`
	AnswerBytes int64   `json:"answerBytes"`
}

func (d *ours) hammer(sql string) (throughput, error) {
	times, errs := make([][]time.Duration, d.connections), make([]error, d.connections)
	sizes := make([]int64, d.connections)
	var clients sync.WaitGroup
	start := time.Now()
	for i := range d.connections {
		clients.Go(func() {
			for first := true; errs[i] == nil && (first || time.Since(start) < d.queryTime); first = false {
				sent := time.Now()
				errs[i] = d.post(sql, func(body io.Reader) (err error) {
					sizes[i], err = io.Copy(io.Discard, body)
					return err
				})
				times[i] = append(times[i], time.Since(sent))
			}
		})
	}
	clients.Wait()
	elapsed, all := time.Since(start), slices.Concat(times...)
	slices.Sort(all)
	return throughput{
		PerSecond: float64(len(all)) / elapsed.Seconds(), P50: all[len(all)/2].Seconds(), P99: all[len(all)*99/100].Seconds(),
		Requests: len(all), AnswerBytes: sizes[0],
	}, errors.Join(errs...)
}
