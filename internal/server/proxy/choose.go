package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/pinot/sql"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
)

// needs is what a query asks of its broker, in the names of brokerResource.
type needs struct {
	required  []string
	preferred []string // tables that it may or may not need
	whole     []string // hybrid tables among those, by raw name: a broker with one half would answer from that alone
}

// query forwards a query in SQL.
func (x *exchange) query() error {
	n, text, err := x.needs()
	if err != nil {
		return err
	}
	return x.run(n, text)
}

// needs reads a request in SQL, and checks the caller's rights to its tables.
func (x *exchange) needs() (n needs, text string, err error) {
	ctx := x.r.Context()
	request, err := x.out.readSQL()
	var refs []sql.TableRef
	if err == nil {
		limits := sql.Env{MaxTerms: x.view.Settings.MaxSQLTerms, Done: ctx.Done()}
		refs, err = request.tables(x.out.path, limits)
	}
	if ctx.Err() != nil { // a parse that was cut short must not pass for bad SQL, which is forwarded
		return needs{}, "", ctx.Err()
	}
	text = x.out.text(request)
	if err != nil {
		n, err = x.guess(text, err)
		return n, text, err
	}
	for _, ref := range refs {
		if ctx.Err() != nil { // isLookUp searches the whole text for each table
			return needs{}, "", ctx.Err()
		}
		tables, err := x.resolve(ref)
		if err != nil {
			return needs{}, "", err
		}
		if isLookUp(ref, text) {
			n.preferred = append(n.preferred, tables...)
		} else {
			n.required = append(n.required, tables...)
		}
	}
	return n, text, nil
}

// isLookUp reports whether lookUp names the table in a string. Servers read that one, so the broker need not have it.
func isLookUp(ref sql.TableRef, text string) bool {
	quoted := ref.Database == cluster.DefaultDatabase && strings.Contains(text, "'"+ref.Table+"'") ||
		ref.Database != "" && strings.Contains(text, "'"+ref.Database+"."+ref.Table+"'")
	return quoted && strings.Contains(strings.ToLower(strings.ReplaceAll(text, "_", "")), "lookup")
}

// fingerprint forwards SQL that a broker only parses. Any broker will do, but a limited caller's rights are checked
// as for a query.
func (x *exchange) fingerprint() error {
	if !x.caller.Unrestricted() {
		if _, _, err := x.needs(); err != nil {
			return err
		}
	}
	brokers, err := needs{}.brokers(x.view.Brokers)
	if err != nil {
		return err
	}
	return x.forward(brokers, &job{caller: x.caller})
}

// timeSeries forwards a query in one of the languages that plug into Pinot.
func (x *exchange) timeSeries() error {
	text := x.out.text(sqlRequest{})
	n, err := x.guess(text, errors.New("it is not SQL"))
	if err != nil {
		return err
	}
	return x.run(n, text)
}

// guess is for a query whose tables are not known. It prefers brokers that have those whose names occur in it.
// A broker then runs it, or says what is wrong with it in the way that clients expect.
func (x *exchange) guess(text string, whyUnknown error) (needs, error) {
	if !x.caller.Unrestricted() {
		return needs{}, errorf(http.StatusForbidden, "this caller may read only some tables, and this query's tables cannot be determined: %v", whyUnknown)
	}
	words := map[string]bool{}
	isSeparator := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isSeparator) {
		words[word] = true
	}
	var n needs
	for _, broker := range x.view.Brokers {
		for table := range broker.Tables {
			if _, name := cluster.SplitDatabase(table); words[strings.ToLower(name)] || words[strings.ToLower(cluster.RawName(name))] {
				n.preferred = append(n.preferred, table)
			}
		}
	}
	for _, table := range n.preferred {
		raw := cluster.RawName(table)
		if _, name := cluster.SplitDatabase(raw); words[strings.ToLower(name)] && exists(x.view, cluster.Offline.Of(raw)) && exists(x.view, cluster.Realtime.Of(raw)) {
			n.whole = append(n.whole, raw)
		}
	}
	return n, nil
}

func exists(view routing.View, table string) bool {
	t := view.Catalog.Table(table)
	return t != nil && t.Status().Phase != routing.Absent
}

