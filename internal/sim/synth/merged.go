package synth

import (
	"fmt"
	"slices"
)

// The merged table.
const (
	MergedEntries = 10_000 // the length of its lineage
	MergedRate    = 5      // replacements a second
)

// Merged is a [Reference] whose segments keep being replaced, with a long lineage.
type Merged struct {
	*Reference
	lineage  []LineageEntry // oldest first
	entries  int            // how many there have ever been
	replaced int            // the oldest segments, which are hidden and not deleted yet
}

// NewMerged describes the table. Each entry of its lineage has merged four segments that are long gone.
func NewMerged(opts ReferenceOptions, entries int) *Merged {
	m := &Merged{Reference: NewReference(opts)}
	for i := range entries {
		name := m.Segment(i % m.Len()).Name
		m.add([]string{name + "_a", name + "_b", name + "_c", name + "_d"}, name, "COMPLETED")
	}
	return m
}

func (m *Merged) add(from []string, to, state string) {
	id := fmt.Sprintf("%08x-0000-4000-8000-%012d", checksum(to), m.entries)
	m.lineage = append(m.lineage, LineageEntry{ID: id, From: from, To: []string{to}, State: state})
	m.entries++
}

// Lineage is the write of the lineage as it is now.
func (m *Merged) Lineage() Change {
	return must(Prepare(Table{Config: m.Config(), Lineage: m.lineage}.LineageRecord()))
}

// Queries is [Reference.Queries] without the segment that the lineage hides.
func (m *Merged) Queries() []Query { return m.queries(m.replaced) }

// Witness is a query whose route shows the next n replacements: it keeps the segments that they replace, and the
// consuming ones.
func (m *Merged) Witness(n int) string {
	return fmt.Sprintf("%s WHERE ts <= %d", countAll, m.Segment(m.replaced+n).Start)
}

// Replace returns the controller's writes when a new segment replaces the oldest one, and the two names. With the
// same writes the segment that was replaced before is deleted, and the oldest entry of the lineage is dropped.
func (m *Merged) Replace() (change Change, from, to string) {
	upload := m.Advance(1, m.replaced)
	m.replaced = 1
	from = m.Segment(0).Name
	to = m.Segment(m.Len() - 1).Name

	m.lineage = m.lineage[1:]
	m.add([]string{from}, to, "IN_PROGRESS")
	start := m.Lineage()
	m.lineage[len(m.lineage)-1].State = "COMPLETED"
	return slices.Concat(start, upload, m.Lineage()), from, to
}
