//go:build interop

package bench

import (
	"context"
	"time"

	"pinot-router/internal/sim/synth"
)

// ReplaceEvery is the time between two replacements in a stream.
const ReplaceEvery = time.Second / synth.MergedRate

// Pace is a change at every interval, for some time. The first is at the start.
type Pace struct {
	Length, Every time.Duration // Every is zero for no changes
}

// Changes counts them.
func (p Pace) Changes() int {
	if p.Every == 0 {
		return 0
	}
	return int((p.Length + p.Every - 1) / p.Every)
}

// Play calls write for each change when it is due, or else as soon as the one before is written. It returns the
// changes a second that it reached.
func (p Pace) Play(ctx context.Context, write func(i int) error) (rate float64, err error) {
	start := time.Now()
	for i := range p.Changes() {
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(time.Until(start.Add(time.Duration(i) * p.Every))):
		}
		if err := write(i); err != nil {
			return 0, err
		}
	}
	if p.Changes() == 0 {
		return 0, nil
	}
	planned := time.Duration(p.Changes()) * p.Every
	return float64(p.Changes()) / max(planned, time.Since(start)).Seconds(), nil
}
