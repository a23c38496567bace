package api

import (
	"cmp"
	"net/http"

	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

// touching loads the table in the path, with what the query in ?sql touches of it.
func touching(view routing.View, r *request, p *params) (routing.TableView, inspect.Touched, error) {
	if p.err != nil {
		return routing.TableView{}, nil, p.err
	}
	table, err := query.Physical(view, r.table(), r.database(), r.access)
	if err != nil || p.Get("sql") == "" {
		return table, nil, err
	}
	answer, err := query.Route(view, query.Request{
		SQL: p.Get("sql"), QueryOptions: p.Get("queryOptions"), Database: r.database(), Access: r.access, Done: r.Context().Done(),
	})
	if err != nil {
		return table, nil, cmp.Or(r.Context().Err(), err)
	}
	return inspect.Touching(answer, table)
}

func (s *Server) layout(w http.ResponseWriter, r *request) error {
	p := r.params()
	times := p.between("fromMs", "toMs")
	rows := p.count("rows", 128, 1, 512)
	buckets := p.count("buckets", 240, 1, 1000)
	view := s.opts.Router.View()
	table, touched, err := touching(view, r, p)
	if err != nil {
		return err
	}
	return writeLimited(w, r, s.walks, func() (wire.LayoutResponse, error) {
		layout, err := inspect.Layout(r.Context(), table.Snapshot, inspect.Live(view).Servers, touched, times, rows, buckets)
		return wire.LayoutResponse{Table: table.Snapshot.Name(), Layout: layout, Freshness: inspect.Freshness(table.Stale)}, err
	})
}

func (s *Server) segments(w http.ResponseWriter, r *request) error {
	p := r.params()
	limit := p.count("limit", 100, 0, maxNames)
	filter := inspect.SegmentFilter{
		Contains:    p.Get("contains"),
		Unavailable: p.flag("unavailable"),
		Untimed:     p.flag("untimed"),
		Times:       p.between("fromMs", "toMs"),
		Partitions:  p.between("firstPartition", "lastPartition"),
	}
	if name := p.Get("cause"); name != "" {
		cause, err := routing.ParseCause(name)
		if err != nil {
			p.fail("%v", err)
		}
		filter.Cause = cause
	}
	view := s.opts.Router.View()
	table, touched, err := touching(view, r, p)
	if err != nil {
		return err
	}
	filter.Touched = touched
	if server := p.Get("server"); server != "" {
		filter.Servers = append(inspect.ServersNamed(view.Servers, server), server) // it may have no instance config
	}
	return writeLimited(w, r, s.walks, func() (wire.SegmentsResponse, error) {
		page, err := inspect.List(r.Context(), table.Snapshot, inspect.Live(view).Servers, filter, p.Get("after"), limit)
		return wire.SegmentsResponse{Table: table.Snapshot.Name(), SegmentPage: page, Freshness: inspect.Freshness(table.Stale)}, err
	})
}
