package plugin

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"pinot-router/internal/config"
	"pinot-router/internal/server/capacity"
	"pinot-router/internal/server/wire"
)

const (
	idleTimeout       = 5 * time.Minute
	heartbeatInterval = 200 * time.Millisecond
	// maxKeptRequest is the largest request buffer that an idle connection keeps.
	maxKeptRequest = 64 << 10
	// maxKeptReply has room for the ids of a million segments. A whole dictionary is larger and seldom sent, and the
	// polls would keep its buffer in use for good.
	maxKeptReply = 5 << 20
)

// The byte that starts a reply.
const (
	replyResult = iota
	replyError
)

var errClusterReplaced = errors.New("the cluster's root znode has been replaced")

// replies holds the buffers of replies, which can take megabytes.
var replies = sync.Pool{New: func() any { return new(encoder) }}

func recycle(reply *encoder) {
	if cap(reply.buf) <= maxKeptReply {
		replies.Put(reply)
	}
}

// conn is one connection from a plug-in. Only its own goroutine uses it, but for the read in watchForHangUp.
type conn struct {
	server  *Server
	socket  net.Conn
	in      *bufio.Reader
	mayRead func(table string) bool // nil for any table

	// These last from call to call.
	greeted        bool
	broker         string
	clusterCreated int64 // as hello told it
	servers        brokerServers
	request        bytes.Buffer

	// These belong to the call in progress.
	limits  *config.Limits
	started time.Time
	memory  capacity.Lease  // for a request that is not small
	hasTurn bool            // it holds a unit of Server.large
	left    <-chan struct{} // closed if the plug-in hangs up; nil for a small request
}

// serve answers calls until the connection fails, and returns why it did.
func (c *conn) serve() error {
	for {
		c.limits = &c.server.opts.Config().Limits
		size, err := c.readSize()
		if err != nil {
			return err
		}
		if size > c.limits.RequestBytes {
			return c.refuseTooLarge()
		}
		if err := c.serveCall(size); err != nil {
			return err
		}
		if c.request.Cap() > maxKeptRequest {
			c.request = bytes.Buffer{}
		}
	}
}

// serveCall reads a request of some size, and answers it.
func (c *conn) serveCall(size int64) error {
	if size > capacity.SmallRequest {
		budget := c.server.opts.Budget
		if err := budget.Resize(&c.memory, size); err != nil {
			return c.refuseBusy(size, err)
		}
		defer budget.Release(&c.memory)
	}
	c.request.Reset()
	if err := c.readRequest(&c.request, size); err != nil {
		return err
	}
	if c.greeted && c.server.opts.Router.View().CreatedMs != c.clusterCreated {
		return errClusterReplaced
	}
	if size > capacity.SmallRequest { // a short filter is not worth a goroutine
		stop := c.watchForHangUp()
		defer stop()
	}
	return c.answer()
}

// watchForHangUp closes c.left if the connection ends during a call. Nothing else may read until stop has returned.
func (c *conn) watchForHangUp() (stop func()) {
	left := make(chan struct{})
	c.left = left
	// Setting a deadline fails only on a closed socket, and then so does the read.
	_ = c.socket.SetReadDeadline(time.Time{})
	var watching sync.WaitGroup
	watching.Go(func() {
		if _, err := c.in.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			close(left)
		}
	})
	return func() {
		_ = c.socket.SetReadDeadline(time.Unix(1, 0)) // in the past, which ends the read
		watching.Wait()
		c.left = nil
	}
}

// readSize waits for the next frame, and returns its length.
func (c *conn) readSize() (int64, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	header, err := c.in.Peek(4)
	if err != nil {
		return 0, err
	}
	size := binary.BigEndian.Uint32(header)
	_, err = c.in.Discard(len(header))
	return int64(size), err
}

