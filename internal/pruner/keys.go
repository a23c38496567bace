package pruner

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pinot/partition"
	"pinot-router/internal/pinot/timefmt"
)

// keyColumn is a partition column of the table config. The function comes from each segment's own record.
type keyColumn struct {
	name      string
	dataType  string          // "" if the schema does not say
	timestamp *timefmt.Format // for a TIMESTAMP column
	modulo    bool            // the config's function reads only integers
	// function is the config's, by its own name, and hasOptions says whether the config's options change its result.
	function   string
	hasOptions bool
}

func newKeyColumn(config cluster.PartitionColumn, schema *cluster.Schema, zone *time.Location) keyColumn {
	column, _ := schema.Column(config.Column)
	k := keyColumn{name: config.Column, dataType: column.DataType, modulo: strings.EqualFold(config.Function, "Modulo")}
	if k.dataType == "TIMESTAMP" {
		k.timestamp, _ = timefmt.Parse("TIMESTAMP", zone) // this format is always valid
	}
	if plain, err := partition.New(config.Function, 1, nil); err == nil {
		configured, err := partition.New(config.Function, 1, config.Config)
		k.function = plain.Name()
		k.hasOptions = err != nil || !configured.Equal(plain)
	}
	return k
}

// trusts reports whether a segment's partitions follow from this scheme, which may be nil.
func (k *keyColumn) trusts(s *scheme) bool { return s != nil && s.err == nil && !k.lacksOptions(s) }

// lacksOptions reports whether a segment may have been built with options that its record does not give. Pinot 1.5
// leaves out those of Murmur3, so only the table config can vouch for the defaults, and only while it names Murmur3.
func (k *keyColumn) lacksOptions(s *scheme) bool {
	switch {
	case s.err != nil || len(s.Config) > 0:
		return false
	case s.function.Name() == k.function:
		return k.hasOptions
	}
	return s.function.Name() == "Murmur3"
}

// spell returns the text that was hashed for the rows that equal a literal. Pinot hashes the literal as it was
// written instead. A literal that no row can equal stays as it is; ok is false if equal rows may differ in text.
func (k *keyColumn) spell(v filter.Literal) (text string, ok bool) {
	text = v.Text()
	switch k.dataType {
	case "INT", "LONG":
		if v.Type == filter.Long {
			break
		}
		if at, ok := locateNumber(v); ok && at.first == at.last {
			return strconv.FormatInt(at.first, 10), true
		}
	case "FLOAT", "DOUBLE":
		return spellFloat(text, k.dataType == "FLOAT")
	case "BOOLEAN":
		if text == "1" || strings.EqualFold(text, "true") {
			return "1", true
		}
		return "0", text == "0" || strings.EqualFold(text, "false")
	case "TIMESTAMP":
		if ms, err := k.timestamp.ToMillis(text); err == nil {
			return strconv.FormatInt(ms, 10), true
		}
	case "BYTES":
		return strings.ToLower(text), true
	case "":
		return text, v.Type != filter.Double
	}
	return text, HashesType(k.dataType)
}

// HashesType reports whether the partition pruner can use a column of a data type. It cannot use BIG_DECIMAL, in which
// 5.0 equals 5.00, nor a type that a later release adds, such as UUID.
func HashesType(dataType string) bool {
	switch dataType {
	case "INT", "LONG", "FLOAT", "DOUBLE", "BOOLEAN", "TIMESTAMP", "STRING", "JSON", "BYTES":
		return true
	}
	return false
}

// spellFloat prints a number as Java does. Java's older releases print some large and small numbers with more
// digits than are needed, and 0.0 has a negative twin.
func spellFloat(text string, single bool) (string, bool) {
	size := 64
	if single {
		size = 32
	}
	d, err := strconv.ParseFloat(text, size)
	if abs := math.Abs(d); err != nil || !(abs >= 1e-3 && abs < 1e7) {
		return text, false
	}
	text = strconv.FormatFloat(d, 'f', -1, size)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text, true
}

// keyNode is the part of a filter that the partition pruner can use. The zero node keeps every segment.
type keyNode struct {
	kind     filter.Kind // And, Or or In
	children []keyNode

	column *keyColumn
	values []filter.Literal
	term   int // numbers the In nodes of a plan
}

func (r *Rules) keyColumn(name string) *keyColumn {
	for i := range r.keys {
		if r.keys[i].name == name {
			return &r.keys[i]
		}
	}
	return nil
}

func (p *Plan) planKeys(e *filter.Expr) (keyNode, error) {
	switch e.Kind {
	case filter.Constant:
		return keyNode{}, errConstant(e)
	case filter.And, filter.Or:
		return p.planKeyTerms(e)
	case filter.Equal, filter.In:
		column := p.rules.keyColumn(e.Column())
		if column == nil {
			break
		}
		for _, v := range e.Values {
			if column.modulo && v.Type != filter.Long && !column.readByModulo(v) {
				return keyNode{}, fmt.Errorf("%q is partitioned by Modulo, which needs an integer, not %s", column.name, v)
			}
		}
		p.numTerms++
		return keyNode{kind: filter.In, column: column, values: e.Values, term: p.numTerms - 1}, nil
	}
	return keyNode{}, nil
}

