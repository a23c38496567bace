package api

import (
	"net/http"

	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

// How many segments an answer names for each cause in each table. The rest are in the table's list of segments.
const (
	defaultNames = 10
	maxNames     = 10_000
)

func (s *Server) unavailable(w http.ResponseWriter, r *request) error {
	p := r.params()
	limit := p.count("limit", defaultNames, 0, maxNames)
	if p.err != nil {
		return p.err
	}
	view := s.opts.Router.View()
	tables, err := query.Select(view, p.Get("table"), r.database(), r.access)
	if err != nil {
		return err
	}
	scope, _, err := r.scope(view, p.Get("table"))
	if err != nil {
		return err
	}
	report, err := limited(r, s.walks, func() (wire.Unavailability, error) {
		return inspect.Unavailable(r.Context(), view, tables, limit)
	})
	if err != nil {
		return err
	}
	status := s.judge(r, scope)
	report.Verdict = status.Verdict
	report.Findings = status.Findings
	return writeJSON(w, r, report)
}
