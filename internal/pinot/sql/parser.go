package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pinot-router/internal/pinot/filter"
)

// depthCap keeps any tree's walk within tens of megabytes of stack.
const depthCap = 50_000

// tokensPerCheck is how many tokens are read between two looks at Env.Done.
const tokensPerCheck = 4096

// parser is a recursive descent over the grammar that Parse and RequestTables share.
// The first error sticks and ends the input, so that every loop stops and no
// method needs to return one.
type parser struct {
	sql   string
	env   Env
	tok   token
	depth int
	err   error

	q           *Query
	unsupported string // the first thing met that Parse refuses
	nested      bool   // within a subquery, whose clauses are not q's
	derived     bool   // the FROM clause held a query, whose clauses are q's; those that follow are not
	gapfill     bool   // a select list calls GAPFILL
	nullAt      int    // where the filter's first comparison with NULL is
	keepCalls   bool   // functions of literals are not folded
	folds       int    // how many have been
	textFolds   int    // how many on text have been tried
	keptNames   int    // columns and aliases that were met outside the filter
	tokens      int    // how many have been read
	arena

	// What RequestTables collects, if wantTables is set.
	wantTables  bool
	tables      []TableRef
	subqueries  []string // the SQL arguments of IN_SUBQUERY
	ctes        []cte    // in scope, innermost last
	uncertainty string   // the first reason why tables may be wrong
}

func newParser(sql string, env Env) parser {
	block := new(struct {
		q       Query
		nodes   [6]filter.Expr
		args    [8]*filter.Expr
		values  [3]filter.Literal
		columns [2]string
	})
	block.q.columns = block.columns[:0]
	env.Zone = cmp.Or(env.Zone, time.UTC)
	if env.MaxDepth <= 0 {
		env.MaxDepth = DefaultMaxDepth
	}
	env.MaxDepth = min(env.MaxDepth, depthCap)
	env.MaxTerms = cmp.Or(env.MaxTerms, DefaultMaxTerms)
	return parser{sql: sql, env: env, q: &block.q, arena: arena{nodes: block.nodes[:0], args: block.args[:0], values: block.values[:0]}}
}

// enter counts a level of recursion, and the caller then calls leave.
func (p *parser) enter() {
	p.depth++
	if p.depth > p.env.MaxDepth {
		p.tooDeep()
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) tooDeep() {
	p.failAt(p.tok.start, fmt.Sprintf("the query nests deeper than the limit of %d", p.env.MaxDepth))
}

func (p *parser) failAt(offset int, reason string) {
	if p.err == nil {
		p.err = syntaxError(p.sql, offset, reason)
	}
	p.tok = token{start: len(p.sql), end: len(p.sql)}
}

// want fails, saying what should have stood at the current token.
func (p *parser) want(what string) {
	if p.err != nil {
		return
	}
	found := "the end of the query"
	if p.tok.kind != tokenEnd {
		found = excerpt(p.sql[p.tok.start:p.tok.end])
	}
	p.failAt(p.tok.start, "expected "+what+", found "+found)
}

// excerpt quotes user text for an error, cut to a length that fits a log line.
func excerpt(text string) string {
	const limit = 100
	if len(text) > limit {
		return strconv.Quote(strings.ToValidUTF8(text[:limit], "")) + "..."
	}
	return strconv.Quote(text)
}

func (p *parser) refuse(feature string) { p.unsupported = cmp.Or(p.unsupported, feature) }

func (p *parser) checkDone() {
	select {
	case <-p.env.Done:
		p.failAt(p.tok.start, "the caller has left")
	default:
	}
}

func (p *parser) next() {
	p.tokens++
	if p.tokens%tokensPerCheck == 0 {
		p.checkDone()
	}
	if !p.tok.lex(p.sql, p.tok.end) {
		p.failAt(p.tok.start, p.tok.text)
	}
}

func (p *parser) peek() (t token) {
	t.lex(p.sql, p.tok.end) // next reports a bad one
	return t
}

// accept takes a symbol or keyword, if it is next.
func (p *parser) accept(key string) bool {
	if p.tok.key != key {
		return false
	}
	p.next()
	return true
}

// acceptPair takes two keywords if both are next, and so leaves the first if it is a name.
func (p *parser) acceptPair(first, second string) bool {
	return p.tok.key == first && p.peek().key == second && p.accept(first) && p.accept(second)
}

// acceptAny takes one of some keywords, if one is next.
func (p *parser) acceptAny(keys ...string) bool {
	for _, key := range keys {
		if p.accept(key) {
			return true
		}
	}
	return false
}

// acceptWord is acceptAny for words that are too rare to be listed as keywords.
func (p *parser) acceptWord(words ...string) bool {
	if p.tok.kind != tokenWord || !slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, p.tok.text) }) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(keys ...string) {
	if !p.acceptAny(keys...) {
		p.want(strings.Join(keys, " or "))
	}
}

func (p *parser) atName() bool {
	return p.tok.kind == tokenQuoted || p.tok.kind == tokenWord && !p.tok.reserved
}

func (p *parser) name(what string) string {
	if !p.atName() {
		p.want(what)
	}
	name := p.tok.text
	p.next()
	return name
}

// names takes a list of names in parentheses.
func (p *parser) names() {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		p.name("a column name")
	}
	p.expect(")")
}
