package follow

import (
	"cmp"
	"slices"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/zkwatch"
)

// known is what a table remembers of its segment records, so that a sweep need read only those that changed. It costs
// about a byte a segment.
//
// ZooKeeper can say which records were written after a transaction. That is enough while its history only grows. A
// restore from a backup takes writes back and uses their zxids again. So the newest writes that were read are kept as
// anchors: if ZooKeeper still has one, with the same zxid and time, it has the same history up to there.
type known struct {
	// asOf is a zxid. Each record that is held and not doubtful was current then or later. Zero means none is known.
	// It stays one sweep behind, so that each write is asked about twice: the answer is an event, and may be lost too.
	asOf int64
	// sweptAt is the zxid at which the last complete sweep began.
	sweptAt int64
	// doubtful records must be read whatever ZooKeeper says: they were missing or unreadable, or may be taken back.
	doubtful map[assignment.ID]bool
	// anchors has every record that is held and was written after floor, and none from before it.
	anchors []anchor
	floor   int64
}

// anchor is one write of a segment's record.
type anchor struct {
	zxid  int64
	mtime uint32 // the low bits, which repeat after 49 days
	id    assignment.ID
}

func anchorOf(id assignment.ID, stat zkwatch.Stat) anchor {
	return anchor{zxid: stat.Mzxid, mtime: uint32(stat.Mtime), id: id}
}

const (
	// One record in anchorShare is kept as an anchor. If all of those have changed, the whole table is read.
	anchorShare = 32
	minAnchors  = 16
)

// note takes the outcome of reading one of so many records.
func (k *known) note(id assignment.ID, stat zkwatch.Stat, err error, segments int) {
	if err != nil {
		k.doubt(id)
		return
	}
	delete(k.doubtful, id)
	if stat.Mzxid <= k.floor {
		return
	}
	k.anchors = append(k.anchors, anchorOf(id, stat))
	if keep := max(segments/anchorShare, minAnchors); len(k.anchors) >= 2*keep {
		k.sortAnchors()
		if len(k.anchors) > keep {
			k.floor = k.anchors[keep].zxid
			k.anchors = k.anchors[:keep]
		}
	}
}

// swept takes the end of a sweep that began at a zxid.
func (k *known) swept(begunAt int64) {
	k.asOf = min(cmp.Or(k.sweptAt, begunAt), begunAt)
	k.sweptAt = begunAt
}

func (k *known) doubt(id assignment.ID) {
	if k.doubtful == nil {
		k.doubtful = map[assignment.ID]bool{}
	}
	k.doubtful[id] = true
}

// sortAnchors puts the newest first, and keeps one for each record.
func (k *known) sortAnchors() {
	slices.SortFunc(k.anchors, func(a, b anchor) int { return cmp.Compare(b.zxid, a.zxid) })
	seen := make(map[assignment.ID]bool, len(k.anchors))
	k.anchors = slices.DeleteFunc(k.anchors, func(a anchor) bool {
		older := seen[a.id]
		seen[a.id] = true
		return older
	})
}

// verify finds how much of the remembered history ZooKeeper still has, and doubts or forgets the rest. It must come
// before any record is read over a new link. It tries the anchors in growing steps, so it asks few.
func (k *known) verify(holds func(assignment.ID) bool, stands func(anchor) (bool, error)) error {
	k.anchors = slices.DeleteFunc(k.anchors, func(a anchor) bool { return !holds(a.id) })
	k.sortAnchors()
	last := len(k.anchors) - 1
	for i := 0; k.asOf != 0 && i <= last; i = max(min(2*i+1, last), i+1) {
		found, err := stands(k.anchors[i])
		if err != nil {
			return err
		}
		if found {
			k.asOf = min(k.asOf, k.anchors[i].zxid)
			k.sweptAt = min(k.sweptAt, k.anchors[i].zxid)
			for _, newer := range k.anchors[:i] {
				k.doubt(newer.id)
			}
			k.anchors = slices.Delete(k.anchors, 0, i)
			return nil
		}
	}
	*k = known{}
	return nil
}
