package follow

import (
	"cmp"
	"errors"

	"pinot-router/internal/follow/consistent"
	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/zkwatch"
)

// parse is the parse of an ideal state or an external view, which runs beside the other's.
type parse struct {
	done  chan struct{}
	znode *znode
	draft *assignment.Draft
	err   error
}

// wait returns the draft, or nil if there was no parse or it failed.
func (p *parse) wait() *assignment.Draft {
	if p == nil {
		return nil
	}
	<-p.done
	p.znode.err = p.err
	return p.draft
}

// readAssignments gives the writer a lineage, an external view and an ideal state that stood together.
func (w *worker) readAssignments() error {
	select {
	case <-w.rewritten: // the read below has that write, so join need not look for it
	default:
	}
	set, err := w.fetchAssignments()
	if err != nil {
		return err
	}
	if err := w.checkSameTable(set[consistent.Ideal]); err != nil {
		return err
	}
	ideal := w.startParse(consistent.Ideal, set)
	view := w.startParse(consistent.View, set)
	if z := set[consistent.Lineage]; z != nil && w.lineage.update(z.Node, z.Err, w.f.opts.Chain, cluster.ParseLineage) {
		w.writer.SetLineage(w.lineage.value)
		w.found(lineage, "", w.lineage.path)
	}
	if ideal != nil && view == nil {
		view = w.join(consistent.View, ideal)
	} else if view != nil && ideal == nil {
		ideal = w.join(consistent.Ideal, view)
	}
	w.writer.Commit(ideal.wait(), view.wait())
	return nil
}

// smallTableBytes is the stored size up to which a table's parts are cheaper to fetch than to ask about.
const smallTableBytes = 64 << 10

// fetchAssignments fetches the parts that have changed, and all of a small table that is known to have a change.
// Each round trip may wait behind a huge table's reply, so a small one makes only one.
func (w *worker) fetchAssignments() (consistent.Set, error) {
	parts := []*znode{&w.lineage.znode, &w.view, &w.ideal}
	bytes := 0
	sizeKnown := w.ideal.exists
	for _, z := range parts {
		bytes += int(z.stat.DataLength)
		sizeKnown = sizeKnown && z.err == nil
	}
	changed := w.due.inputs&(idealState|externalView|lineage) != 0 && w.due.inputs&audit == 0
	readsTogether := w.session.Info().Mode != zkwatch.OneShot
	if changed && readsTogether && sizeKnown && bytes <= smallTableBytes {
		return consistent.ReadAll(w.session.ctx, w.session, w.table.Name(), bytes)
	}
	return consistent.Read(w.session.ctx, w.session, w.table.Name(), w.holds)
}

var errReplaced = errors.New("the table was dropped and created again")

// checkSameTable fails if a fetched ideal state belongs to a new table of the same name. Nothing that is remembered of
// the old one applies to it. In the grace period the table is taken to be restored instead.
func (w *worker) checkSameTable(ideal *zkwatch.Result) error {
	if ideal == nil || ideal.Err != nil {
		return nil
	}
	if w.created != 0 && w.created != ideal.Stat.Czxid && !w.session.inGrace(w.f.opts.Now()) {
		return cmp.Or(w.session.confirmDeletion(), errReplaced)
	}
	w.created = ideal.Stat.Czxid
	return nil
}

// join lets a write of one part join the round while the other is being parsed, since Helix writes the view soon after
// the ideal state. It returns nil if no such write comes, or if anything else has changed too.
func (w *worker) join(late consistent.Part, running *parse) *parse {
	for {
		select {
		case <-running.done:
			return nil
		case <-w.rewritten:
		}
		overtaken := false
		set, err := consistent.Read(w.session.ctx, w.session, w.table.Name(), func(part consistent.Part, stat zkwatch.Stat, err error) bool {
			held := w.holds(part, stat, err)
			replaced := part == consistent.Ideal && stat.Czxid != w.created
			if !held && part != late || replaced {
				overtaken = true
			}
			return held || overtaken
		})
		if err != nil || overtaken { // The write is marked, so the next round reads it.
			return nil
		}
		if set[late] != nil {
			return w.startParse(late, set)
		}
	}
}

// startParse returns nil if the set has nothing new to parse for the part.
func (w *worker) startParse(part consistent.Part, set consistent.Set) *parse {
	z, fetched := w.part(part), set[part]
	if fetched == nil || !z.see(fetched.Stat, fetched.Err) {
		return nil
	}
	kind, what := assignment.Ideal, idealState
	if part == consistent.View {
		kind, what = assignment.External, externalView
	}
	w.found(what, "", z.path)
	p := &parse{done: make(chan struct{}), znode: z}
	if part == consistent.View && !z.exists { // Its segments must not come back when the ideal state names them again.
		p.draft = w.writer.Store().Empty(kind)
		close(p.done)
		return p
	}
	if fetched.Err != nil {
		return nil
	}
	go func() {
		defer close(p.done)
		p.draft, p.err = w.f.opts.Chain.Assignment(z.path, fetched.Data, assignment.Stat(fetched.Stat), w.writer.Store(), kind)
	}()
	return p
}