func (k *keyColumn) readByModulo(v filter.Literal) bool {
	_, err := strconv.ParseInt(v.Text(), 10, 64)
	return err == nil || k.dataType == "BOOLEAN" || k.dataType == "TIMESTAMP" // these are stored as integers
}

func (p *Plan) planKeyTerms(e *filter.Expr) (keyNode, error) {
	var node keyNode // the only child so far, until there are two
	children := 0
	for _, arg := range e.Args {
		child, err := p.planKeys(arg)
		switch {
		case err != nil || child.kind == 0 && e.Kind == filter.Or:
			return keyNode{}, err
		case child.kind == 0:
			continue
		case children == 0:
			node = child
		case children == 1:
			node = keyNode{kind: e.Kind, children: []keyNode{node, child}}
		default:
			node.children = append(node.children, child)
		}
		children++
	}
	return node, nil
}

// hasMetadata reports whether a class has usable metadata for every column of the node.
func (n *keyNode) hasMetadata(c *class) bool {
	if n.kind == filter.In {
		s, _ := c.column(n.column.name)
		return n.column.trusts(s)
	}
	for i := range n.children {
		if !n.children[i].hasMetadata(c) {
			return false
		}
	}
	return true
}

// hashes remembers the partitions of a plan's terms, so that a query hashes each literal once per scheme.
type hashes struct {
	numTerms int
	done     <-chan struct{}
	schemes  []hashedScheme
}

type hashedScheme struct {
	scheme *scheme
	terms  []hashedTerm
}

type hashedTerm struct {
	partitions []int32  // ascending, distinct
	buf        [3]int32 // holds a short list of partitions without an allocation
	done, ok   bool
}

// of returns the partitions of a term's values. ok is false if the scheme, which may be nil, cannot tell.
func (h *hashes) of(n *keyNode, s *scheme) (partitions []int32, ok bool) {
	if !n.column.trusts(s) {
		return nil, false
	}
	i := slices.IndexFunc(h.schemes, func(known hashedScheme) bool { return known.scheme == s })
	if i < 0 {
		i = len(h.schemes)
		h.schemes = append(h.schemes, hashedScheme{s, make([]hashedTerm, h.numTerms)})
	}
	t := &h.schemes[i].terms[n.term]
	if !t.done {
		t.partitions, t.ok = n.hash(s.function, t.buf[:0])
		t.done = true
	}
	return t.partitions, t.ok
}

func (n *keyNode) hash(f *partition.Function, dst []int32) (partitions []int32, ok bool) {
	for _, v := range n.values {
		text, ok := n.column.spell(v)
		id, err := f.Partition(text)
		if !ok || err != nil {
			return nil, false
		}
		dst = append(dst, id)
	}
	slices.Sort(dst)
	return slices.Compact(dst), true
}

// keeps is the partition pruner's verdict on a class.
func (h *hashes) keeps(n *keyNode, c *class) bool {
	if n.kind == filter.In {
		s, held := c.column(n.column.name)
		wanted, ok := h.of(n, s)
		return !ok || intersect(held, wanted)
	}
	or := n.kind == filter.Or
	for i := range n.children {
		if h.keeps(&n.children[i], c) == or {
			return or
		}
	}
	return !or
}

func intersect(a, b []int32) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return slices.ContainsFunc(a, func(id int32) bool {
		_, found := slices.BinarySearch(b, id)
		return found
	})
}

// candidates appends at least the numbers of the tree's classes that the node keeps, in any order and with repeats.
// ok is false if the node keeps them all, for lack of metadata.
func (h *hashes) candidates(n *keyNode, t *tree, dst []uint32) (numbers []uint32, ok bool) {
	if n.kind == filter.In {
		column := t.columns[n.column.name]
		if column == nil {
			return dst, false
		}
		dst = append(dst, column.noMetadata...)
		for s, classes := range column.schemes {
			partitions, ok := h.of(n, s)
			if !ok {
				dst = append(dst, classes.all...)
			}
			for _, id := range partitions {
				dst = append(dst, classes.byPartition[id]...)
			}
		}
		return dst, true
	}
	mark := len(dst)
	for i := range n.children {
		if isClosed(h.done) {
			return dst[:mark], true
		}
		dst, ok = h.candidates(&n.children[i], t, dst)
		if ok == (n.kind == filter.And) {
			break // any one term of an AND will do, and an OR needs them all
		}
		if len(dst)-mark > 2*len(t.byClass) { // bounds the repeats
			slices.Sort(dst[mark:])
			dst = dst[:mark+len(slices.Compact(dst[mark:]))]
		}
	}
	if !ok {
		return dst[:mark], false
	}
	return dst, true
}
