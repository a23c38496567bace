//go:build interop

package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
)

// result is all that a run measured.
type result struct {
	Shape       string        `json:"shape"`
	Segments    int           `json:"segments"`
	Cores       int           `json:"cores"`
	Platform    string        `json:"platform"`
	Flags       []string      `json:"javaFlags"`
	Rate        int           `json:"queriesPerSecond"`
	Queries     []synth.Query `json:"queries"`
	Plugin      *figures      `json:"plugin,omitempty"`
	Stock       *figures      `json:"stock,omitempty"`
	SameAnswers int           `json:"answersCompared"`
}

// A line says how to make a row of the report from either side's figures.
type line struct {
	bench.Row
	value func(*figures) float64
	label string // in the chart; empty if it is not there
}

func seconds(name string, value func(*figures) float64) line {
	return line{Row: bench.Row{Name: name, Format: bench.FormatSeconds}, value: value}
}

func size(name string, value func(*figures) float64) line {
	return line{Row: bench.Row{Name: name, Format: bench.FormatBytes}, value: value}
}

func (l line) timesLess(ratio float64) line {
	l.Ratio = ratio
	return l
}

func (l line) atMost(limit float64) line {
	l.Limit = limit
	return l
}

func (l line) atMostMore(excess float64) line {
	l.Excess = excess
	return l
}

func (l line) charted(label string) line {
	l.label = label
	return l
}

// perCommit is the median over the commits.
func perCommit(value func(cost) float64) func(*figures) float64 {
	return func(f *figures) float64 {
		var values []float64
		for _, c := range f.Commits {
			values = append(values, value(c))
		}
		return median(values)
	}
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return bench.Median(values)
}

var loadNames = map[string]string{
	quietRows:  "no commits",
	seldomRows: "a commit every 30 s",
	oftenRows:  "a commit every 2 s",
	streamRows: fmt.Sprintf("%d replacements/s", synth.MergedRate),
}

func (r *result) isMerged() bool { return r.Shape == synth.MergedShape.String() }

func p99(load string) line {
	return seconds("p99 of the narrow SQL query, "+loadNames[load], func(f *figures) float64 { return f.Latency[load].P99 }).
		charted("Query p99, " + loadNames[load])
}

// lines returns the rows that were measured. A figure includes the daemon's unless its name says otherwise.
func (r *result) lines() []line {
	change := "commit"
	if r.isMerged() {
		change = "replacement"
	}
	lines := []line{
		seconds("CPU per "+change, perCommit(func(c cost) float64 { return c.CPU.total() })).timesLess(50).charted("CPU per " + change),
		seconds("  in the broker", perCommit(func(c cost) float64 { return c.CPU.Broker })),
		size("Allocated per "+change, perCommit(func(c cost) float64 { return c.Allocated.total() })).charted("Garbage per " + change),
		size("  in the broker", perCommit(func(c cost) float64 { return c.Allocated.Broker })).timesLess(1000),
		size("Live heap", func(f *figures) float64 { return f.LiveHeap.total() }).timesLess(5).charted("Live heap"),
		size("  in the broker", func(f *figures) float64 { return f.LiveHeap.Broker }).timesLess(5),
		size("Live heap after whole-table answers", func(f *figures) float64 { return f.FinalHeap.total() }).timesLess(5),
		size("  in the broker", func(f *figures) float64 { return f.FinalHeap.Broker }).timesLess(5),
		size("The daemon's peak resident size", func(f *figures) float64 { return float64(f.DaemonResident) }),
		seconds("From start until it answers a query", func(f *figures) float64 { return f.StartSeconds }).
			timesLess(3).charted("From start to first query"),
	}
	for _, q := range r.Queries {
		lines = append(lines, routeLines(q)...)
	}
	lines = append(lines,
		seconds("Partition info, unchanged", func(f *figures) float64 { return f.Partitions.Seconds }).atMost(0.3e-3),
		seconds("  after a "+change, func(f *figures) float64 { return median(f.PartitionSeconds) }).atMost(10e-3),
		p99(streamRows),
		p99(oftenRows).timesLess(10),
		p99(seldomRows).timesLess(3),
		p99(quietRows).atMostMore(1e-3))
	for i := range lines {
		lines[i].Ours = lines[i].value(cmp.Or(r.Plugin, &figures{}))
		lines[i].Peer = lines[i].value(cmp.Or(r.Stock, &figures{}))
		if r.isMerged() { // It has no targets.
			lines[i] = lines[i].timesLess(0).atMost(0).atMostMore(0)
		}
	}
	return slices.DeleteFunc(lines, func(l line) bool { return l.Ours == 0 && l.Peer == 0 })
}

