//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
	"pinot-router/interop/jvm"
	"pinot-router/interop/pinot"
)

// bufferFlag lets ZooKeeper's client read the table's large znodes and its list of segments.
const bufferFlag = "-Djute.maxbuffer=134217728"

// stage is all that surrounds a broker: ZooKeeper with the table, and one JVM with stub servers and a stub controller.
type stage struct {
	options
	*bench.Workload
	site  *pinot.Site
	stubs *pinot.Node
}

// request is a call to node.Meter, node.StubServer or node.StubController.
type request struct {
	Op        string `json:"op"`
	What      string `json:"what,omitempty"`
	Instance  string `json:"instance,omitempty"`
	Table     string `json:"table,omitempty"`
	Segment   string `json:"segment,omitempty"`
	SQL       string `json:"sql,omitempty"`
	Nanos     int64  `json:"nanos,omitempty"`
	ZooKeeper string `json:"zooKeeper,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
}

func measure(ctx context.Context, o options) (*result, error) {
	dir, err := makeFolder(o.profiles)
	if err != nil {
		return nil, err
	}
	r, err := measureIn(ctx, o, dir)
	if err != nil || o.profiles != "" {
		log.Printf("the logs are in %s", dir)
		return r, errors.Join(ctx.Err(), err)
	}
	return r, os.RemoveAll(dir)
}

func makeFolder(named string) (string, error) {
	if named == "" {
		return os.MkdirTemp("", "benchbroker-")
	}
	dir, err := filepath.Abs(named)
	if err != nil {
		return "", err
	}
	return dir, os.MkdirAll(dir, 0o750)
}

func measureIn(ctx context.Context, o options, dir string) (*result, error) {
	zk, err := bench.LaunchZooKeeper(o.shape, o.segments)
	if err != nil {
		return nil, err
	}
	defer zk.Close()
	s := &stage{options: o, site: &pinot.Site{ZooKeeper: zk.Addr(), Cluster: synth.DefaultClusterName, Dir: dir}}
	defer s.site.Close()
	defer context.AfterFunc(ctx, s.site.Close)()

	log.Printf("writing a %s table of %d segments, and preparing %d changes", o.shape, o.segments, o.commitsNeeded())
	table := synth.ReferenceOptions{Shape: o.shape, Segments: o.segments, Cluster: s.site.Cluster}
	s.Workload, err = bench.NewWorkload(zk.Addr(), table, o.commitsNeeded())
	if err != nil {
		return nil, err
	}
	defer s.Writer.Close()
	if err := s.startStubs(); err != nil {
		return nil, err
	}
	if err := s.WarmUpZooKeeper(ctx); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // so that this process does not collect the table while a broker is measured
	return s.runSides(ctx)
}

// startStubs points each server's instance config at a stub. The servers keep their names.
func (s *stage) startStubs() (err error) {
	// The young generation is large, so that the stubs seldom pause.
	s.stubs, err = s.site.StartNode("stubs", jvm.Program{Flags: []string{"-Xms1g", "-Xmx1g", "-Xmn800m"}})
	if err != nil {
		return err
	}
	for _, instance := range s.Instances {
		if !strings.HasPrefix(instance.Name, "Server_") {
			continue
		}
		instance.Host = "localhost"
		if err := s.stubs.Call(request{Op: "stubServer"}, &instance.Port); err != nil {
			return err
		}
		if err := synth.Put(s.Writer, instance.ConfigRecord()); err != nil {
			return err
		}
	}
	return s.stubs.Call(request{Op: "stubController", What: "connect", ZooKeeper: s.Address, Cluster: s.Cluster}, nil)
}

func (s *stage) runSides(ctx context.Context) (r *result, err error) {
	r = &result{
		Shape: s.shape.String(), Segments: s.segments, Cores: runtime.NumCPU(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Flags: s.javaFlags(), Rate: s.rate, Queries: s.Queries,
	}
	if s.sides.has(pluginSide) {
		r.Plugin, err = s.exercise(ctx, pluginSide)
		if err != nil {
			return nil, fmt.Errorf("the broker with the plug-in: %w", err)
		}
	}
	if !s.sides.has(stockSide) {
		return r, nil
	}
	if s.sides.has(pluginSide) {
		if err := s.Undo.Apply(s.Writer); err != nil {
			return nil, err
		}
	}
	r.Stock, err = s.exercise(ctx, stockSide)
	if err != nil {
		return nil, fmt.Errorf("the stock broker: %w", err)
	}
	if !s.sides.has(pluginSide) {
		return r, nil
	}
	r.SameAnswers = len(r.Stock.answers)
	return r, bench.Compare(r.Plugin.answers, r.Stock.answers)
}

// javaFlags are the same for both brokers.
func (o options) javaFlags() []string {
	return []string{"-XX:+UseG1GC", "-Xms" + o.heap, "-Xmx" + o.heap}
}
