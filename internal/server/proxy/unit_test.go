package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"pinot-router/internal/pinot/cluster"
	"pinot-router/internal/routing"
)

func TestAFailedBrokerBacksOff(t *testing.T) {
	now := time.Unix(1000, 0)
	p := newPool(newMetrics(), func() time.Time { return now }, func(string) condition { return healthy })
	x, y := &cluster.Instance{ID: "x"}, &cluster.Instance{ID: "y"}
	c := &routing.Cluster{Brokers: []routing.Broker{{Instance: x}, {Instance: y}}}
	start := func(brokers ...*cluster.Instance) *flight { return p.start(c, brokers, &job{}) }
	finish := func(f *flight, failed bool) {
		f.failed, f.status = failed, http.StatusOK
		p.finish(f)
	}
	// avoidedFor reports how long x loses to y, which is busier, and returns the flight that it then gets.
	start(y)
	avoidedFor := func() (time.Duration, *flight) {
		for since := now; ; now = now.Add(time.Second / 2) {
			f := start(y, x)
			if f.broker == x {
				return now.Sub(since), f
			}
			finish(f, false)
		}
	}
	earlier, together, f := start(x), start(x), start(x)
	now = now.Add(time.Millisecond)
	finish(together, true)
	finish(f, true)
	finish(earlier, false) // it was sent before the failure, so it shows nothing
	for i, want := range []time.Duration{1, 2, 4, 8, 16, 16, 0, 1} {
		got, f := avoidedFor()
		if got != want*time.Second {
			t.Fatalf("x was avoided for %v, want %d s", got, want)
		}
		now = now.Add(time.Millisecond)
		finish(f, i != 5) // it answers once
	}
	if f := start(x); f.broker != x {
		t.Error("the only broker must be tried even so")
	}
}

func TestABrokerThatFailsFastIsNotTakenForTheLeastBusy(t *testing.T) {
	x, y := &cluster.Instance{ID: "x"}, &cluster.Instance{ID: "y"}
	c := &routing.Cluster{Brokers: []routing.Broker{{Instance: x}, {Instance: y}}}
	for _, answer := range []struct{ status, errorCode, unavailable, wantQueries int }{
		// Three in a row, and then one after 1, 2 and 4 s.
		{200, 410, 0, 6}, {200, 450, 0, 6}, {503, 410, 0, 6}, {500, 0, 0, 6}, {429, 0, 0, 6}, {200, 305, 0, 6},
		// These are the query's own fault, the cluster's, or no fault.
		{200, 150, 0, 1000}, {500, 160, 0, 1000}, {200, 200, 0, 1000}, {403, 0, 0, 1000}, {200, 305, 1, 1000}, {200, 0, 0, 1000},
	} {
		now := time.Unix(1000, 0)
		p := newPool(newMetrics(), func() time.Time { return now }, func(string) condition { return healthy })
		p.start(c, []*cluster.Instance{y}, &job{}) // y is always busy
		queries := 0
		for range 1000 {
			f := p.start(c, []*cluster.Instance{x, y}, &job{text: "SELECT 1", unavailable: answer.unavailable})
			now = now.Add(10 * time.Millisecond)
			f.status = http.StatusOK
			if f.broker == x {
				queries++
				f.status = answer.status
				f.errorCode = answer.errorCode
			}
			p.finish(f)
		}
		require.Equal(t, answer.wantQueries, queries, "%+v", answer)
	}
}

func TestOfTwoSilentBrokersTheOneThatStillAnswersQueriesIsChosen(t *testing.T) {
	slow, frozen := &cluster.Instance{ID: "slow"}, &cluster.Instance{ID: "frozen"}
	c := &routing.Cluster{Brokers: []routing.Broker{{Instance: slow}, {Instance: frozen}}}
	now := time.Unix(1000, 0)
	p := newPool(newMetrics(), func() time.Time { return now }, func(string) condition { return silent })
	f := p.start(c, []*cluster.Instance{slow}, &job{})
	f.status = http.StatusOK
	p.finish(f)
	for range 3 {
		require.Same(t, slow, p.start(c, []*cluster.Instance{frozen, slow}, &job{}).broker)
	}
	now = now.Add(time.Minute)
	require.Same(t, frozen, p.start(c, []*cluster.Instance{frozen, slow}, &job{}).broker)
}

