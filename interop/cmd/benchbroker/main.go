//go:build interop

// Command benchbroker measures a whole Pinot 1.5.1 broker with the plug-in, and its daemon, beside a stock one.
//
// It starts a ZooKeeper and stub servers, and writes the reference table. One broker starts, follows segment commits
// and answers queries. The commits are then undone, and the other goes through the same. The run fails if the two ever
// answer differently. A missed target is printed, and is no failure. It needs Linux and JDK 17.0.9 or later.
//
// The merged table has replacements in place of commits, and its p99 is taken under five of them a second.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
	"pinot-router/interop/isolate"
	"pinot-router/interop/pinot"
)

// The values of -sides, in the order in which they run.
const (
	pluginSide = "plugin"
	stockSide  = "stock"
)

// The values of -rows. The start is always measured.
const (
	heapRows      = "heap"
	quietRows     = "p99-none"
	seldomRows    = "p99-30s"
	oftenRows     = "p99-2s"
	streamRows    = "p99-stream"
	commitRows    = "commit"
	routeRows     = "routes"
	partitionRows = "partitions"
)

type options struct {
	shape                             synth.Shape
	segments, commits, rate           int
	sides, rows                       choice
	warmUp, window, stream, queryTime time.Duration
	heap                              string
	profiles, json, svg, saved        string
}

// A choice is a flag that picks some of a list of words, and by default all.
type choice struct {
	all, picked []string
	given       bool // on the command line
}

func newChoice(all ...string) choice { return choice{all: all, picked: slices.Clone(all)} }

func (c *choice) has(word string) bool { return slices.Contains(c.picked, word) }

func (c *choice) String() string { return strings.Join(c.picked, ",") }

func (c *choice) Set(text string) error {
	c.picked = strings.Split(text, ",")
	c.given = true
	for _, word := range c.picked {
		if !slices.Contains(c.all, word) {
			return fmt.Errorf("%q is not one of %s", word, strings.Join(c.all, ", "))
		}
	}
	return nil
}

// dropOtherShapesRows leaves the loads that suit the shape. It is an error to have asked for another.
func (o *options) dropOtherShapesRows() error {
	others := []string{streamRows}
	if o.shape == synth.MergedShape {
		others = []string{seldomRows, oftenRows}
	}
	for _, row := range others {
		if o.rows.given && o.rows.has(row) {
			return fmt.Errorf("the %s table has no row %s", o.shape, row)
		}
	}
	o.rows.picked = slices.DeleteFunc(o.rows.picked, func(row string) bool { return slices.Contains(others, row) })
	return nil
}

func main() {
	isolate.Init()
	log.SetFlags(log.Ltime)
	o := options{
		sides: newChoice(pluginSide, stockSide),
		rows:  newChoice(heapRows, quietRows, seldomRows, oftenRows, streamRows, commitRows, routeRows, partitionRows),
	}
	flag.Var(&o.shape, "shape", "the table: reference (the default, which the targets are for), scattered, wide or merged")
	flag.IntVar(&o.segments, "segments", 0, "segments in the table, if not the shape's own number")
	flag.Var(&o.sides, "sides", "the brokers to run, as a `list`")
	flag.Var(&o.rows, "rows", "what to measure besides the start, as a `list`; the merged table has p99-stream in place of p99-30s and p99-2s")
	flag.IntVar(&o.commits, "commits", 5, "commits or replacements to measure one by one")
	flag.IntVar(&o.rate, "rate", 200, "queries a second, for the p99")
	flag.DurationVar(&o.warmUp, "warm-up", 30*time.Second, "how long a new broker gets queries before it is measured")
	flag.DurationVar(&o.window, "window", 30*time.Second, "how long to send queries for a p99; twice that with a commit every 30 s")
	flag.DurationVar(&o.stream, "stream", 10*time.Second, "how long to send queries while the merged table gets five replacements a second")
	flag.DurationVar(&o.queryTime, "query-time", 2*time.Second, "how long to repeat each routing call, after as long to warm up")
	flag.StringVar(&o.heap, "heap", "8g", "the heap of each broker's JVM")
	flag.StringVar(&o.profiles, "profiles", "", "keep the logs in this `folder`, with a flight recording of each broker and CPU profiles of the daemon; it adds to the figures")
	flag.StringVar(&o.json, "json", "", "write the figures to this `file` too")
	flag.StringVar(&o.svg, "svg", "", "draw the chart into this `file`")
	flag.StringVar(&o.saved, "from", "", "measure nothing, and report the figures in this `file` of -json")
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
	case o.commits < 1 || o.rate < 1 || o.queryTime <= 0:
		return errors.New("-commits, -rate and -query-time must be positive")
	case o.window < time.Second || o.stream < time.Second:
		return errors.New("-window and -stream must be at least 1s")
	case o.saved != "":
		return reportSaved(o)
	}
	if err := o.dropOtherShapesRows(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := pinot.Build(ctx); err != nil {
		return err
	}
	if !isolate.Inside() {
		child, err := isolate.Command(ctx, os.Args[1:]...)
		if err == nil {
			child.Stdout = os.Stdout
			child.Stderr = os.Stderr
			child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) } // so that it cleans up
			return child.Run()
		}
		log.Printf("Pinot's ports are open to other hosts while this runs: %v", err)
	}
	r, err := measure(ctx, o)
	if err != nil {
		return err
	}
	return report(o, r)
}

func reportSaved(o options) error {
	text, err := os.ReadFile(o.saved)
	if err != nil {
		return err
	}
	var r result
	if err := json.Unmarshal(text, &r); err != nil {
		return fmt.Errorf("%s: %w", o.saved, err)
	}
	return report(o, &r)
}

func report(o options, r *result) error {
	r.print(os.Stdout)
	if o.json != "" {
		if err := bench.WriteJSON(o.json, r); err != nil {
			return err
		}
	}
	if o.svg != "" {
		return os.WriteFile(o.svg, r.chart(), 0o644)
	}
	return nil
}
