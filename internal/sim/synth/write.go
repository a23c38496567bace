// Package synth generates Pinot clusters for tests, benchmarks and the demo, in
// records shaped as Pinot 1.5.1 writes them, so that Pinot's own routing manager
// loads them too.
//
// Small clusters are plain values. Describe one, [Put] it, then edit the value and
// put the records that Pinot would have rewritten:
//
//	t := synth.Table{
//		Config:   synth.TableConfig{Name: "t_OFFLINE"},
//		Segments: []synth.Segment{{Name: "s0", Ideal: synth.Online("Server_a_8098")}},
//	}
//	err := synth.Put(w, synth.Cluster{Instances: synth.Servers("a"), Tables: []synth.Table{t}})
//	t.Segments[0].External = synth.Replicas{"Server_a_8098": "ERROR"}
//	err = synth.Put(w, t.ExternalView())
//
// [Reference] is the large realtime table that the benchmarks use, in one of its
// shapes. It holds no segment in memory, and hands out each change as prepared writes.
//
// Nothing here is safe for concurrent use, starts a goroutine that outlives the
// call, or validates: a test may describe a cluster that Pinot would refuse. Errors
// are those of the encoder and the writer, with the path added.
package synth

import (
	"fmt"

	"pinot-router/internal/serde"
	"pinot-router/internal/zkwatch"
)

// Part is anything that is stored as one or more znodes.
type Part interface {
	// Records returns the znodes in the order in which Pinot writes them.
	Records() []Record
}

// Record is one znode before encoding. A test may edit it to plant a fault.
type Record struct {
	Path string
	// Record is nil for a directory, which holds no data.
	*serde.Record
}

// Records makes a single record a [Part].
func (r Record) Records() []Record { return []Record{r} }

// Write is one encoded write to ZooKeeper.
type Write struct {
	Path   string
	Data   []byte
	Delete bool // remove Path and all below it
}

// Change is a series of prepared writes, in the order in which Pinot makes them.
type Change []Write

// Apply makes the writes one by one and stops at the first error.
func (c Change) Apply(w zkwatch.Writer) error {
	for _, write := range c {
		if write.Delete {
			if err := w.Delete(write.Path); err != nil {
				return fmt.Errorf("delete %s: %w", write.Path, err)
			}
		} else if err := w.Set(write.Path, write.Data); err != nil {
			return fmt.Errorf("write %s: %w", write.Path, err)
		}
	}
	return nil
}

// Prepare encodes parts without writing them.
func Prepare(parts ...Part) (Change, error) {
	var change Change
	for _, part := range parts {
		for _, r := range part.Records() {
			write := Write{Path: r.Path}
			if r.Record != nil {
				var err error
				if write.Data, err = serde.Encode(r.Record); err != nil {
					return nil, fmt.Errorf("encode %s: %w", r.Path, err)
				}
			}
			change = append(change, write)
		}
	}
	return change, nil
}

// Put encodes parts and writes them in order. It deletes nothing.
func Put(w zkwatch.Writer, parts ...Part) error {
	change, err := Prepare(parts...)
	if err != nil {
		return err
	}
	return change.Apply(w)
}

// IdealStatePath is the znode of a resource's ideal state.
func IdealStatePath(table string) string { return "/IDEALSTATES/" + table }

// ExternalViewPath is the znode of a resource's external view.
func ExternalViewPath(table string) string { return "/EXTERNALVIEW/" + table }

// TableConfigPath is the znode of a table's config.
func TableConfigPath(table string) string { return "/PROPERTYSTORE/CONFIGS/TABLE/" + table }

// SegmentPath is the znode of a segment's record.
func SegmentPath(table, segment string) string { return segmentsPath(table) + "/" + segment }

// LineagePath is the znode of a table's segment lineage.
func LineagePath(table string) string { return "/PROPERTYSTORE/SEGMENT_LINEAGE/" + table }

// LiveInstancePath is the znode that exists while an instance runs.
func LiveInstancePath(instance string) string { return "/LIVEINSTANCES/" + instance }

func segmentsPath(table string) string { return "/PROPERTYSTORE/SEGMENTS/" + table }

// newRecord has all three maps, so that callers may add to any of them.
func newRecord(path, id string, simple map[string]string) Record {
	if simple == nil {
		simple = map[string]string{}
	}
	return Record{path, &serde.Record{
		ID:     id,
		Simple: simple,
		Maps:   map[string]map[string]string{},
		Lists:  map[string][]string{},
	}}
}
