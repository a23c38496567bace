package api_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"pinot-router/internal/routing"
	"pinot-router/internal/server/api"
	"pinot-router/internal/server/capacity"
	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
)

const statusCallerLeft = 499

// longQuery has enough tokens for the parser to look whether its caller has left.
var longQuery = "SELECT * FROM t_OFFLINE WHERE id IN (0" + strings.Repeat(",0", 5000) + ")"

// call runs a request, such as "GET /v1/tables", on the test's own goroutine.
func call(ctx context.Context, server http.Handler, request, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	server.ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)))
	return w
}

func hasLeft(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

// leavesOnceBegun is the context of a caller who leaves just after the first look at it.
type leavesOnceBegun struct {
	context.Context
	cancel context.CancelFunc
}

func (l leavesOnceBegun) Err() error {
	defer l.cancel()
	return l.Context.Err()
}

func TestAWalkThatHasBegunEndsWhenItsCallerLeaves(t *testing.T) {
	d, _ := serve(t, []synth.Table{table("t_OFFLINE", 1), table("u_OFFLINE", 1)})
	for _, request := range []string{
		"POST /v1/explain", "POST /v1/route", "GET /v1/unavailable", "GET /v1/can-stop?server=a", "GET /v1/replicas?server=a",
		"GET /v1/tables?checksum=true", "GET /v1/tables/t/segments", "GET /v1/tables/t/layout", "GET /v1/tables/t/choices",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		got := call(leavesOnceBegun{ctx, cancel}, d.Handler(), request, `{"sql":"SELECT * FROM t","explain":true}`)
		require.Equal(t, statusCallerLeft, got.Code, request)
	}
}

func TestADebugRouteEndsItsParseWhenItsCallerLeaves(t *testing.T) {
	d, _ := serve(t, []synth.Table{table("t_OFFLINE", 1)})
	request := "GET /debug/routingTable/sql?query=" + url.QueryEscape(longQuery)
	require.Equal(t, statusCallerLeft, call(hasLeft(t), d.Handler(), request, "").Code)
	// A query that is parsed to its end takes a request id, which would move the next one on to b.
	require.JSONEq(t, `{"`+serverA+`":["s0000"]}`, call(t.Context(), d.Handler(), request, "").Body.String())
}

func TestCatchingUpEndsItsParseWhenItsCallerLeaves(t *testing.T) {
	d, _ := serve(t, []synth.Table{table("t_OFFLINE", 1)})
	router := d.Follower().Router()
	var named []string
	server := api.New(api.Options{
		Router:   router,
		Config:   d.Config.Config,
		Budget:   capacity.NewBudget(1<<30, 1),
		Logger:   zap.NewNop(),
		Registry: prometheus.NewRegistry(),
		CatchUp: func(ctx context.Context, tables func(routing.View) []string) error {
			named = tables(router.View())
			return ctx.Err()
		},
	})
	body := `{"sql":"` + longQuery + `"}`
	for _, request := range []string{
		"POST /v1/route?catchUpMs=60000", "GET /debug/routingTable/sql?catchUpMs=60000&query=" + url.QueryEscape(longQuery),
	} {
		require.Equal(t, http.StatusOK, call(t.Context(), server, request, body).Code)
		require.Contains(t, named, "t_OFFLINE")
		require.Equal(t, statusCallerLeft, call(hasLeft(t), server, request, body).Code)
		require.NotContains(t, named, "t_OFFLINE")
	}
}

// interrupted runs a function as its answer is being written.
type interrupted struct {
	http.ResponseWriter
	meanwhile func()
}

func (w interrupted) Write(p []byte) (int, error) {
	w.meanwhile()
	return w.ResponseWriter.Write(p)
}

func TestReadsOfTheTimelineAreBoundedAndEndWithTheirCaller(t *testing.T) {
	d, _ := daemontest.OnTree(t, journaledCluster(), "--data-dir="+t.TempDir(), "pinot.router.limits.largeAnswers=1")
	journaled(t, d)
	status := func(ctx context.Context) int { return call(ctx, d.Handler(), "GET /v1/history", "").Code }

	var second int
	first := interrupted{httptest.NewRecorder(), func() { second = status(t.Context()) }}
	d.Handler().ServeHTTP(first, httptest.NewRequest(http.MethodGet, "/v1/history", nil))
	require.Equal(t, http.StatusTooManyRequests, second)
	require.Equal(t, http.StatusOK, status(t.Context()))
	require.Equal(t, statusCallerLeft, status(hasLeft(t)))
}