// readRequest copies a request. A buffer grows as bytes arrive, so a length alone costs no memory.
func (c *conn) readRequest(to io.Writer, size int64) error {
	if int64(c.in.Buffered()) < size {
		if err := c.socket.SetReadDeadline(time.Now().Add(c.limits.ReadTimeout)); err != nil {
			return err
		}
	}
	_, err := io.CopyN(to, c.in, size)
	return err
}

// refuseBusy drops a request that there is no memory for. The connection stays open.
func (c *conn) refuseBusy(size int64, why error) error {
	if err := c.readRequest(io.Discard, size); err != nil {
		return err
	}
	var out encoder
	c.writeError(&out, unknownCall, refuse(wire.KindBusy, "%v", why))
	return c.send(&out)
}

func (c *conn) refuseTooLarge() error {
	err := refuse(wire.KindTooLarge, "the request is larger than %d bytes (pinot.router.limits.requestSize)", c.limits.RequestBytes)
	var out encoder
	c.writeError(&out, unknownCall, err)
	return errors.Join(err, c.send(&out))
}

// answer replies to c.request.
func (c *conn) answer() error {
	c.started = time.Now()
	defer c.endTurn()
	out := replies.Get().(*encoder)
	defer recycle(out)
	out.reset()
	out.u8(replyResult)

	in := &decoder{rest: c.request.Bytes()}
	number := callNumber(in.u8())
	if int(number) >= len(calls) {
		number = unknownCall
	}
	var err error
	if c.greeted || number == helloCall {
		err = calls[number].answer(c, in, out)
	} else {
		err = refuse(wire.KindBadRequest, "the first call must be hello")
	}
	if errors.Is(err, context.Canceled) { // the plug-in has hung up
		return err
	}
	if err != nil {
		c.writeError(out, number, err)
	}
	err = c.send(out)
	c.server.metrics.latency[number].Observe(time.Since(c.started).Seconds())
	return err
}

// writeError replaces whatever the reply holds.
func (c *conn) writeError(out *encoder, number callNumber, err error) {
	kind := kindOf(err)
	c.server.metrics.errors.WithLabelValues(calls[number].name, string(kind)).Inc()
	if kind == wire.KindInternal {
		c.server.opts.Logger.Error("a plug-in's call failed", zap.String("call", calls[number].name), zap.Error(err))
	}
	out.reset()
	out.u8(replyError)
	out.string(string(kind))
	out.string(err.Error())
}

func (c *conn) send(out *encoder) error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.limits.WriteTimeout)); err != nil {
		return err
	}
	n, err := c.socket.Write(out.frame())
	c.server.metrics.sent.Add(float64(n))
	return err
}

// await runs a wait that ends with its context, and meanwhile shows the plug-in that this daemon is not frozen.
func (c *conn) await(timeout time.Duration, wait func(context.Context) error) error {
	ctx, cancel := context.WithDeadline(c.server.running, c.started.Add(timeout))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- wait(ctx) }()

	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	var empty encoder
	empty.reset()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			if c.send(&empty) != nil {
				cancel() // nobody is waiting for the answer
			}
		}
	}
}

// tryTurn takes a turn to write a large answer, if one is free. The turn lasts until the reply is sent.
func (c *conn) tryTurn() bool {
	if !c.hasTurn {
		c.hasTurn = c.server.large.TryAcquire(1)
	}
	return c.hasTurn
}

// awaitTurn waits for a turn behind the calls that came earlier.
func (c *conn) awaitTurn(timeout time.Duration) error {
	c.server.metrics.waiting.Inc()
	defer c.server.metrics.waiting.Dec()
	err := c.await(timeout, func(ctx context.Context) error { return c.server.large.Acquire(ctx, 1) })
	if err != nil {
		return refuse(wire.KindBusy, "a large answer got no turn within %s (pinot.router.limits.largeAnswers)", timeout)
	}
	c.hasTurn = true
	return nil
}

func (c *conn) endTurn() {
	if c.hasTurn {
		c.server.large.Release(1)
		c.hasTurn = false
	}
}
