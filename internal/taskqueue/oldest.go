package taskqueue

import (
	"cmp"
	"container/heap"
	"slices"
)

// compareAge orders jobs by start time, then by their place in the chain.
func compareAge(a, b *job) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Compare(a.place, b.place)
}

// stride makes oldest go through the jobs in interleaved samples. The first ones
// settle roughly how old is old enough, so few later jobs enter the heap. In
// plain order, falling start times would put every job through it.
const stride = 32

// oldest returns the limit oldest eligible jobs, oldest first, holding no more
// than limit at a time. It asks eligible only about jobs that are old enough.
func oldest(jobs []job, limit int, eligible func(*job) bool) []*job {
	if limit <= 0 {
		return nil
	}
	kept := make(newestFirst, 0, min(limit, len(jobs)))
	for first := range min(stride, len(jobs)) {
		for i := first; i < len(jobs); i += stride {
			switch j := &jobs[i]; {
			case len(kept) < limit:
				if eligible(j) {
					heap.Push(&kept, j)
				}
			case compareAge(j, kept[0]) < 0 && eligible(j):
				kept[0] = j
				heap.Fix(&kept, 0)
			}
		}
	}
	slices.SortFunc(kept, compareAge)
	return kept
}

// newestFirst is a heap whose root is the next job to give up its place.
type newestFirst []*job

func (h *newestFirst) Len() int           { return len(*h) }
func (h *newestFirst) Less(i, j int) bool { return compareAge((*h)[i], (*h)[j]) > 0 }
func (h *newestFirst) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }

func (h *newestFirst) Push(x any) {
	if j, ok := x.(*job); ok {
		*h = append(*h, j)
	}
}

func (h *newestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
