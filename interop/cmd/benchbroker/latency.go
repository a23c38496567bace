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
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
)

// maxInFlight bounds the queries that wait for a broker. Later ones wait here, and that is part of their time.
const maxInFlight = 2000

// A load is narrow queries at a fixed rate, with changes at another.
type load struct {
	name string
	bench.Pace
}

func (o options) loads() []load {
	all := []load{
		{quietRows, bench.Pace{Length: o.window}},
		{seldomRows, bench.Pace{Length: 2 * o.window, Every: 30 * time.Second}},
		{oftenRows, bench.Pace{Length: o.window, Every: 2 * time.Second}},
		{streamRows, bench.Pace{Length: o.stream, Every: bench.ReplaceEvery}},
	}
	return slices.DeleteFunc(all, func(l load) bool { return !o.rows.has(l.name) })
}

// latency is how a broker bore a load.
type latency struct {
	Queries int       `json:"queries"`
	Failed  int       `json:"failed"` // they are in the times too
	P50     float64   `json:"p50Seconds"`
	P99     float64   `json:"p99Seconds"`
	Longest float64   `json:"longestSeconds"`
	Pauses  []float64 `json:"pauseSeconds"`

	ChangeRate float64 `json:"changesPerSecond"` // as reached
}

// errQueryFailed is the broker's own report of a failure, such as a time-out.
var errQueryFailed = errors.New("the query failed")

// count runs a COUNT(*) query. The stub servers count the segments that they are asked for.
func (s *side) count(ctx context.Context, sql string) (int, error) {
	body, err := json.Marshal(map[string]string{"sql": sql})
	if err != nil {
		return 0, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, s.broker.URL+"/query/sql", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := s.http.Do(post)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	var answer struct {
		ResultTable struct{ Rows [][1]int }
		Exceptions  []json.RawMessage
	}
	if json.Unmarshal(text, &answer) != nil || len(answer.Exceptions) > 0 || len(answer.ResultTable.Rows) != 1 {
		return 0, fmt.Errorf("%w: %s: %.1000s", errQueryFailed, response.Status, text)
	}
	return answer.ResultTable.Rows[0][0], nil
}

// warmUpQueries sends narrow queries one after the other, until the JVM has had time to compile their path.
func (s *side) warmUpQueries(ctx context.Context) error {
	sql := s.Query("narrow").SQL
	queries := 0
	for start := time.Now(); time.Since(start) < s.warmUp; queries++ {
		if _, err := s.count(ctx, sql); err != nil {
			return err
		}
	}
	log.Printf("%s: warmed up with %d queries", s.name, queries)
	return s.awaitRest(ctx)
}

func (s *side) measureLoads(ctx context.Context) error {
	s.figures.Latency = map[string]latency{}
	for _, l := range s.loads() {
		log.Printf("%s: %s", s.name, l.name)
		measured, err := s.bear(ctx, l)
		if err != nil {
			return err
		}
		s.figures.Latency[l.name] = measured
		if err := s.awaitRest(ctx); err != nil {
			return err
		}
		if l.Changes() > 0 {
			if err := s.checkServed(); err != nil {
				return err
			}
		}
	}
	return nil
}

// bear runs a load as an open loop: a query is sent when it is due, whatever became of the others, and is timed from then.
func (s *side) bear(ctx context.Context, l load) (latency, error) {
	sql := s.Query("narrow").SQL
	want, err := s.count(ctx, sql)
	if err != nil {
		return latency{}, err
	}
	fewest, most := legalCounts(want, s.Changes[s.written:][:l.Changes()])
	earlier, err := s.pauses()
	if err != nil {
		return latency{}, err
	}
	defer s.profile(l.name, l.Length)()

	seconds := make([]float64, int(l.Length.Seconds()*float64(s.rate)))
	failures := make([]error, len(seconds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
	start := time.Now()
	var changeRate float64
	group.Go(func() (err error) {
		changeRate, err = l.Play(ctx, func(int) error { return s.writeChange() })
		return err
	})
	for i := 0; i < len(seconds) && ctx.Err() == nil; i++ {
		due := start.Add(time.Duration(i) * time.Second / time.Duration(s.rate))
		sleepUntil(due)
		group.Go(func() error {
			count, err := s.count(ctx, sql)
			seconds[i] = time.Since(due).Seconds()
			if errors.Is(err, errQueryFailed) {
				failures[i] = err
				return nil
			}
			if err == nil && (count < fewest || count > most) {
				return fmt.Errorf("a query reached %d segments, not %d to %d", count, fewest, most)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return latency{}, err
	}
	pauses, err := s.pauses()
	if err != nil {
		return latency{}, err
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 0 {
		log.Printf("%s: %d queries failed; the first: %v", s.name, len(failures), failures[0])
	}
	slices.Sort(seconds)
	n := len(seconds)
	return latency{n, len(failures), seconds[n/2], seconds[n*99/100], seconds[n-1], pauses[len(earlier):], changeRate}, nil
}

// legalCounts bounds the narrow query's count during some changes. Each one in the key's partition seals its consuming
// segment and starts another. Meanwhile a broker may route neither, or go on routing each that it has not seen sealed.
func legalCounts(atRest int, changes []bench.Change) (fewest, most int) {
	keyPartition := fmt.Sprintf("events__%d__", synth.ReferenceKeyPartition)
	fewest, most = atRest, atRest
	for _, change := range changes {
		if strings.HasPrefix(change.New, keyPartition) {
			fewest = atRest - 1
			most++
		}
	}
	return fewest, most
}

// sleepUntil sleeps in the kernel. Go's timers are up to a millisecond late, which is as long as a query takes.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		timeout := unix.NsecToTimeval(left.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // A signal only ends it early.
	}
}
