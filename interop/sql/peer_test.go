//go:build interop

// Package sql_test compares the packages query and timefmt with the classes of
// Pinot 1.5.1 that they stand in for, on seeded random input.
package sql_test

import (
	"math/rand/v2"
	"testing"

	"pinot-router/interop/jvm"
)

type request struct {
	Op     string   `json:"op"`
	Format string   `json:"format"`
	Zone   string   `json:"zone"`
	Inputs []string `json:"inputs"`
}

type answer[T any] struct {
	Value T
	Error string
}

func startPinot(t *testing.T) *jvm.Process {
	t.Helper()
	return jvm.StartForTest(t, jvm.Program{Module: "peer", Main: "peer.Sql"})
}

func ask[T any](t *testing.T, pinot *jvm.Process, r request) []answer[T] {
	t.Helper()
	var answers []answer[T]
	if err := pinot.Call(r, &answers); err != nil || len(answers) != len(r.Inputs) {
		t.Fatalf("%d answers to %d inputs: %v", len(answers), len(r.Inputs), err)
	}
	return answers
}

// rounds cuts a count to a tenth for -short.
func rounds(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}

type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(1, 2))} }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// instant is in 1971 to 2023, which every recent zone database agrees on, and
// often near a change of the clocks or of the year.
func (d dice) instant() int64 {
	edges := []int64{
		1678615200000, 1699174800000, 1679792400000, 1698541200000, 1680361200000, 1696087800000,
		1541300400000, 1550368800000, 1609459200000, 1582934400000, 1325239200000,
	}
	if d.IntN(2) == 0 {
		return edges[d.IntN(len(edges))] + d.Int64N(13)*1_800_000 - 10_800_000
	}
	return 32e9 + d.Int64N(1660e9)
}

// garble makes one small change to ASCII text.
func (d dice) garble(text string) string {
	i := d.IntN(len(text) + 1)
	c := d.pick("0", "1", "2", "3", "4", "9", "0", "1", "2", "3", "-", "+", ":", ".", " ", "T", "Z", "a", "e")
	switch j := min(i+1, len(text)); d.IntN(6) {
	case 0:
		return text[:i]
	case 1:
		return text[:i] + text[j:]
	case 2:
		return text[:i] + c + text[i:]
	default:
		return text[:i] + c + text[j:]
	}
}