// breakable is a connection whose writes fail once it is broken, as when the other side has just closed it.
type breakable struct {
	net.Conn
	broken *atomic.Bool
}

func (b breakable) Write(p []byte) (int, error) {
	if b.broken.CompareAndSwap(true, false) {
		return 0, errors.New("broken pipe")
	}
	return b.Conn.Write(p)
}

func TestARequestIsUnsentOnlyIfNoByteLeft(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	var broken atomic.Bool
	l := newLink(nil, time.Minute, 1)
	defer l.transport.CloseIdleConnections()
	l.transport.DialContext = counting(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return breakable{conn, &broken}, err
	})
	broker := &cluster.Instance{Host: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port}
	send := func(breaks bool) error {
		broken.Store(breaks)
		response, err := l.send(t.Context(), broker, outbound{method: "POST", path: "/", header: http.Header{}, body: []byte("x")})
		if err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			err = response.Body.Close()
		}
		return err
	}
	if err := send(true); !errors.As(err, new(unsentError)) {
		t.Errorf("on a new connection: %v", err)
	}
	if err := errors.Join(send(false), send(true)); err != nil || requests.Load() != 2 {
		t.Errorf("on a stale connection: %v, after %d requests", err, requests.Load())
	}
}

func TestTheScannerFindsTheIDThatAJSONParserDoes(t *testing.T) {
	word := rapid.SampledFrom([]string{"requestId", "requestIds", "1", `"requestId":"9"`, `\`, `\"`, "{", "]", ",", ":", ""})
	var value func(t *rapid.T, depth int) any
	value = func(t *rapid.T, depth int) any {
		switch kind := rapid.IntRange(0, min(3, 1+2*depth)).Draw(t, "kind"); kind {
		case 0:
			return word.Draw(t, "word")
		case 1:
			return 7
		case 2:
			return []any{value(t, depth-1), value(t, depth-1)}
		}
		return map[string]any{word.Draw(t, "key"): value(t, depth-1), word.Draw(t, "key"): value(t, depth-1)}
	}
	rapid.Check(t, func(t *rapid.T) {
		object := map[string]any{}
		for range 4 {
			object[word.Draw(t, "key")] = value(t, 2)
		}
		var got, want []string
		if id, ok := object["requestId"].(string); ok {
			quoted, _ := json.Marshal(id)
			want = []string{string(quoted[1 : len(quoted)-1])}
		}
		text, _ := json.MarshalIndent(object, "", rapid.SampledFrom([]string{"", " "}).Draw(t, "indent"))
		scanner := &answerScanner{foundID: func(id string) { got = append(got, id) }}
		for piece := range slices.Chunk(text, rapid.IntRange(1, 20).Draw(t, "piece")) {
			_, _ = scanner.Write(piece)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("found %q, want %q, in %s", got, want, text)
		}
	})
}

func TestTheScannerFindsTheFirstErrorCode(t *testing.T) {
	word := rapid.SampledFrom([]string{"errorCode", "exceptions", `"errorCode":9`, `\`, "{", "]", "7"})
	rapid.Check(t, func(t *rapid.T) {
		codes := rapid.SliceOfN(rapid.IntRange(1, 1000), 0, 3).Draw(t, "codes")
		decoy := []any{map[string]any{"errorCode": 1, "exceptions": []any{map[string]int{"errorCode": 2}}}}
		var exceptions []any
		for _, code := range codes {
			exceptions = append(exceptions, map[string]any{"cause": decoy, "errorCode": code, "message": word.Draw(t, "message"), "z": 3})
		}
		answer := map[string]any{"a": decoy, "b": word.Draw(t, "word"), "errorCode": 4, "exceptions": exceptions, "resultTable": decoy}
		text, _ := json.MarshalIndent(answer, "", " ")
		var scanner answerScanner
		for piece := range slices.Chunk(text, rapid.IntRange(1, 20).Draw(t, "piece")) {
			_, _ = scanner.Write(piece)
		}
		require.Equal(t, append(codes, 0)[0], scanner.errorCode, "%s", text)
	})
}
