//go:build interop

package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
)

// result is all that a run measured.
type result struct {
	Shape                 string                `json:"shape"`
	Segments              int                   `json:"segments"`
	Cores                 int                   `json:"cores"`
	Go                    string                `json:"go"`
	Platform              string                `json:"platform"`
	InflateSeconds        float64               `json:"inflateBothZnodesSeconds"`
	ChangeCPUSeconds      float64               `json:"daemonCpuSecondsPerChange"`          // the mean, so that collections count
	PinotChangeCPUSeconds float64               `json:"pinotCpuSecondsPerChange,omitempty"` // of the merged table alone
	Queries               []synth.Query         `json:"queries"`
	Ours                  *figures              `json:"daemon"`
	Pinot                 *figures              `json:"pinot,omitempty"`
	Connections           int                   `json:"httpConnections"`
	HTTP                  map[string]throughput `json:"http"`
	SameAnswers           int                   `json:"answersCompared"`

	shape synth.Shape
}

// targets are a shape's limits and ratios. Zero is no target.
type targets struct {
	change, coldLoad          float64 // times faster than Pinot
	queries                   map[string]float64
	servedOverInflate         float64 // a change's time, over that of inflating both znodes
	cpuOverInflate            float64
	allocated, live, resident float64 // in MB
}

var targetsOf = map[synth.Shape]targets{
	synth.Tidy: {
		change: 50, coldLoad: 15, queries: map[string]float64{"narrow": 20, "hour": 10, "key": 500, "all": 30},
		servedOverInflate: 1.5, allocated: 12, live: 60, resident: 200,
	},
	synth.Scattered: {change: 30, cpuOverInflate: 2, live: 25},
	synth.Wide:      {change: 30, cpuOverInflate: 2, live: 40},
}

const (
	megabyte = 1e6
	// What upstream's compact reader allocates to parse both znodes of 380,000 segments: apache/pinot pull request 19786.
	publishedParseBytes = 293 * megabyte
)

func (r *result) rows() []bench.Row {
	ours, pinot := r.Ours, r.Pinot
	if pinot == nil {
		pinot = &figures{}
	}
	size := func(name string, ours, peer int64, limit float64) bench.Row {
		return bench.Row{Name: name, Ours: float64(ours), Peer: float64(peer), Format: bench.FormatBytes, Limit: limit * megabyte}
	}
	speed := func(name string, ours, peer cost, ratio float64) bench.Row {
		return bench.Row{Name: name, Ours: ours.Seconds, Peer: peer.Seconds, Format: bench.FormatSeconds, Ratio: ratio}
	}
	want := targetsOf[r.shape]
	overInflate := func(name string, seconds, limit float64) bench.Row {
		format := func(ratio float64) string { return fmt.Sprintf("%.2f", ratio) }
		return bench.Row{Name: name, Ours: seconds / r.InflateSeconds, Format: format, Limit: limit}
	}
	rows := []bench.Row{
		speed("One change, from the last write until it is served", ours.Change, pinot.Change, want.change),
		overInflate("  over the inflate floor", ours.Change.Seconds, want.servedOverInflate),
		{Name: "CPU per change, whole process", Ours: r.ChangeCPUSeconds, Peer: r.PinotChangeCPUSeconds, Format: bench.FormatSeconds},
		overInflate("  over the inflate floor", r.ChangeCPUSeconds, want.cpuOverInflate),
		size("Allocated per change, whole process", ours.Change.Allocated, pinot.Change.Allocated, want.allocated),
	}
	if r.shape == synth.Tidy && r.Segments == synth.ReferenceSegments {
		rows = append(rows, size("  beside upstream's compact reader (published; parse alone)", ours.Change.Allocated, publishedParseBytes, 0))
	}
	if n := ours.Stream.Replacements; n > 0 {
		name := fmt.Sprintf("A stream of %d replacements, from the last write until it is served", n)
		rows = append(rows,
			bench.Row{Name: name, Ours: ours.Stream.LagSeconds, Peer: pinot.Stream.LagSeconds, Format: bench.FormatSeconds},
			bench.Row{Name: "  CPU, whole process", Ours: ours.Stream.CPUSeconds, Peer: pinot.Stream.CPUSeconds, Format: bench.FormatSeconds})
	}
	rows = append(rows,
		size("Live heap for the table", ours.LiveHeap, pinot.LiveHeap, want.live),
		// A JVM's resident size follows the heap that it is given, so it is in the JSON alone.
		size("Peak resident, cold load and HTTP included", ours.PeakResident, 0, want.resident),
		speed("Cold load", ours.ColdLoad, pinot.ColdLoad, want.coldLoad),
		size("  allocated", ours.ColdLoad.Allocated, pinot.ColdLoad.Allocated, 0))
	for _, q := range r.Queries {
		rows = append(rows,
			speed("SQL to route, in process: "+bench.Describe(q), ours.Queries[q.Name], pinot.Queries[q.Name], want.queries[q.Name]),
			size("  allocated", ours.Queries[q.Name].Allocated, pinot.Queries[q.Name].Allocated, 0))
	}
	return rows
}

func (r *result) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) }
	line(fmt.Sprintf("The %s table, %d segments; %s, %d cores, %s", r.Shape, r.Segments, r.Platform, r.Cores, r.Go))
	if _, hasTargets := targetsOf[r.shape]; hasTargets && r.Segments != r.shape.Segments() {
		line(fmt.Sprintf("The targets are meant for %d segments.", r.shape.Segments()))
	}
	line()
	line("Work", "Daemon", "Pinot 1.5.1", "Ratio", "Target", "")
	for _, row := range r.rows() {
		line(row.Cells()...)
	}
	line()
	line(fmt.Sprintf("Inflate floor: %s for both znodes, one after the other.", bench.FormatSeconds(r.InflateSeconds)))
	if r.shape == synth.MergedShape {
		line(fmt.Sprintf("The daemon's stream reached %.2f of %d replacements a second.", r.Ours.Stream.PerSecond, synth.MergedRate))
		if r.Pinot != nil {
			line(fmt.Sprintf("Pinot's stream reached %.2f.", r.Pinot.Stream.PerSecond))
			line("A change is one replacement. Pinot serves it and then rebuilds the table, which is in its CPU and allocation but not its time.")
		}
	}
	line()
	line(fmt.Sprintf("POST /v1/route, %d connections", r.Connections), "Requests/s", "p50", "p99", "Answer", "Requests")
	for _, q := range r.Queries {
		h := r.HTTP[q.Name]
		line(bench.Describe(q), fmt.Sprintf("%.0f", h.PerSecond), bench.FormatSeconds(h.P50), bench.FormatSeconds(h.P99),
			bench.FormatBytes(float64(h.AnswerBytes)), fmt.Sprint(h.Requests))
	}
	if r.Pinot != nil {
		line()
		line(fmt.Sprintf("Both sides gave the same %d routes, segment for segment and server for server.", r.SameAnswers))
	}
	_ = table.Flush() // There is nowhere to report that the terminal is gone.
}
