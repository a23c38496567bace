package taskqueue

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/go-zookeeper/zk"
)

// elect makes this session the cluster's writer if there is none, and otherwise
// says who is. The seat is an ephemeral znode under dir, which lies beside the
// cluster's root. It is asked about again before every pass, so it needs no watch.
func (c *conn) elect(dir, identity string) (WriterStatus, error) {
	seat := path.Join(c.chroot, path.Clean("/"+dir), path.Base(c.root), "task-queue-writer")
	if strings.HasPrefix(seat, c.root+"/") {
		return WriterStatus{}, fmt.Errorf("the election path %s lies inside the cluster's root, %s", dir, c.root)
	}
	for range 3 { // the holder may leave between the two calls
		holder, stat, err := c.zk.Get(seat)
		switch {
		case err == nil && stat.EphemeralOwner == c.zk.SessionID():
			return WriterStatus{Role: RoleWriting}, nil
		case err == nil && stat.EphemeralOwner == 0:
			return WriterStatus{}, fmt.Errorf("%s is not ephemeral, so no daemon can be elected: delete it", seat)
		case err == nil:
			return WriterStatus{Role: RoleStandby, Detail: string(holder)}, nil
		case errors.Is(err, zk.ErrNoNode):
			err = c.create(seat, []byte(identity), zk.FlagEphemeral)
		}
		if err != nil {
			return WriterStatus{}, fmt.Errorf("electing a writer: %w", explain(seat, err))
		}
	}
	return WriterStatus{Role: RoleStandby}, nil
}

// create makes the znode and its parents, unless they exist.
func (c *conn) create(name string, data []byte, flags int32) error {
	_, err := c.zk.Create(name, data, flags, zk.WorldACL(zk.PermAll))
	if errors.Is(err, zk.ErrNoNode) && path.Dir(name) != "/" {
		if err = c.create(path.Dir(name), nil, zk.FlagPersistent); err == nil {
			_, err = c.zk.Create(name, data, flags, zk.WorldACL(zk.PermAll))
		}
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}
