package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// unannounced is the context of a caller whose leaving only its Done channel shows.
type unannounced struct {
	context.Context
	done <-chan struct{}
}

func (u unannounced) Done() <-chan struct{} { return u.done }

const limitedToken = "0123456789abcdef0123456789abcdef"

// startLimited has one caller, who may read only table a, and so is told why a query's tables are not known.
func startLimited(t *testing.T, settings ...string) front {
	return start(t, []*mock{newMock(t, "x", nil, a)}, append(settings,
		"pinot.router.auth.tokens=x", "pinot.router.auth.tokens.x.token="+limitedToken, "pinot.router.auth.tokens.x.tables=a")...)
}

func (f front) queryWithin(ctx context.Context, sql string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/query/sql", strings.NewReader(sqlBody(sql)))
	r.Header.Set("Authorization", "Bearer "+limitedToken)
	w := httptest.NewRecorder()
	f.Handler().ServeHTTP(w, r)
	return w
}

func TestTheParseEndsWhenItsCallerLeavesAndNothingIsForwarded(t *testing.T) {
	long := "SELECT * FROM a WHERE id IN (0" + strings.Repeat(",0", 5000) + ")"
	left, cancel := context.WithCancel(t.Context())
	cancel()
	got := startLimited(t).queryWithin(unannounced{t.Context(), left.Done()}, long)
	require.Contains(t, got.Body.String(), "the caller has left")

	// Any other caller's query goes to a broker if it cannot be parsed. An attempt would show in the metrics.
	f := start(t, []*mock{newMock(t, "x", nil, a)})
	require.Equal(t, 499, f.queryWithin(left, long).Code)
	require.NotContains(t, string(f.Get("/metrics").Body), "Broker_x")
}

func TestTheParseKeepsToTheLimitOnTermsAndForwardsWhatIsTooDeepToRoute(t *testing.T) {
	f := startLimited(t, "pinot.router.limits.sqlDepth=20", "pinot.router.limits.sqlTerms=1000")
	nested := "SELECT * FROM a WHERE " + strings.Repeat("(", 21) + "id = 1" + strings.Repeat(")", 21)
	require.Equal(t, http.StatusOK, f.queryWithin(t.Context(), nested).Code)

	// Past the limit on terms a call's arguments are dropped, and with them the table that lookUp names.
	wide := "SELECT lookUp('a'" + strings.Repeat(", id", 1000) + ") FROM a"
	require.Contains(t, f.queryWithin(t.Context(), wide).Body.String(), "cannot be determined")
}

func TestIdleConnectionsToBrokersAreBoundedInTotal(t *testing.T) {
	tellAddress := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) }
	brokers := []*mock{newMock(t, "x", tellAddress, a), newMock(t, "y", tellAddress, b), newMock(t, "z", tellAddress, offline)}
	// An eighth of 16 leaves room for two.
	f := start(t, brokers, "pinot.router.limits.connections=16", "pinot.router.proxy.healthTimeout=0s")
	var addresses []string
	for _, table := range []string{a, a, b, offline, a} {
		addresses = append(addresses, string(f.query("SELECT * FROM "+table).Body))
	}
	require.Equal(t, addresses[0], addresses[1], "an idle connection is used again")
	require.NotEqual(t, addresses[0], addresses[4], "the oldest of three is closed")
}
