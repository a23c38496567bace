package api

import (
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"pinot-router/internal/server/capacity"
	"pinot-router/internal/server/wire"
)

// refuse answers a request that was not admitted, and then drops its body: a caller whose connection closes while it
// is still sending may never see the answer.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, why error) {
	// A failure here only means that the caller has gone.
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	_ = control.SetReadDeadline(time.Now().Add(capacity.RefusalTimeout))
	w.Header().Set("Connection", "close")
	s.writeError(w, r, why)
	_ = control.Flush()
	_, _ = io.Copy(io.Discard, r.Body)
}

// limiter bounds the requests of one kind that are under way.
type limiter struct {
	slots *semaphore.Weighted
	busy  error
}

func newLimiter(n int, what string) limiter {
	return limiter{semaphore.NewWeighted(int64(n)), errorf(wire.KindBusy, "%d %s; try again", n, what)}
}

// acquire refuses at once if no slot is free.
func (l limiter) acquire() error {
	if !l.slots.TryAcquire(1) {
		return l.busy
	}
	return nil
}

func (l limiter) release() { l.slots.Release(1) }

// writeLimited answers with what compute returns. The slot is free again before a slow caller reads the answer.
func writeLimited[T any](w http.ResponseWriter, r *request, l limiter, compute func() (T, error)) error {
	answer, err := limited(r, l, compute)
	if err != nil {
		return err
	}
	return writeJSON(w, r, answer)
}

// limited runs compute in one of the limiter's slots, unless the caller has left.
func limited[T any](r *request, l limiter, compute func() (T, error)) (result T, err error) {
	if err := r.Context().Err(); err != nil {
		return result, err
	}
	if err := l.acquire(); err != nil {
		return result, err
	}
	defer l.release()
	return compute()
}
