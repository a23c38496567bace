package capacity_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/server/capacity"
)

func TestARequestEndsOnlyAWhileAfterItsCallerSeemsToLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, leave := context.WithCancel(t.Context())
		var waited time.Duration
		handler := capacity.WithGrace(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Minute) // of the test's own clock
			leave()
			left := time.Now()
			<-r.Context().Done()
			waited = time.Since(left)
		}))
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		require.Equal(t, 100*time.Millisecond, waited)
	})
}
