//go:build interop

// Command benchpeer measures the daemon beside Pinot 1.5.1's routing manager on the reference table, in one of its shapes.
//
// It starts a ZooKeeper and writes the table. The daemon, in a process of its own, loads it, follows some segment
// commits and routes four queries. The commits are then undone, and Pinot goes through the same. The run fails if the
// two ever answer differently. A missed target is printed, and is no failure.
//
// The merged table has replacements in place of commits: first one by one, and then as a stream.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
)

type options struct {
	shape                          synth.Shape
	segments, changes, connections int
	pause, queryTime, stream       time.Duration
	oursOnly                       bool
	heap, profiles, json           string
}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) == 2 && os.Args[1] == daemonArgument {
		if err := serveMeter(); err != nil {
			log.Fatal(err)
		}
		return
	}
	var o options
	flag.Var(&o.shape, "shape", "the table: reference (the default), scattered, wide or merged")
	flag.IntVar(&o.segments, "segments", 0, "segments in the table, if not the shape's own number, which the targets are for")
	flag.IntVar(&o.changes, "changes", 7, "commits or replacements to measure, after two to warm up")
	flag.IntVar(&o.connections, "connections", 4, "HTTP clients, each with one request at a time")
	flag.DurationVar(&o.pause, "pause", time.Second, "rest after each change; what the daemon allocates in it is counted")
	flag.DurationVar(&o.queryTime, "query-time", 3*time.Second, "how long to run each query, after as long to warm up")
	flag.DurationVar(&o.stream, "stream", 10*time.Second, "how long the merged table gets five replacements a second")
	flag.BoolVar(&o.oursOnly, "ours-only", false, "leave Pinot out")
	flag.StringVar(&o.heap, "pinot-heap", "8g", "the heap of Pinot's JVM")
	flag.StringVar(&o.profiles, "profiles", "", "write the daemon's CPU and heap profile of each phase into this `folder`; it adds to the figures")
	flag.StringVar(&o.json, "json", "", "write the figures to this `file` too")
	flag.Parse()
	o.segments = cmp.Or(o.segments, o.shape.Segments())
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.segments < 1000:
		return errors.New("-segments must be at least 1000")
	case o.changes < 1 || o.connections < 1 || o.queryTime <= 0 || o.stream <= 0:
		return errors.New("-changes, -connections, -query-time and -stream must be positive")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	result, err := measure(ctx, o)
	if err != nil {
		return err
	}
	result.print(os.Stdout)
	if o.json == "" {
		return nil
	}
	return bench.WriteJSON(o.json, result)
}
