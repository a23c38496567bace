//go:build interop

package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/bench"
)

// stream is how a side bore replacements that did not wait for it.
type stream struct {
	Replacements int     `json:"replacements"`
	PerSecond    float64 `json:"replacementsPerSecond"` // as reached
	LagSeconds   float64 `json:"lagSeconds"`            // from the last write until it is served
	CPUSeconds   float64 `json:"cpuSeconds"`            // from the first write until the side has no work left
}

// pace is that of the stream. Only the merged table has one.
func (o options) pace() bench.Pace {
	if o.shape != synth.MergedShape {
		return bench.Pace{}
	}
	return bench.Pace{Length: o.stream, Every: bench.ReplaceEvery}
}

// followStream plays the last of the workload's changes.
func (f *figures) followStream(ctx context.Context, s side, w *bench.Workload, pace bench.Pace) error {
	changes := w.Changes[len(w.Changes)-pace.Changes():]
	f.Stream.Replacements = len(changes)
	written := make(chan struct{}, 1) // The one slot merges the notifications that pile up.
	var lastWrite, served time.Time
	write := func(i int) error {
		if err := changes[i].Writes.Apply(w.Writer); err != nil {
			return err
		}
		lastWrite = time.Now()
		select {
		case written <- struct{}{}:
		default:
		}
		return nil
	}

	before, err := s.cpu()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(written)
		f.Stream.PerSecond, err = pace.Play(ctx, write)
		return err
	})
	group.Go(func() (err error) {
		served, err = s.keepUp(w, written)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	after, err := s.cpu()
	if err != nil {
		return err
	}
	f.Stream.LagSeconds = served.Sub(lastWrite).Seconds()
	f.Stream.CPUSeconds = (after - before).Seconds()
	return f.checkServed(s, w, len(w.Changes))
}
