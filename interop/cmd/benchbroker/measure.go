//go:build interop

package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"pinot-router/interop/bench"
	"pinot-router/interop/peer"
)

// figures is what was measured of one side. What was not measured is zero.
type figures struct {
	StartSeconds     float64            `json:"startSeconds"`
	LiveHeap         split              `json:"liveHeapBytes"`      // after narrow queries alone
	FinalHeap        split              `json:"finalLiveHeapBytes"` // after large answers too
	DaemonResident   int64              `json:"daemonPeakResidentBytes"`
	Commits          []cost             `json:"commits"`
	Routes           map[string]cost    `json:"routes"`
	Partitions       cost               `json:"partitionsUnchanged"`
	PartitionSeconds []float64          `json:"partitionsAfterCommitSeconds"`
	Latency          map[string]latency `json:"latency"`

	answers []bench.Answer
}

// cost is that of one piece of work.
type cost struct {
	Seconds   float64 `json:"seconds"`
	CPU       split   `json:"cpuSeconds"`
	Allocated split   `json:"allocatedBytes"`
}

// singleCommits is how many commits are followed one by one. One more warms up, unless a load has done that.
func (o options) singleCommits() int {
	switch {
	case !o.rows.has(commitRows) && !o.rows.has(partitionRows):
		return 0
	case o.rows.has(oftenRows) || o.rows.has(streamRows):
		return o.commits
	}
	return 1 + o.commits
}

func (o options) commitsNeeded() int {
	n := o.singleCommits()
	for _, l := range o.loads() {
		n += l.Changes()
	}
	return n
}

// exercise takes one broker through the workload.
func (s *stage) exercise(ctx context.Context, name string) (*figures, error) {
	b := &side{stage: s, name: name}
	b.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxInFlight, DisableCompression: true}}
	defer b.stop()
	for _, step := range []struct {
		name   string
		wanted bool
		run    func(context.Context) error
	}{
		{"start", true, b.start},
		{"warm-up", true, b.warmUpQueries},
		{"live heap", s.rows.has(heapRows), b.measureHeap},
		{"latency", len(s.loads()) > 0, b.measureLoads},
		{"unchanged partition info", s.rows.has(partitionRows), b.measurePartitions},
		{"commits", s.singleCommits() > 0, b.measureCommits},
		{"routes", s.rows.has(routeRows), b.measureRoutes},
		{"answers", true, b.askAll},
		{"live heap, after large answers", s.rows.has(heapRows), b.measureFinalHeap},
	} {
		if !step.wanted {
			continue
		}
		log.Printf("%s: %s", name, step.name)
		if err := step.run(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return &b.figures, nil
}

func (s *side) measureHeap(context.Context) (err error) {
	s.figures.LiveHeap, err = s.liveHeap()
	return err
}

func (s *side) measureFinalHeap(context.Context) (err error) {
	if s.daemon != nil {
		s.figures.DaemonResident = bench.PeakResident(s.daemon.Pid())
	}
	s.figures.FinalHeap, err = s.liveHeap()
	return err
}

// costOf measures some work, which returns how many runs it made. Reading the allocations is left out of the CPU.
func (s *side) costOf(work func() (runs int, err error)) (cost, error) {
	allocatedBefore, err := s.allocated()
	if err != nil {
		return cost{}, err
	}
	cpuBefore, err := s.cpu()
	if err != nil {
		return cost{}, err
	}
	start := time.Now()
	runs, err := work()
	if err != nil {
		return cost{}, err
	}
	elapsed := time.Since(start)
	cpu, err := s.cpu()
	if err != nil {
		return cost{}, err
	}
	allocated, err := s.allocated()
	return cost{elapsed.Seconds() / float64(runs), cpu.per(runs, cpuBefore), allocated.per(runs, allocatedBefore)}, err
}

// measureCommits counts all that the processes do from a commit's first write until they are at rest again.
func (s *side) measureCommits(ctx context.Context) error {
	defer s.profile("commits", time.Duration(s.singleCommits())*3*time.Second)()
	for i := range s.singleCommits() {
		if err := s.awaitRest(ctx); err != nil {
			return err
		}
		c, err := s.costOf(func() (int, error) {
			if err := s.writeChange(); err != nil {
				return 0, err
			}
			return 1, s.awaitRest(ctx)
		})
		if err != nil {
			return err
		}
		counts := i >= s.singleCommits()-s.commits
		if s.rows.has(commitRows) && counts {
			s.figures.Commits = append(s.figures.Commits, c)
		}
		if s.rows.has(partitionRows) {
			var first peer.Cost
			if err := s.meter(request{What: "timePartitions"}, &first); err != nil {
				return err
			}
			if counts {
				s.figures.PartitionSeconds = append(s.figures.PartitionSeconds, first.Nanos.Seconds())
			}
		}
		if err := s.checkServed(); err != nil {
			return err
		}
	}
	return nil
}

// timeCall has the broker repeat a call of its routing manager: first to warm up, and then to be measured.
func (s *side) timeCall(ctx context.Context, name string, r request) (cost, error) {
	r.Nanos = s.queryTime.Nanoseconds()
	if err := s.meter(r, nil); err != nil {
		return cost{}, err
	}
	if err := s.awaitRest(ctx); err != nil { // for the compiler
		return cost{}, err
	}
	defer s.profile(name, s.queryTime)()
	var inside peer.Cost
	c, err := s.costOf(func() (int, error) {
		err := s.meter(r, &inside)
		return inside.Runs, err
	})
	if err != nil {
		return cost{}, err
	}
	c.Seconds = inside.Nanos.Seconds() / float64(inside.Runs)
	return c, nil
}

func (s *side) measureRoutes(ctx context.Context) (err error) {
	s.figures.Routes = map[string]cost{}
	for _, q := range s.Queries {
		s.figures.Routes[q.Name], err = s.timeCall(ctx, "route-"+q.Name, request{What: "timeRoute", SQL: q.SQL})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *side) measurePartitions(ctx context.Context) (err error) {
	s.figures.Partitions, err = s.timeCall(ctx, "partitions", request{What: "timePartitions"})
	return err
}

// askAll notes the answers for the table as all the commits have left it, and checks their sizes against the generator.
func (s *side) askAll(context.Context) error {
	for _, q := range s.Queries {
		answer, _, err := s.ask(bench.Describe(q), "route", q.SQL)
		if err != nil {
			return err
		}
		if answer.Segments != q.Segments {
			return fmt.Errorf("%s goes to %d segments", bench.Describe(q), answer.Segments)
		}
	}
	_, _, err := s.ask("the partition info", "partitions", "")
	return err
}
