package capacity

import (
	"context"
	"net/http"
	"time"
)

// leaveGrace is how long a request goes on after its caller seems to have left.
const leaveGrace = 100 * time.Millisecond

// WithGrace ends a request's context a little after net/http does. That cannot tell a caller who has left from one who
// has only closed its sending side, as nc does, and the latter must still get an answer that is quick to make.
func WithGrace(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		stop := context.AfterFunc(r.Context(), func() { time.AfterFunc(leaveGrace, cancel) })
		defer stop()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