// resolve checks the caller's right to a table, and returns what a broker must have online to answer in full: both
// halves of a hybrid table, since a broker with one would answer from that alone.
func (x *exchange) resolve(ref sql.TableRef) ([]string, error) {
	name, database := ref.Table, x.out.database()
	if ref.Database != "" {
		name, database = ref.Database+"."+ref.Table, ""
	}
	var access query.Access
	if !x.caller.Unrestricted() {
		access = x.caller.MayQuery
	}
	target, err := query.Resolve(x.view, name, database, access)
	if err != nil && access != nil {
		return nil, err // also for an unknown table: an older broker might drop the database from a name, and so find another
	}
	if target.Logical != nil {
		return []string{target.Name}, nil
	}
	// A table that is unknown here narrows nothing, and a broker reports it in its own words.
	var tables []string
	for _, t := range target.Tables {
		if t.Status().Phase != routing.Absent {
			tables = append(tables, t.Name())
		}
	}
	return tables, nil
}

// run forwards a query to a broker that meets its needs.
func (x *exchange) run(n needs, text string) error {
	slices.Sort(n.required)
	slices.Sort(n.preferred)
	n.required = slices.Compact(n.required)
	n.preferred = slices.Compact(n.preferred)
	brokers, err := n.brokers(x.view.Brokers)
	if err != nil {
		return err
	}
	mayBeWell := func(b *cluster.Instance) bool { return x.health.condition(b.ID) <= unchecked }
	if len(n.required) > 0 && len(n.preferred) > 0 && !slices.ContainsFunc(brokers, mayBeWell) {
		brokers, _ = needs{required: n.required}.brokers(x.view.Brokers) // it finds at least the same ones
	}
	j := &job{caller: x.caller, tables: n.required, text: text, unavailable: x.unavailable(slices.Concat(n.required, n.preferred))}
	j.opensCursor = strings.Contains(strings.ToLower(x.out.rawQuery+text), "getcursor")
	if j.opensCursor {
		x.out.header.Del("Accept-Encoding") // the cursor's id is read from the answer
	}
	return x.forward(brokers, j)
}

// unavailable counts the segments that no server can serve in physical and logical tables, whatever a query's filter.
func (x *exchange) unavailable(names []string) (count int) {
	var tables []*routing.Table
	for _, name := range names {
		if table := x.view.Catalog.Table(name); table != nil {
			tables = append(tables, table)
		} else if logical, err := query.Resolve(x.view, name, "", nil); err == nil {
			tables = append(tables, logical.Tables...)
		}
	}
	for i, table := range tables {
		if snapshot := table.Status().Snapshot; snapshot != nil && !slices.Contains(tables[:i], table) {
			count += inspect.TakeCensus(snapshot, x.view.Servers).TotalUnavailable
		}
	}
	return count
}

// brokers returns those that have every required table and, among them, the most preferred ones.
func (n needs) brokers(live []routing.Broker) ([]*cluster.Instance, error) {
	var best []*cluster.Instance
	most := 0
	for _, broker := range live {
		hasOneHalf := func(raw string) bool {
			return broker.Tables[cluster.Offline.Of(raw)] != broker.Tables[cluster.Realtime.Of(raw)]
		}
		if countServed(broker, n.required) < len(n.required) || slices.ContainsFunc(n.whole, hasOneHalf) {
			continue
		}
		if count := countServed(broker, n.preferred); count > most {
			best = append(best[:0], broker.Instance)
			most = count
		} else if count == most {
			best = append(best, broker.Instance)
		}
	}
	if best != nil {
		return best, nil
	}
	if len(live) == 0 {
		return nil, errNoBroker
	}
	if len(n.whole) > 0 {
		return nil, errorf(http.StatusServiceUnavailable, "no live broker serves both halves of table %s", n.whole[0])
	}
	var where []string
	for _, table := range n.required {
		var holders []string
		for _, broker := range live {
			if broker.Tables[table] {
				holders = append(holders, broker.ID)
			}
		}
		if holders == nil {
			return nil, errorf(http.StatusServiceUnavailable, "no live broker serves table %s", table)
		}
		where = append(where, fmt.Sprintf("%s is on %s", table, strings.Join(holders, ", ")))
	}
	return nil, errorf(http.StatusBadRequest, "no broker serves all the tables of this query: %s", strings.Join(where, "; "))
}

func countServed(broker routing.Broker, tables []string) (count int) {
	for _, table := range tables {
		if broker.Tables[table] {
			count++
		}
	}
	return count
}
