// Package proxy forwards queries to the Pinot brokers that serve their tables.
//
// A request is read whole, as its tables decide where it goes and whether the caller may send it. The answer streams.
// A request goes to a second broker only if no byte of it reached the first, so no query runs twice. Nothing is sent
// to a host that is not one of the cluster's brokers, and no credential but the caller's.
//
// While a broker could get queries, its /health is polled. One that is unwell, or that fails query after query, is the
// last choice.
//
// A Proxy is safe for concurrent use. Its handlers return an error only before they have written anything.
package proxy

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"pinot-router/internal/routing"
	"pinot-router/internal/server/auth"
	"pinot-router/internal/server/capacity"
	"pinot-router/internal/server/wire"
)

// Options configure a Proxy. Only TLS may be left out.
type Options struct {
	Router *routing.Router
	// TLS, if set, makes connections to the brokers use HTTPS.
	TLS         *tls.Config
	DialTimeout time.Duration
	// HealthTimeout is a broker's time to answer /health. Zero turns the checks off.
	HealthTimeout time.Duration
	// WriteTimeout is the caller's time to take each piece of an answer. A broker's time is not limited.
	WriteTimeout time.Duration
	// MaxInFlight bounds the requests under way. A large one counts once for each 64 KiB.
	MaxInFlight int
	// MaxIdle bounds the idle connections to all brokers together.
	MaxIdle int

	Logger     *zap.Logger
	Registerer prometheus.Registerer
}

// Proxy forwards queries.
type Proxy struct {
	opts      Options
	pseudonym string // in Via
	link      *link
	slots     *semaphore.Weighted
	reserve   *semaphore.Weighted // for listing and cancelling, which must work when stuck queries hold every slot
	pool      *pool
	health    *checker
	cursors   *lru.Cache[string, cursor]
	metrics   *metrics
}

// New returns a Proxy. It connects to nothing yet.
func New(opts Options) *Proxy {
	metrics := newMetrics()
	cursors, _ := lru.New[string, cursor](maxCursors) // the size is valid
	p := &Proxy{
		opts:      opts,
		pseudonym: "pinot-router-" + strings.ToLower(rand.Text()[:12]),
		link:      newLink(opts.TLS, opts.DialTimeout, opts.MaxIdle),
		slots:     semaphore.NewWeighted(int64(opts.MaxInFlight)),
		reserve:   semaphore.NewWeighted(int64(opts.MaxInFlight)),
		cursors:   cursors,
		metrics:   metrics,
	}
	p.health = newChecker(p.link, opts, metrics.healthy)
	p.pool = newPool(metrics, time.Now, p.health.condition)
	metrics.beforeScrape = p.forgetTheDeparted
	opts.Registerer.MustRegister(metrics)
	return p
}

// forgetTheDeparted drops the series of the brokers and tables that are gone.
func (p *Proxy) forgetTheDeparted() {
	view := p.opts.Router.View()
	p.pool.mu.Lock()
	p.pool.prune(view.Cluster)
	p.pool.mu.Unlock()
	p.metrics.keepTables(func(table string) bool { return exists(view, table) || view.Catalog.Entry(table).Logical != nil })
}

// Close ends the health checks and drops the idle connections. Requests under way go on.
func (p *Proxy) Close() {
	p.health.close()
	p.link.transport.CloseIdleConnections()
}

// errorf says why a request has no answer from a broker.
func errorf(status int, format string, args ...any) error {
	return &wire.Error{Code: status, Message: fmt.Sprintf(format, args...)}
}

// statusHungUp is nginx's status for a caller that has gone. Only the metrics see it.
const statusHungUp = 499

// Handler answers one kind of request for a known caller.
type Handler func(p *Proxy, w http.ResponseWriter, r *http.Request, caller *auth.Caller) error

// Routes lists all that is forwarded, by http.ServeMux pattern. Each handler checks the caller's rights.
func Routes() map[string]Handler {
	query := handle((*exchange).query)
	timeSeries := handle((*exchange).timeSeries)
	cursor := handle((*exchange).cursor)
	return map[string]Handler{
		"GET /query/sql":                     query,
		"POST /query/sql":                    query,
		"POST /query/sql/queryFingerprint":   handle((*exchange).fingerprint),
		"GET /query":                         query,
		"POST /query":                        query,
		"POST /query/compare":                query,
		"POST /query/timeseries":             timeSeries,
		"GET /timeseries/api/v1/query":       timeSeries,
		"GET /timeseries/api/v1/query_range": timeSeries,
		"GET /responseStore":                 handle((*exchange).listCursors),
		"GET /responseStore/{id}":            cursor,
		"GET /responseStore/{id}/results":    cursor,
		"DELETE /responseStore/{id}":         cursor,
		"GET /queries":                       handle((*exchange).listRunning),
		"DELETE /query/{id}":                 handle((*exchange).cancel),
	}
}

// exchange is one caller's request on its way through.
type exchange struct {
	*Proxy
	w      http.ResponseWriter
	r      *http.Request
	caller *auth.Caller
	view   routing.View
	// out is the request as a broker gets it. Every decision is taken from this, never from r.
	out outbound
}

// handle wraps a step in what all forwarded requests share.
func handle(step func(*exchange) error) Handler {
	return func(p *Proxy, w http.ResponseWriter, r *http.Request, caller *auth.Caller) error {
		if strings.Contains(strings.Join(r.Header.Values("Via"), ","), p.pseudonym) {
			return errorf(http.StatusLoopDetected, "this request has been here before: a broker's address leads back to this daemon")
		}
		body, err := io.ReadAll(r.Body)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, capacity.ErrNoMemory) {
			return err
		}
		if err != nil {
			return errorf(http.StatusBadRequest, "the request's body broke off: %v", err)
		}
		weight := min(1+int64(len(body))>>16, int64(p.opts.MaxInFlight))
		slots := p.slots
		if r.Method == http.MethodDelete || r.URL.Path == "/queries" {
			slots = p.reserve
		}
		if !slots.TryAcquire(weight) {
			return errorf(http.StatusTooManyRequests, "too many forwarded requests are under way (pinot.router.proxy.maxInFlight); try again")
		}
		defer slots.Release(weight)

		x := &exchange{Proxy: p, w: w, r: r, caller: caller, view: p.opts.Router.View()}
		if err := x.view.Loaded(); err != nil {
			return err
		}
		x.out = outbound{r.Method, r.URL.Path, r.URL.RawQuery, p.forwardedHeader(r), body}
		x.setDeadline(false)
		defer x.setDeadline(true)
		return step(x)
	}
}

// setDeadline limits the caller's time only while there is something to write to it.
func (x *exchange) setDeadline(writing bool) {
	var deadline time.Time
	if writing {
		deadline = time.Now().Add(x.opts.WriteTimeout)
	}
	_ = http.NewResponseController(x.w).SetWriteDeadline(deadline) // it fails only if the writer has no deadlines
}
