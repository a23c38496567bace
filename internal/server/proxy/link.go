package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync"
	"time"

	"pinot-router/internal/pinot/cluster"
)

// link carries requests to brokers, and can tell whether any byte of a failed one was sent.
type link struct {
	transport *http.Transport
	scheme    string
}

func newLink(secure *tls.Config, dialTimeout time.Duration, maxIdle int) *link {
	// It has no Proxy, so that the environment cannot send credentials elsewhere, and it follows no redirect.
	l := &link{scheme: "http", transport: &http.Transport{
		MaxIdleConns:        maxIdle,
		MaxIdleConnsPerHost: 256,
		// A broker closes a connection that is idle for 30 s, and a request that crosses that close is lost.
		IdleConnTimeout:    20 * time.Second,
		DisableCompression: true,
	}}
	dialer := &net.Dialer{Timeout: dialTimeout}
	l.transport.DialContext = counting(dialer.DialContext)
	if secure != nil {
		l.scheme = "https"
		l.transport.DialTLSContext = counting((&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext)
	}
	return l
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func counting(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &countedConn{Conn: conn}, nil
	}
}

// countedConn counts the bytes of HTTP that were written.
type countedConn struct {
	net.Conn
	mu    sync.Mutex // held during a write, so that a count includes any write that had begun
	count int
}

func (c *countedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.Conn.Write(p)
	c.count += n
	return n, err
}

func (c *countedConn) written() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.count
}

// outbound is a request that can be sent to any broker.
type outbound struct {
	method, path, rawQuery string
	header                 http.Header
	body                   []byte
}

// unsentError is a failure before the first byte. The broker knows nothing of the request.
type unsentError struct{ error }

// address is where a broker listens for this link's scheme. Its main port is that of its first listener.
func (l *link) address(broker *cluster.Instance) string {
	port := broker.Port
	if l.scheme == "https" && broker.TLSPort > 0 {
		port = broker.TLSPort
	}
	return net.JoinHostPort(broker.Host, strconv.Itoa(port))
}

// send makes one request. The broker gets it at most once.
func (l *link) send(ctx context.Context, to *cluster.Instance, out outbound) (*http.Response, error) {
	for {
		var conn *countedConn
		var before int
		var reused bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			conn = info.Conn.(*countedConn)
			before = conn.written()
			reused = info.Reused
		}})
		request := (&http.Request{
			Method: out.method,
			URL:    &url.URL{Scheme: l.scheme, Host: l.address(to), Path: out.path, RawQuery: out.rawQuery},
			Header: out.header,
			// net/http repeats a GET whose connection breaks, unless it has a body that cannot be rewound. So even an
			// empty body is given as a reader, and "identity" keeps that from being sent as chunks.
			Body:             io.NopCloser(bytes.NewReader(out.body)),
			ContentLength:    int64(len(out.body)),
			TransferEncoding: []string{"identity"},
		}).WithContext(traced)
		response, err := l.transport.RoundTrip(request)
		if err == nil || ctx.Err() != nil {
			return response, err
		}
		if conn != nil {
			_ = conn.Close() // which makes the count final
			if conn.written() > before {
				return nil, err
			}
		}
		if !reused { // else the broker had only closed an idle connection
			return nil, unsentError{err}
		}
	}
}
