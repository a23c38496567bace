package follow

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"pinot-router/internal/serde"
	"pinot-router/internal/zkwatch"
)

// directory mirrors the children of one znode.
type directory[T any] struct {
	path string
	// parse reads a child. If it is nil, children are listed and never read.
	parse func(name string, r *serde.Record) (T, error)
	// only, if set, names the one child that matters, and nothing is listed.
	only string
	// ephemeral children are never restored with the cluster, so no grace period keeps them.
	ephemeral bool
	children  map[string]*record[T]
}

// pass is one reading of the cluster-wide records.
type pass struct {
	*session
	due         work
	chain       *serde.Chain
	keepMissing bool
	// found is told of each path that differs from its last reading.
	found func(dir, path string)
}

// touched reports whether the work names the directory or one of its children.
func (d *directory[T]) touched(due *work) bool {
	for name := range due.names {
		if d.covers(path.Dir(name), name) {
			return true
		}
	}
	return due.inputs == everything
}

func (d *directory[T]) covers(dir, path string) bool {
	if d.only != "" {
		return dir == d.path && path[len(dir)+1:] == d.only
	}
	return dir == d.path || path == d.path
}

// refresh reads what the pass names, and what is new. It removes nothing unless the listing was complete.
func (d *directory[T]) refresh(p *pass) error {
	if !d.touched(&p.due) {
		return nil
	}
	names := []string{d.only}
	if d.only == "" {
		var err error
		if names, err = p.Children(d.path); err != nil && !errors.Is(err, zkwatch.ErrNoNode) {
			return fmt.Errorf("listing %s: %w", d.path, err)
		}
	}
	if d.children == nil {
		d.children = map[string]*record[T]{}
	}
	slices.Sort(names)
	var gone, toRead, paths []string
	for name := range d.children {
		if _, listed := slices.BinarySearch(names, name); !listed {
			gone = append(gone, name)
		}
	}
	for _, name := range names {
		path, known := d.path+"/"+name, d.children[name] != nil
		switch {
		case d.parse == nil && !known:
			d.children[name] = &record[T]{znode: znode{path: path, exists: true}}
			p.found(d.path, path)
		case d.parse != nil && (!known || p.due.inputs == everything || p.due.has(path)):
			toRead, paths = append(toRead, name), append(paths, path)
		}
	}
	err := p.GetMany(paths, func(i int, n zkwatch.Node, err error) {
		name, child := toRead[i], d.children[toRead[i]]
		if errors.Is(err, zkwatch.ErrNoNode) {
			if child != nil {
				gone = append(gone, name)
			}
			return
		}
		if child == nil {
			child = &record[T]{znode: znode{path: paths[i]}}
			d.children[name] = child
		}
		if child.update(n, err, p.chain, func(r *serde.Record) (T, error) { return d.parse(name, r) }) {
			p.found(d.path, child.path)
		}
	})
	if err != nil || len(gone) == 0 || p.keepMissing && !d.ephemeral {
		return err
	}
	if err := p.confirmDeletion(); err != nil {
		return err
	}
	for _, name := range gone {
		p.found(d.path, d.children[name].path)
		delete(d.children, name)
	}
	return nil
}

// unreadable appends the children whose last read failed.
func (d *directory[T]) unreadable(znodes []*znode) []*znode {
	for _, child := range d.children {
		if child.err != nil {
			znodes = append(znodes, &child.znode)
		}
	}
	return znodes
}
