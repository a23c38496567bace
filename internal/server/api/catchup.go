package api

import (
	"context"
	"errors"
	"strings"
	"time"

	"pinot-router/internal/routing"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/server/wire"
)

const (
	catchUpParameter = "catchUpMs"
	maxCatchUpMs     = 60_000
)

// currentView returns the view for a routing answer. If the request asks for that, the view has every write that
// ZooKeeper committed before the request, for the tables that the caller's table name stands for.
func (s *Server) currentView(r *request, table func(routing.View) string) (routing.View, error) {
	if !strings.Contains(r.URL.RawQuery, catchUpParameter) { // Most requests need not parse their query string.
		return s.opts.Router.View(), nil
	}
	p := r.params()
	wait := time.Duration(p.number(catchUpParameter, 0, 0, maxCatchUpMs)) * time.Millisecond
	if wait == 0 {
		return s.opts.Router.View(), p.err
	}
	wait = min(wait, s.opts.Config().Limits.WriteTimeout/2) // The rest is for the answer.
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	err := s.opts.CatchUp(ctx, func(v routing.View) []string { return query.Related(v, table(v), r.database()) })
	switch {
	case r.Context().Err() != nil:
		return routing.View{}, r.Context().Err()
	case errors.Is(err, context.DeadlineExceeded):
		return routing.View{}, errorf(wire.KindNotCaughtUp, "the daemon could not catch up with ZooKeeper within %s", wait)
	case err != nil: // The cause is left out, since the caller's right to the table has not been checked yet.
		return routing.View{}, errorf(wire.KindNotCaughtUp, "the daemon cannot catch up with ZooKeeper while the table is frozen; /v1/tables says why")
	}
	return s.opts.Router.View(), nil
}

// tableInPath and tableInSQL say where a request names its table.
func tableInPath(r *request) func(routing.View) string {
	return func(routing.View) string { return r.table() }
}

func tableInSQL(r *request, text string) func(routing.View) string {
	return func(v routing.View) string { return query.TableOf(v, text, r.Context().Done()) }
}
