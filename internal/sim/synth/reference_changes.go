package synth

import (
	"slices"
	"sync"
)

// RetainEvery is how many commits lie between two runs of retention, in a table that is not tidy.
const RetainEvery = 3

// Commit is one change of the benchmarks: the oldest consuming segment is sealed
// and its successor starts. The four writes are the two segment records, the ideal
// state and the external view. Unless the table is tidy, one commit in RetainEvery
// also drops that many of the oldest segments, and ends with the deletes of their records.
func (r *Reference) Commit() Change {
	if !r.opts.Shape.isTidy() && r.next%RetainEvery == 0 {
		return r.Advance(1, RetainEvery)
	}
	return r.Advance(1, 0)
}

// Retain deletes the oldest segments until keep are left. It spares consuming ones.
func (r *Reference) Retain(keep int) Change { return r.Advance(0, r.Len()-keep) }

// Advance commits some segments and deletes the oldest drops sealed ones, with one
// write each of the ideal state and the external view. Advance(n, n) keeps the size,
// so repeating it replaces the whole table.
func (r *Reference) Advance(commits, drops int) Change {
	var change Change
	for range commits {
		sealed, started := r.next-ReferencePartitions, r.next
		r.next++
		if r.opts.Now != nil {
			r.created[started] = r.opts.Now().UnixMilli()
		}
		if sealed >= r.first { // a table of under 128 segments has partitions yet to start
			if r.opts.Now != nil {
				r.times[sealed] = [2]int64{r.createdAt(sealed), r.created[started]}
			}
			change = append(change, r.segmentWrite(sealed))
		}
		change = append(change, r.segmentWrite(started))
	}
	var deletes Change
	for ; drops > 0 && !r.isConsuming(r.first); drops-- {
		deletes = append(deletes, Write{Path: SegmentPath(ReferenceTable, r.segment(r.first).Name), Delete: true})
		delete(r.created, r.first)
		delete(r.times, r.first)
		r.first++
	}
	return slices.Concat(change, r.assignment(), deletes)
}

// Refresh gives the nth oldest segment new times, in epoch ms, as an upload under
// the same name does. Only its record is written. It panics unless that segment is sealed.
func (r *Reference) Refresh(n int, start, end int64) Change {
	i := r.first + n
	if n < 0 || r.isConsuming(i) {
		panic("synth: only a sealed segment can be refreshed")
	}
	r.times[i] = [2]int64{start, end}
	return Change{r.segmentWrite(i)}
}

// Rebalance moves every replica of every segment to another server, at once.
func (r *Reference) Rebalance() Change { return r.Move(0, ReferencePartitions) }

// Move is one step of a rebalance: it moves every replica of the partitions
// [from, to) to another server.
func (r *Reference) Move(from, to int) Change {
	for p := from; p < to; p++ {
		r.partitions[p].moves++
	}
	return r.assignment()
}

// StopServer shuts server i down: it says so in its config, its live instance goes,
// and Helix drops it from the external view. In a tidy table, servers 3k, 3k+1 and
// 3k+2 hold the same segments.
func (r *Reference) StopServer(i int) Change {
	server := ReferenceServer(i)
	server.ShuttingDown = true
	if !r.isDown(server.Name) {
		r.down = append(r.down, server.Name)
	}
	return append(must(Prepare(server.ConfigRecord())),
		Write{Path: LiveInstancePath(server.Name), Delete: true}, r.externalWrite())
}

// StartServer brings server i back: it joins, loads its segments, and only then
// takes queries.
func (r *Reference) StartServer(i int) Change {
	server := ReferenceServer(i)
	r.down = slices.DeleteFunc(r.down, func(name string) bool { return name == server.Name })
	return slices.Concat(must(Prepare(server.LiveRecord())), Change{r.externalWrite()}, must(Prepare(server.ConfigRecord())))
}

// RestartServer is StopServer and then StartServer.
func (r *Reference) RestartServer(i int) Change { return append(r.StopServer(i), r.StartServer(i)...) }

func (r *Reference) isDown(server string) bool { return slices.Contains(r.down, server) }

func (r *Reference) assignment() Change {
	var ideal []byte
	var wg sync.WaitGroup
	wg.Go(func() { ideal = r.IdealState() })
	external := r.externalWrite()
	wg.Wait()
	return Change{{Path: IdealStatePath(ReferenceTable), Data: ideal}, external}
}

func (r *Reference) externalWrite() Write {
	return Write{Path: ExternalViewPath(ReferenceTable), Data: r.ExternalView()}
}
