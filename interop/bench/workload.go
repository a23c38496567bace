//go:build interop

// Package bench holds what the benchmarks beside Pinot share: the workload, the check of routes, and the report's rows.
package bench

import (
	"context"
	"fmt"
	"path"
	"slices"

	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/zktest"
	"pinot-router/internal/zkwatch"
	"pinot-router/interop/peer"
)

// Workload is a reference table in ZooKeeper, and what each side is taken through.
// Every write is encoded beforehand, so that the generator is idle while a side is measured.
type Workload struct {
	Address, Cluster string
	Writer           *zktest.Writer
	Instances        []synth.Instance
	Merged           bool // the table has a lineage, and its changes are replacements
	Changes          []Change
	Undo             synth.Change  // of all the changes
	Queries          []synth.Query // for the table after the changes
	Witness          string        // a query in whose route each change shows
}

// NewWorkload writes the table, whose options must name the cluster and the size. The caller closes the Writer.
func NewWorkload(address string, options synth.ReferenceOptions, changes int) (*Workload, error) {
	w := &Workload{Address: address, Cluster: options.Cluster, Merged: options.Shape == synth.MergedShape}
	// More would reach the hour that the queries ask for.
	if w.Merged && changes > options.Segments/4 {
		return nil, fmt.Errorf("%d replacements need a table of at least %d segments", changes, 4*changes)
	}
	var err error
	w.Writer, err = zktest.OpenCluster(zkwatch.Options{Address: address, Cluster: options.Cluster})
	if err != nil {
		return nil, err
	}
	prepare := w.prepareCommits
	if w.Merged {
		prepare = w.prepareReplacements
	}
	if err := prepare(options, changes); err != nil {
		w.Writer.Close()
		return nil, err
	}
	for _, change := range w.Changes {
		w.Undo = append(w.Undo, synth.Write{Path: synth.SegmentPath(synth.ReferenceTable, change.New), Delete: true})
	}
	return w, nil
}

func (w *Workload) prepareCommits(options synth.ReferenceOptions, commits int) error {
	table := synth.NewReference(options)
	if err := w.writeTable(table, commits); err != nil {
		return err
	}
	for range commits {
		w.Changes = append(w.Changes, commit(table))
	}
	w.Queries = table.Queries()
	w.Witness = w.Query("hour").SQL // An hour in the past keeps every consuming segment and no newly sealed one.
	return nil
}

func (w *Workload) prepareReplacements(options synth.ReferenceOptions, replacements int) error {
	table := synth.NewMerged(options, synth.MergedEntries)
	if err := w.writeTable(table.Reference, replacements); err != nil {
		return err
	}
	lineage := table.Lineage()
	if err := lineage.Apply(w.Writer); err != nil {
		return err
	}
	w.Undo = append(w.Undo, lineage...)
	w.Witness = table.Witness(replacements)
	for range replacements {
		w.Changes = append(w.Changes, replacement(table))
	}
	w.Queries = table.Queries()
	return nil
}

// writeTable also sets Undo to the znodes that so many changes may overwrite or delete.
func (w *Workload) writeTable(table *synth.Reference, changes int) error {
	w.Instances = table.Cluster().Instances
	if err := table.Write(w.Writer); err != nil {
		return err
	}
	var touched []synth.Part // the consuming segments, and the oldest, which retention may delete
	for i := range table.Len() {
		if i < changes+synth.RetainEvery || i >= table.Len()-synth.ReferencePartitions {
			touched = append(touched, table.Segment(i).Record(synth.ReferenceTable))
		}
	}
	records, err := synth.Prepare(touched...)
	if err != nil {
		return err
	}
	w.Undo = append(records,
		synth.Write{Path: synth.IdealStatePath(synth.ReferenceTable), Data: table.IdealState()},
		synth.Write{Path: synth.ExternalViewPath(synth.ReferenceTable), Data: table.ExternalView()})
	return nil
}

// Query returns one of the reference table's queries.
func (w *Workload) Query(name string) synth.Query {
	return w.Queries[slices.IndexFunc(w.Queries, func(q synth.Query) bool { return q.Name == name })]
}

// CheckServed fails unless the routes of Witness show the last change written, and still have what the next one removes.
func (w *Workload) CheckServed(routes []peer.Route, written int) error {
	if written > 0 && !w.Changes[written-1].ShowsIn(routes) {
		return fmt.Errorf("change %d is not served", written)
	}
	if written < len(w.Changes) && !isRouted(routes, w.Changes[written].Old) {
		return fmt.Errorf("segment %s is not routed before change %d", w.Changes[written].Old, written+1)
	}
	return nil
}

// WarmUpZooKeeper reads every segment's record a few times. A server that has only been written to has not compiled its
// read path yet, and whichever side came first would pay for that.
func (w *Workload) WarmUpZooKeeper(ctx context.Context) error {
	source, err := zkwatch.NewZooKeeper(zkwatch.Options{Address: w.Address, Cluster: w.Cluster})
	if err != nil {
		return err
	}
	link, err := source.Connect(ctx, nil, func(string) {})
	if err != nil {
		return err
	}
	defer link.Close()
	dir := path.Dir(synth.SegmentPath(synth.ReferenceTable, "any"))
	paths, err := link.Children(ctx, dir)
	for i := range paths {
		paths[i] = dir + "/" + paths[i]
	}
	for pass := 0; pass < 4 && err == nil; pass++ {
		err = link.GetMany(ctx, paths, func(int, zkwatch.Node, error) {})
	}
	return err
}

// LaunchZooKeeper starts a server with room for a table of this shape and size.
func LaunchZooKeeper(shape synth.Shape, segments int) (*zktest.Server, error) {
	options := []zktest.Option{zktest.FullSpeed(), zktest.Heap(1024 + segments/200)}
	if shape == synth.MergedShape {
		// By default it keeps the last 500 writes on its heap, which a stream of large znodes would fill.
		options = append(options, zktest.Config("commitLogCount", "20"))
	}
	return zktest.Launch(options...)
}
