package api

import (
	"net/http"
	"strconv"
	"time"

	"pinot-router/internal/routing"
)

// Headers on routing answers. They carry what Pinot's bodies have no field for.
const (
	StaleHeader        = "X-Pinot-Router-Stale"
	StaleSecondsHeader = "X-Pinot-Router-Stale-Seconds"
	UnavailableHeader  = "X-Pinot-Router-Unavailable-Segments"
)

func setStaleness(w http.ResponseWriter, stale routing.Staleness, now time.Time) {
	w.Header().Set(StaleHeader, strconv.FormatBool(stale.Is()))
	if stale.Is() {
		w.Header().Set(StaleSecondsHeader, strconv.Itoa(int(now.Sub(stale.Since).Seconds())))
	}
}

// writeRoutes streams an answer that names the segments of some routes, unless too many large ones are under way.
func (s *Server) writeRoutes(w http.ResponseWriter, r *request, routes []routing.TableRoute, body func(*stream)) error {
	var size, pruned, unavailable int
	for i := range routes {
		size, pruned, unavailable = size+routes[i].Size(), pruned+routes[i].Pruned, unavailable+routes[i].Unavailable.Len()
	}
	if size >= s.opts.Config().Limits.LargeAnswerSize {
		release, err := s.admitLarge()
		if err != nil {
			return err
		}
		defer release()
	}
	s.metrics.kept.Add(float64(size))
	s.metrics.pruned.Add(float64(pruned))
	if unavailable > 0 {
		s.metrics.incomplete.Inc()
	}
	w.Header().Set(UnavailableHeader, strconv.Itoa(unavailable))
	out := newStream(w, r.Request, http.StatusOK)
	body(out)
	out.close()
	return nil
}

// admitLarge takes one of the places for answers whose cost grows with a table, or refuses at once.
func (s *Server) admitLarge() (release func(), err error) {
	select {
	case s.large <- struct{}{}:
		return func() { <-s.large }, nil
	default:
		return nil, statusf(http.StatusTooManyRequests,
			"%d large answers are under way already (pinot.router.limits.largeAnswers); try again", cap(s.large))
	}
}

// walking computes a small answer that takes a step for each segment of a table, in the place of a large one.
func walking[T any](s *Server, compute func() T) (answer T, err error) {
	release, err := s.admitLarge()
	if err != nil {
		return answer, err
	}
	defer release()
	return compute(), nil
}