func routeLines(q synth.Query) []line {
	elapsed := seconds("Route of "+bench.Describe(q), func(f *figures) float64 { return f.Routes[q.Name].Seconds })
	cpu := seconds("  CPU", func(f *figures) float64 { return f.Routes[q.Name].CPU.total() })
	garbage := size("  allocated", func(f *figures) float64 { return f.Routes[q.Name].Allocated.total() })
	switch q.Name {
	case "narrow":
		elapsed = elapsed.atMostMore(0.1e-3).charted("Time to route a narrow query")
	case "key":
		cpu = cpu.timesLess(100).charted("CPU to route one key")
	case "all":
		cpu = cpu.timesLess(5).charted("CPU to route the whole table")
		garbage = garbage.timesLess(4)
	}
	return []line{elapsed, cpu, garbage}
}

func (r *result) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	write := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) }
	write(fmt.Sprintf("The %s table, %d segments; %s, %d cores; %s", r.Shape, r.Segments, r.Platform, r.Cores, strings.Join(r.Flags, " ")))
	switch {
	case r.isMerged():
		write("Each replacement ends with the controller's message to rebuild the table's routing, on both sides.")
	case r.Shape != synth.Tidy.String() || r.Segments != synth.ReferenceSegments:
		write(fmt.Sprintf("The targets are meant for the reference table of %d segments.", synth.ReferenceSegments))
	}
	write()
	write("Work", "Plug-in and daemon", "Stock", "Ratio", "Target", "")
	for _, l := range r.lines() {
		write(l.Cells()...)
	}
	if rows := r.latencyRows(); len(rows) > 0 {
		write()
		write(fmt.Sprintf("%d narrow queries a second", r.Rate), "Broker", "Queries", "Failed", "p50", "p99", "Longest",
			"Collector's pauses", "In all", "Longest")
		for _, row := range rows {
			write(row...)
		}
	}
	if r.SameAnswers > 0 {
		write()
		write(fmt.Sprintf("Both brokers gave the same %d answers, segment for segment and server for server.", r.SameAnswers))
	}
	_ = table.Flush() // There is nowhere to report that the terminal is gone.
}

func (r *result) latencyRows() (rows [][]string) {
	add := func(load, side string, f *figures) {
		if f == nil || f.Latency[load].Queries == 0 {
			return
		}
		l := f.Latency[load]
		var total, longest float64
		for _, pause := range l.Pauses {
			total += pause
			longest = max(longest, pause)
		}
		name := loadNames[load]
		if load == streamRows {
			name += fmt.Sprintf(" (%.2f reached)", l.ChangeRate)
		}
		format := bench.FormatSeconds
		rows = append(rows, []string{
			name, side, fmt.Sprint(l.Queries), fmt.Sprint(l.Failed), format(l.P50), format(l.P99), format(l.Longest),
			fmt.Sprint(len(l.Pauses)), format(total), format(longest),
		})
	}
	for _, load := range []string{streamRows, oftenRows, seldomRows, quietRows} {
		add(load, "plug-in", r.Plugin)
		add(load, "stock", r.Stock)
	}
	return rows
}
