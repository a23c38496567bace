//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
	"pinot-router/interop/peer"
	"pinot-router/interop/pinot"
)

// waitLimit bounds every wait for a broker.
const waitLimit = 10 * time.Minute

// side is one broker on the stage, and its daemon if it has the plug-in.
type side struct {
	*stage
	name    string
	broker  *pinot.Broker
	daemon  *pinot.Daemon // nil for the stock broker
	http    *http.Client
	written int // how many of the workload's changes
	figures figures
}

// start launches the broker and the daemon together, and returns once a query gets the right answer.
func (s *side) start(ctx context.Context) (err error) {
	options := pinot.BrokerOptions{Name: s.name, Tuned: true}
	options.Flags = append(s.javaFlags(), bufferFlag, "-Xlog:gc:file="+s.gcLog())
	if s.profiles != "" {
		options.Flags = append(options.Flags, "-XX:StartFlightRecording=settings=profile", "-Xlog:jfr+startup=off")
	}
	started := time.Now()
	if s.name == pluginSide {
		s.daemon, err = s.site.StartDaemon(pinot.Config{"pinot.router.pprof.enabled": "true"})
		if err != nil {
			return err
		}
		options.Config = pinot.Plugin(s.daemon)
	}
	s.broker, err = s.site.StartBroker(options)
	if err != nil {
		return err
	}
	if err := s.control("assign", "", nil); err != nil {
		return err
	}
	if err := s.awaitMessages(ctx); err != nil {
		return err
	}
	narrow := s.Query("narrow")
	count, err := s.count(ctx, narrow.SQL)
	if err != nil {
		return err
	}
	s.figures.StartSeconds = time.Since(started).Seconds()
	return s.checkCount(narrow.SQL, count)
}

// checkCount compares the count of a query that ran with the route that the routing manager gives it.
func (s *side) checkCount(sql string, count int) error {
	answer, _, err := s.ask("the first query", "route", sql)
	if err == nil && (count == 0 || count != answer.Segments) {
		return fmt.Errorf("the first query reached %d segments, and its route has %d", count, answer.Segments)
	}
	return err
}

func (s *side) stop() {
	s.http.CloseIdleConnections()
	if s.broker != nil {
		s.saveRecording()
		s.broker.Close()
	}
	if s.daemon != nil {
		s.daemon.Kill()
	}
}

func (s *side) saveRecording() {
	if s.profiles == "" {
		return
	}
	file := filepath.Join(s.site.Dir, s.name+".jfr")
	output, err := exec.Command("jcmd", strconv.Itoa(s.broker.Pid()), "JFR.dump", "filename="+file).CombinedOutput()
	if err != nil {
		log.Printf("saving %s: %v: %s", file, err, output)
	}
}

// control calls the stub controller about this broker.
func (s *side) control(what, segment string, result any) error {
	r := request{Op: "stubController", What: what, Instance: s.broker.Instance, Table: synth.ReferenceTable, Segment: segment}
	return s.stubs.Call(r, result)
}

// meter calls node.Meter in the broker's JVM.
func (s *side) meter(r request, result any) error {
	r.Op = "meter"
	r.Instance = s.broker.Instance
	r.Table = synth.ReferenceTable
	return s.broker.Call(r, result)
}

// ask notes a route or the partition info, to be compared with the other side's. It asks for a fixed replica, since only
// then is the server of each segment defined.
func (s *side) ask(about, what, sql string) (bench.Answer, []peer.Route, error) {
	routes := make([]peer.Route, 1)
	if err := s.meter(request{What: what, SQL: "SET useFixedReplica = true; " + sql}, &routes[0]); err != nil {
		return bench.Answer{}, nil, fmt.Errorf("%s: %w", about, err)
	}
	answer := bench.NewAnswer(about, routes)
	s.figures.answers = append(s.figures.answers, answer)
	return answer, routes, nil
}

// writeChange writes the next change as a controller does.
func (s *side) writeChange() error {
	change := s.Changes[s.written]
	s.written++
	if s.Merged {
		return s.replace(change)
	}
	return s.commit(change)
}

// commit writes the sealed segment's record, a message about it, and the rest.
func (s *side) commit(change bench.Change) error {
	if err := change.Writes[:1].Apply(s.Writer); err != nil {
		return err
	}
	if err := s.control("refresh", change.Old, nil); err != nil {
		return err
	}
	return change.Writes[1:].Apply(s.Writer)
}

// replace ends with the one message that a replacement brings, which Pinot's endReplaceSegments sends.
func (s *side) replace(change bench.Change) error {
	if err := change.Writes.Apply(s.Writer); err != nil {
		return err
	}
	return s.control("rebuild", "", nil)
}

// checkServed notes the route in which changes show, and fails unless it shows the latest.
func (s *side) checkServed() error {
	_, routes, err := s.ask(fmt.Sprintf("the table after %d changes", s.written), "route", s.Witness)
	if err != nil {
		return err
	}
	return s.CheckServed(routes, s.written)
}

// awaitMessages waits until the broker has handled all its Helix messages.
func (s *side) awaitMessages(ctx context.Context) error {
	return poll(ctx, 100*time.Millisecond, func() (bool, error) {
		var pending int
		err := s.control("pending", "", &pending)
		return pending == 0, err
	})
}

// awaitRest waits until the broker and the daemon have used under a twentieth of a core for a second. It asks them
// nothing, since that would count as their work.
func (s *side) awaitRest(ctx context.Context) error {
	if err := s.awaitMessages(ctx); err != nil {
		return err
	}
	last, err := s.cpu()
	if err != nil {
		return err
	}
	return poll(ctx, time.Second, func() (bool, error) {
		now, err := s.cpu()
		used := now.total() - last.total()
		last = now
		return used < 0.05, err
	})
}

// poll waits, and then asks, until the answer is yes.
func poll(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, waitLimit, errors.New("the broker is still busy after "+waitLimit.String()))
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(interval):
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
}
