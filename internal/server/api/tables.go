package api

import (
	"net/http"

	"pinot-router/internal/pinot/assignment"
	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/inspect"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

func (s *Server) tables(w http.ResponseWriter, r *request) error {
	p := r.params()
	checksum := p.flag("checksum")
	segment := p.Get("segment")
	if p.err != nil {
		return p.err
	}
	view := inspect.Live(s.opts.Router.View())
	tables, err := query.Select(view, p.Get("table"), r.database(), r.access)
	if err != nil {
		return err
	}
	if checksum {
		if err := s.walks.acquire(); err != nil {
			return err
		}
		defer s.walks.release()
	}
	answer := wire.TablesResponse{
		Tables:              []wire.TableSummary{},
		LogicalTables:       []wire.LogicalTable{},
		ZnodeSizeLimitBytes: s.opts.Config().ZooKeeper.SizeLimit(),
		NowMs:               view.Now.UnixMilli(),
	}
	for _, t := range tables {
		if err := r.Context().Err(); err != nil { // a checksum takes a step for each segment
			return err
		}
		if segment == "" || holds(t, segment) {
			answer.Tables = append(answer.Tables, summarize(view, t, t.Status(), checksum))
		}
	}
	for _, l := range view.Catalog.LogicalTables() {
		if p.Get("table") == "" && segment == "" && r.access.AllowsLogical(l) {
			logical := wire.LogicalTable{Table: l.Name, Members: []string{}, Freshness: inspect.Freshness(l.Stale)}
			if l.Config != nil {
				logical.Members = append(logical.Members, l.Config.Members...)
				logical.MissingMembers = inspect.MissingMembers(view.Catalog, l.Config)
			}
			answer.LogicalTables = append(answer.LogicalTables, logical)
		}
	}
	return writeJSON(w, r, answer)
}

func (s *Server) table(w http.ResponseWriter, r *request) error {
	view := s.opts.Router.View()
	t, err := query.One(view, r.table(), r.database(), r.access)
	if err != nil {
		return err
	}
	status := t.Status()
	if status.Phase == routing.Unfollowed {
		_, err := view.Load(t) // it words the refusal
		return err
	}
	answer := wire.TableResponse{TableSummary: summarize(inspect.Live(view), t, status, false), Servers: []wire.ServerLoad{}}
	if status.Snapshot != nil {
		answer.Servers = inspect.Servers(view, []*routing.Table{t}, false).Servers
	}
	return writeJSON(w, r, answer)
}

func summarize(view routing.View, t *routing.Table, status *routing.TableStatus, checksum bool) wire.TableSummary {
	summary := wire.TableSummary{
		Table:     t.Name(),
		Phase:     status.Phase.String(),
		Freshness: inspect.Freshness(view.Staleness(t, status)),
		Frozen:    status.Err != nil,
	}
	if status.LastErr != nil {
		summary.LastError = status.LastErr.Error()
		summary.LastErrorAtMs = status.LastErrSince.UnixMilli()
	}
	s := status.Snapshot
	if s == nil {
		return summary
	}
	census := inspect.TakeCensus(s, view.Servers)
	summary.TableRouting = &wire.TableRouting{
		Segments:            s.Routed(),
		NewSegments:         s.Count(routing.New),
		HiddenSegments:      s.Count(routing.Hidden),
		OfflineSegments:     s.Count(routing.Offline),
		UnavailableSegments: census.TotalUnavailable,
		LastReplicaSegments: census.LastReplica,
		Disabled:            s.Disabled(),
		Selector:            string(s.Selector()),
		Pruners:             []string{},
		TimeColumn:          s.Config().TimeColumn,
		PartitionColumns:    []string{},
		IdealState:          znodeOf(s.Records().Ideal()),
		ExternalView:        znodeOf(s.Records().External()),
		PublishedAtMs:       s.PublishedAt().UnixMilli(),
	}
	for _, name := range s.Rules().Enabled() {
		summary.Pruners = append(summary.Pruners, string(name))
	}
	for _, column := range s.Config().PartitionColumns {
		summary.PartitionColumns = append(summary.PartitionColumns, column.Column)
	}
	if err := s.Unroutable(); err != nil {
		summary.Unroutable = err.Error()
	}
	if s.Config().Type == cluster.Offline && view.Catalog.Bounded(cluster.RawName(t.Name())) {
		boundary, err := s.TimeBoundary()
		summary.TimeBoundary = inspect.Boundary(boundary)
		if err != nil && summary.Unroutable == "" {
			summary.Unroutable = "queries that also need a realtime table fail, as " + err.Error()
		}
	}
	if checksum {
		summary.Checksum = inspect.Checksum(s)
	}
	return summary
}

// holds reports whether the ideal state of a table, which may be nil, has a segment.
func holds(t *routing.Table, segment string) bool {
	if t == nil {
		return false
	}
	s := t.Status().Snapshot
	if s == nil {
		return false
	}
	id, found := s.Records().Lookup(segment)
	return found && s.ClassOf(id) != 0
}

func znodeOf(r *assignment.Record) wire.Znode {
	stat := r.Stat()
	return wire.Znode{Bytes: stat.DataLength, Version: stat.Version, ModifiedAtMs: stat.Mtime}
}
