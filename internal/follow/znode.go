package follow

import (
	"errors"
	"fmt"
	"time"

	"pinot-router/internal/serde"
	"pinot-router/internal/zkwatch"
)

// retryInterval is how soon a refused read is tried again. A change of ACL sends no event.
const retryInterval = 15 * time.Second

// znode is what the last read of one path found.
type znode struct {
	path   string
	stat   zkwatch.Stat
	exists bool
	err    error // why it could not be read or parsed
}

// see takes the outcome of a read, whose error is nil or about this znode. If that differs from the last one, it
// returns true and leaves it to the caller to parse the data and to set err.
func (z *znode) see(stat zkwatch.Stat, err error) (differs bool) {
	switch {
	case errors.Is(err, zkwatch.ErrNoNode):
		differs = z.exists
		*z = znode{path: z.path}
	case err != nil:
		differs = z.stat != zkwatch.Stat{} || z.err == nil
		*z = znode{path: z.path, exists: true, err: fmt.Errorf("%s: %w", z.path, err)}
	case !z.current(stat):
		differs = true
		*z = znode{path: z.path, exists: true, stat: stat}
	}
	return differs
}

// current reports whether the write that the stat describes has been read, even if it did not parse.
func (z *znode) current(stat zkwatch.Stat) bool { return z.exists && !z.refused() && z.stat.Same(stat) }

func (z *znode) refused() bool { return errors.Is(z.err, zkwatch.ErrNoAuth) }

// moved looks at the znode's stat alone, and reports whether a read would find anything else.
func (z *znode) moved(link zkwatch.Link) (bool, error) {
	stat, err := link.Stat(z.path)
	switch {
	case err == nil:
		return !z.current(stat), nil
	case errors.Is(err, zkwatch.ErrNoNode):
		return z.exists, nil
	case zkwatch.AboutZnode(err):
		return true, nil
	}
	return false, err
}

// stoodAt reports whether the last reading is known to have lasted until a transaction. An unreadable znode passes, as
// it freezes its table anyway.
func (z *znode) stoodAt(link zkwatch.Link, zxid int64) (bool, error) {
	if z.err != nil || z.stat.Mzxid >= zxid {
		return true, nil
	}
	stat, err := link.Stat(z.path)
	switch {
	case err == nil:
		writtenOnce := stat.Czxid == z.stat.Czxid && stat.Version == z.stat.Version+1
		return z.current(stat) || writtenOnce && stat.Mzxid > zxid, nil
	case errors.Is(err, zkwatch.ErrNoNode):
		return !z.exists, nil
	case zkwatch.AboutZnode(err):
		return false, nil
	}
	return false, err
}

// record is a small znode and its parsed content, which is zero if it does not exist. A record that turns unreadable
// keeps its last good value.
type record[T any] struct {
	znode
	value T
}

// update takes the outcome of a read, and reports whether it differs from the last one.
func (r *record[T]) update(n zkwatch.Node, err error, chain *serde.Chain, parse func(*serde.Record) (T, error)) bool {
	if !r.see(n.Stat, err) {
		return false
	}
	if !r.exists {
		r.value = *new(T)
	}
	if err != nil {
		return true
	}
	raw, err := chain.Record(r.path, n.Data)
	if err != nil {
		r.err = err
	} else if value, err := parse(raw); err != nil {
		r.err = fmt.Errorf("%s: %w", r.path, err)
	} else {
		r.value = value
	}
	return true
}
