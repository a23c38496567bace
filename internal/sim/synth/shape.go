package synth

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Shape is how a [Reference] names and places its segments. A *Shape is a flag.Value.
type Shape uint8

const (
	// Tidy keeps each partition on three neighbours among 48 servers, which makes 16 distinct replica sets.
	Tidy Shape = iota
	// Scattered puts each segment on 3 of 200 servers at random, as after years of rebalances. Its names carry uneven
	// times and end in a UUID, and retention deletes its oldest segments as new ones are committed.
	Scattered
	// Wide is Scattered with 10 replicas on 500 servers.
	Wide
	// MergedShape is named and placed as Tidy is, and is meant for [NewMerged]. Its znodes are compressed piece by
	// piece, so that many replacements are quick to prepare.
	MergedShape
)

var shapes = [...]struct {
	name                        string
	segments, servers, replicas int
}{
	Tidy:        {"reference", ReferenceSegments, ReferenceServers, ReferenceReplicas},
	Scattered:   {"scattered", 100_000, 200, 3},
	Wide:        {"wide", 100_000, 500, 10},
	MergedShape: {"merged", ReferenceSegments, ReferenceServers, ReferenceReplicas},
}

// Shapes lists the shapes that differ in placement, which leaves out [MergedShape].
func Shapes() []Shape { return []Shape{Tidy, Scattered, Wide} }

// String is the shape's name in flags and reports.
func (s Shape) String() string { return shapes[s].name }

// Set picks the shape with a name.
func (s *Shape) Set(name string) error {
	all := append(Shapes(), MergedShape)
	for _, shape := range all {
		if shape.String() == name {
			*s = shape
			return nil
		}
	}
	return fmt.Errorf("the shapes are %v", all)
}

// Segments is the size at which the benchmarks use the shape.
func (s Shape) Segments() int { return shapes[s].segments }

// Servers is the number of servers.
func (s Shape) Servers() int { return shapes[s].servers }

// Replicas is the number of replicas of each segment.
func (s Shape) Replicas() int { return shapes[s].replicas }

func (s Shape) isTidy() bool { return s == Tidy || s == MergedShape }

// appendServers appends the numbers of the servers that hold segment i after it has been moved so many times.
// No move leaves a replica where it was.
func (s Shape) appendServers(servers []int, i, moves int) []int {
	if s.isTidy() {
		first := (i%ReferencePartitions + moves) * ReferenceReplicas
		for replica := range ReferenceReplicas {
			servers = append(servers, (first+replica)%ReferenceServers)
		}
		return servers
	}
	var random rand.PCG
	random.Seed(uint64(i), placementSeed)
	start := len(servers)
	for range moves + 1 {
		held := len(servers) - start
		for len(servers) < start+held+s.Replicas() {
			if server := int(random.Uint64() % uint64(s.Servers())); !slices.Contains(servers[start:], server) {
				servers = append(servers, server)
			}
		}
		servers = slices.Delete(servers, start, start+held)
	}
	return servers
}

// The seeds keep a segment's name and its servers independent of each other.
const placementSeed, nameSeed = 1, 2

// unevenName returns how long before its first row segment i was named, in ms, and the UUID that ends its name.
func unevenName(i int) (early int64, high, low uint64) {
	var random rand.PCG
	random.Seed(uint64(i), nameSeed)
	return int64(random.Uint64() % uint64(hour)), random.Uint64(), random.Uint64()
}

// appendUUID appends a version 4 UUID made of 128 random bits.
func appendUUID(b []byte, high, low uint64) []byte {
	high = high&^0xf000 | 0x4000
	low = low>>2 | 1<<63
	for digit := range 32 {
		if digit == 8 || digit == 12 || digit == 16 || digit == 20 {
			b = append(b, '-')
		}
		b = append(b, "0123456789abcdef"[high>>60])
		high, low = high<<4|low>>60, low<<4
	}
	return b
}
