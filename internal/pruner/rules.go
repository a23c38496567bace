package pruner

import (
	"context"
	"fmt"
	"time"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pinot/filter"
	"pinot-router/internal/pinot/timefmt"
)

// Pruner names one of Pinot's pruners, as segmentPrunerTypes does.
type Pruner string

// The pruners, in the order in which they run.
const (
	Empty     Pruner = "empty"
	Time      Pruner = "time"
	Partition Pruner = "partition"
)

// Mode says which of Pinot's two ways to route a plan follows.
type Mode uint8

const (
	// Query is a real query, whose filter Pinot optimizes first. The filter has been through filter.Simplify, or
	// comes from a Java broker, which has optimized it already.
	Query Mode = iota
	// Debug is Pinot's debug endpoints, which prune on the filter as it was parsed.
	Debug
)

// Rules is what a table's config and schema say about pruning.
type Rules struct {
	schema  *cluster.Schema // may be nil
	zone    *time.Location
	enabled struct{ empty, time, partition bool } // by the config, whether or not the pruner can work

	timeName string      // as the config has it
	time     *timeColumn // nil if the table has no usable one
	noTime   string      // why it has none
	keys     []keyColumn
}

// NewRules reads a table's rules, as Pinot's SegmentPrunerFactory does. The schema may be nil.
// The zone, nil for UTC, is the one in which TIMESTAMP text is read.
func NewRules(config *cluster.TableConfig, schema *cluster.Schema, zone *time.Location) *Rules {
	r := &Rules{schema: schema, zone: zone, timeName: config.TimeColumn}
	r.enabled.empty = config.HasPruner(string(Empty)) || config.Kinesis
	r.enabled.time = config.HasPruner(string(Time))
	r.enabled.partition = config.HasPruner(string(Partition)) || config.PrunerTypes == nil && config.PartitionAware

	column, _ := schema.Column(config.TimeColumn)
	switch {
	case config.TimeColumn == "":
		r.noTime = "the table config has no timeColumnName"
	case schema == nil:
		r.noTime = "the table has no schema"
	case column.TimeFormat == "":
		r.noTime = fmt.Sprintf("the schema has no date-time column %q", config.TimeColumn)
	default:
		if format, err := timefmt.Parse(column.TimeFormat, zone); err != nil {
			r.noTime = fmt.Sprintf("the format of %q is not understood: %v", column.Name, err)
		} else {
			r.time = newTimeColumn(column, format)
		}
	}
	for _, column := range config.PartitionColumns {
		r.keys = append(r.keys, newKeyColumn(column, schema, zone))
	}
	return r
}

// With returns the rules as they would be if the config listed these pruners too.
func (r *Rules) With(pruners ...Pruner) *Rules {
	with := *r
	for _, p := range pruners {
		*with.flag(p) = true
	}
	return &with
}

func (r *Rules) flag(p Pruner) *bool {
	switch p {
	case Empty:
		return &r.enabled.empty
	case Time:
		return &r.enabled.time
	default:
		return &r.enabled.partition
	}
}

// Status says whether a pruner runs on this table, and if not, why. Its Reason is Active, NotEnabled or NotPossible.
func (r *Rules) Status(p Pruner) Status {
	switch {
	case p == Time && r.time == nil:
		return Status{p, NotPossible, r.noTime}
	case p == Partition && len(r.keys) == 0:
		return Status{p, NotPossible, "the table config has no columnPartitionMap"}
	case !*r.flag(p):
		return Status{p, NotEnabled, fmt.Sprintf("routing.segmentPrunerTypes does not list %q", p)}
	}
	return Status{Pruner: p, Reason: Active}
}

// Enabled lists the pruners that run on this table, in order.
func (r *Rules) Enabled() []Pruner {
	var enabled []Pruner
	for _, p := range []Pruner{Empty, Time, Partition} {
		if r.Status(p).Reason == Active {
			enabled = append(enabled, p)
		}
	}
	return enabled
}

// Plan is what the pruners take from one filter. The zero Plan keeps every segment.
type Plan struct {
	rules *Rules
	where *filter.Expr // as the pruners see it; nil if there is none
	mode  Mode
	done  <-chan struct{} // see Until

	never     bool
	dropEmpty bool

	timed bool       // the time pruner keeps only what overlaps times or texts
	times spans      // in ms as segments record them
	texts *textRange // nil unless servers compare the column in an order that is not that of time

	keys     keyNode // the zero node if the partition pruner keeps everything
	numTerms int
}

// Never reports whether the filter is always false. Pinot then does not route the table at all.
func (p Plan) Never() bool { return p.never }

func (p *Plan) keyed() bool { return p.keys.kind != 0 }

// bounds returns one span that every kept segment overlaps.
func (p *Plan) bounds() span {
	if !p.timed || p.texts != nil || len(p.times) == 0 {
		return allTime
	}
	return span{p.times[0].first, p.times[len(p.times)-1].last}
}

// Plan reads a filter, which may be nil and is not changed.
//
// It fails with [filter.ErrInvalid] on a malformed tree, and where Pinot's pruners do: on a time literal that is not
// in the column's format, on text that Modulo cannot read, and in Debug mode on a constant predicate or a time literal
// with a fraction.
func (r *Rules) Plan(where *filter.Expr, mode Mode) (Plan, error) {
	return r.PlanUntil(nil, where, mode)
}

// PlanUntil is Plan for a caller that may leave. It fails with [context.Canceled] if done is closed meanwhile, and the
// plan keeps the channel, as after [Plan.Until].
func (r *Rules) PlanUntil(done <-chan struct{}, where *filter.Expr, mode Mode) (Plan, error) {
	if err := filter.Validate(where); err != nil {
		return Plan{}, err
	}
	if mode == Query {
		where = filter.Optimize(where, r.dataType)
	}
	p := Plan{rules: r, where: where, mode: mode, done: done, dropEmpty: r.enabled.empty, never: mode == Query && where.IsFalse()}
	if where == nil || p.never {
		return p, nil
	}
	if r.enabled.time && r.time != nil {
		if err := p.planTimes(); err != nil {
			return Plan{}, fmt.Errorf("time pruner: %w", err)
		}
	}
	if r.enabled.partition && len(r.keys) > 0 {
		keys, err := p.planKeys(where)
		if err != nil {
			return Plan{}, fmt.Errorf("partition pruner: %w", err)
		}
		p.keys = keys
	}
	if p.Stopped() {
		return Plan{}, context.Canceled
	}
	return p, nil
}

// dataType returns the type of a single-value column, or "".
func (r *Rules) dataType(name string) string {
	column, _ := r.schema.Column(name)
	if column.MultiValue {
		return ""
	}
	return column.DataType
}

func errConstant(e *filter.Expr) error {
	return fmt.Errorf("the filter holds a predicate that is always %s; remove it", e)
}

// walk visits a filter, which may be nil, and the predicates in it.
func walk(e *filter.Expr, visit func(*filter.Expr)) {
	walkSigned(e, false, func(e *filter.Expr, _ bool) { visit(e) })
}

// walkSigned is walk, and tells of each predicate whether an odd number of NOTs stands above it.
func walkSigned(e *filter.Expr, negated bool, visit func(e *filter.Expr, negated bool)) {
	if e == nil {
		return
	}
	visit(e, negated)
	if e.Kind.IsLogical() {
		for _, term := range e.Args {
			walkSigned(term, negated != (e.Kind == filter.Not), visit)
		}
	}
}
