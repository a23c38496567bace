package history

import "pinot-router/internal/history/liststate"

const (
	// batchBytes bounds a write, and with it the memory that a change of a whole table takes.
	batchBytes = 2 << 20
	// queueEntries is how many entries a pass over many tables gathers before it writes them.
	queueEntries = 1024
)

// queue holds what has been worked out and is not on disk yet. Nothing but gap markers joins it while writes fail.
type queue struct {
	entries       []entry
	ledgerChanged bool
	gapMarked     bool // the entries end with the markers of the present failure
	// unconfirmed counts the first entries, if their write failed: it may have reached the disk all the same.
	unconfirmed int
	// before is where the list of the last of those ended before that write. Comparing values would not do, as two
	// events may be equal.
	before liststate.Position
}

// write empties the queue, or keeps what it could not write. The ledger goes with the last entries, so it never says
// more than the lists do. It calls wrote after each batch.
func (q *queue) write(store *liststate.Store, ledger func() []byte, wrote func(elements, bytes int)) error {
	if err := q.confirm(store); err != nil {
		return err
	}
	for len(q.entries) > 0 || q.ledgerChanged {
		batch := store.NewBatch()
		var n, elements, size int
		for ; n < len(q.entries) && size < batchBytes; n++ {
			items, itemsSize := q.entries[n].items()
			batch.AddAll(store.List(q.entries[n].list, liststate.ListOptions{}), items)
			elements += len(items)
			size += itemsSize
		}
		last := n == len(q.entries)
		if last && q.ledgerChanged {
			batch.SetMetadata(ledger())
		}
		if n > 0 {
			found, err := newest(store, q.entries[n-1].list)
			if err != nil {
				return err
			}
			q.before = found.Position
		}
		if err := batch.Commit(); err != nil {
			q.unconfirmed = n
			return err
		}
		wrote(elements, size)
		if last {
			*q = queue{}
		} else {
			q.entries = q.entries[n:]
		}
	}
	return nil
}

// confirm drops the entries of a failed write if the last of them is there, as a batch is whole or absent.
func (q *queue) confirm(store *liststate.Store) error {
	if q.unconfirmed == 0 {
		return nil
	}
	found, err := newest(store, q.entries[q.unconfirmed-1].list)
	if err != nil {
		return err
	}
	if found.Position != q.before {
		q.entries = q.entries[q.unconfirmed:]
		q.ledgerChanged = true
		q.gapMarked = len(q.entries) > 0
	}
	q.unconfirmed = 0
	return nil
}

// newest returns a list's last element, whatever its age. It is zero if there is none.
func newest(store *liststate.Store, id liststate.ID) (liststate.Element, error) {
	return store.List(id, liststate.ListOptions{}).First(liststate.Range{Backward: true})
}
