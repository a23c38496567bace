package query

import "errors"

var errNotYet = errors.New("query: not implemented")

// Parse compiles a single-table query.
func Parse(sql string, env Env) (*Query, error) { return nil, errNotYet }

// Tables names every table of any query.
func Tables(sql string) ([]TableRef, error) { return nil, errNotYet }

// Resolve gives columns their schema spelling and simplifies q.Filter, in place.
func (q *Query) Resolve(scope Scope) error { return errNotYet }

// Merge adds a request's queryOptions string; options in the SQL win.
func (o *Options) Merge(queryOptions string) error { return errNotYet }

// Overrides is a parsed expressionOverrideMap.
type Overrides struct{}

// ParseOverrides parses a table's expressionOverrideMap.
func ParseOverrides(m map[string]string, env Env) (*Overrides, error) { return nil, errNotYet }

// Apply returns the filter with overrides applied. o may be nil.
func (o *Overrides) Apply(filter *Expr) *Expr { return filter }
