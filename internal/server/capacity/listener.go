package capacity

import (
	"container/list"
	"errors"
	"net"
	"sync"
	"syscall"
)

// otherFiles is the number of file descriptors that are left to ZooKeeper's links, the history and the logs.
const otherFiles = 128

// ErrNoConnection refuses a request while too many connections are at work.
var ErrNoConnection = errors.New("too many connections are at work (pinot.router.limits.connections); try again")

// Listener bounds its connections. An eighth of them can never be busy. At the limit, each new connection closes the
// one that has waited longest for a request, so a probe always gets in.
type Listener struct {
	*net.TCPListener
	maxOpen, maxBusy int

	mu      sync.Mutex
	open    int
	waiting list.List // of the open connections that are not busy, oldest first
}

// Limit returns a listener with at most n connections, or as many as the process has file descriptors for.
func Limit(listener *net.TCPListener, n int) *Listener {
	n = affordable(n)
	return &Listener{TCPListener: listener, maxOpen: n, maxBusy: n - n/8}
}

// IdleToBrokers is how many idle connections to brokers fit beside a listener with the limit n. Each of its connections
// has a second descriptor set aside, and the eighth that can never be busy does not need it.
func IdleToBrokers(n int) int { return max(affordable(n)/8, 1) }

// affordable lowers a limit on connections to what the process has file descriptors for.
func affordable(n int) int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil && files.Cur < uint64(2*n+otherFiles) {
		return max((int(files.Cur)-otherFiles)/2, 8) // a forwarded request takes a second one
	}
	return n
}

// Accept returns the next connection.
func (l *Listener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &conn{TCPConn: socket, listener: l}
	if oldest := l.add(c); oldest != nil {
		oldest.Close()
	}
	return c, nil
}

// add counts a new connection, and returns the one that must go for it, if any.
func (l *Listener) add(c *conn) *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open++
	c.place = l.waiting.PushBack(c)
	if l.open <= l.maxOpen {
		return nil
	}
	return l.waiting.Front().Value.(*conn)
}

func (l *Listener) remove(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	l.open--
	if c.place != nil {
		l.waiting.Remove(c.place)
		c.place = nil
	}
}

// begin counts a request on a connection, unless that would make too many busy.
func (l *Listener) begin(c *conn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.place != nil {
		if l.open-l.waiting.Len() >= l.maxBusy {
			return ErrNoConnection
		}
		l.waiting.Remove(c.place)
		c.place = nil
	}
	c.admitted++
	return nil
}

// end undoes begin.
func (l *Listener) end(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.admitted--
	if c.admitted == 0 && !c.closed {
		c.place = l.waiting.PushBack(c)
	}
}
