package follow

import (
	"errors"
	"sync/atomic"
	"time"

	"pinot-router/internal/zkwatch"
)

// session is one link and what was true of the cluster when it came up.
type session struct {
	zkwatch.Link
	number     uint64
	root       zkwatch.Stat
	graceUntil time.Time // missing records are kept until then
	abandoned  atomic.Pointer[error]
}

func (s *session) inGrace(now time.Time) bool { return now.Before(s.graceUntil) }

// abandon ends the link for a cause that Err then gives, unless it is dead already.
func (s *session) abandon(cause error) {
	if s.Link.Err() == nil {
		s.abandoned.CompareAndSwap(nil, &cause)
	}
	s.Close()
}

// Err says why the session ended, and is nil while it lives.
func (s *session) Err() error {
	if cause := s.abandoned.Load(); cause != nil {
		return *cause
	}
	return s.Link.Err()
}

var errRootReplaced = errors.New("the cluster's root was deleted")

// confirmDeletion is called before anything is removed. If the whole cluster has gone, nothing was deleted on
// purpose: the cluster is unreachable.
func (s *session) confirmDeletion() error {
	root, err := statRoot(s)
	if errors.Is(err, zkwatch.ErrNoNode) || err == nil && !sameRoot(root, s.root) {
		return errRootReplaced
	}
	return err
}

// statRoot gives the zero Stat for a root that exists but may not be read. An ACL is not inherited, so all below it
// may well be.
func statRoot(link zkwatch.Link) (zkwatch.Stat, error) {
	root, err := link.Stat("/")
	if errors.Is(err, zkwatch.ErrNoAuth) {
		return zkwatch.Stat{}, nil
	}
	return root, err
}

// sameRoot also compares the time, since a rebuilt ensemble may well create the root in the same transaction.
func sameRoot(a, b zkwatch.Stat) bool {
	return a.Czxid == b.Czxid && (a.Version != b.Version || a.Mtime == b.Mtime)
}
