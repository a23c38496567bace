//go:build soak && linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pinot-router/internal/daemon"
	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/zktest"
	"pinot-router/internal/zkwatch/memtree"
)

// capped is a daemon in a process that may have 256 file descriptors and 1 GiB of data.
type capped struct {
	t       *testing.T
	process *os.Process
	address string
}

func startCapped(t *testing.T, source ...string) *capped {
	cmd := exec.Command("sh", "-c", `ulimit -n 256 && ulimit -d 1048576 && exec broker "$@"`, "sh",
		"serve", "--listen=127.0.0.1:0", "--data-dir", t.TempDir(), "--set=pinot.broker.delayShutdownTimeMs=0")
	cmd.Args = append(cmd.Args, source...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		rest, _ := io.ReadAll(output)
		require.NoError(t, cmd.Wait(), "%.2000s", rest)
	})
	c := &capped{t: t, process: cmd.Process}
	ready := false
	for lines := bufio.NewScanner(output); c.address == "" || !ready; {
		require.True(t, lines.Scan(), "it ended before it was ready")
		if found := regexp.MustCompile(`http://(127\.0\.0\.1:\d+)`).FindStringSubmatch(lines.Text()); found != nil {
			c.address = found[1]
		}
		ready = ready || strings.Contains(lines.Text(), "ready")
	}
	return c
}

// peakMB is the most memory that the process has had resident.
func (c *capped) peakMB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.process.Pid))
	require.NoError(c.t, err)
	kB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(c.t, err)
	return kB * 1024 / 1e6
}

// send sends a request n times at once, each on a connection of its own, and counts the answers by status.
func (c *capped) send(n int, method, path string, body []byte) map[int]int {
	statuses := make([]int, n)
	var group errgroup.Group
	for i := range statuses {
		group.Go(func() error {
			request, err := http.NewRequest(method, "http://"+c.address+path, bytes.NewReader(body))
			if err != nil {
				return err
			}
			response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			statuses[i] = response.StatusCode
			_, err = io.Copy(io.Discard, response.Body)
			return err
		})
	}
	require.NoError(c.t, group.Wait())
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

// get returns the body of an answer, whatever its status.
func (c *capped) get(path string) string {
	request, err := http.NewRequest(http.MethodGet, "http://"+c.address+path, nil)
	require.NoError(c.t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return string(body)
}

// post sends a request on a connection of its own, and reads nothing.
func (c *capped) post(path, body string) *net.TCPConn {
	conn, err := net.Dial("tcp", c.address)
	require.NoError(c.t, err)
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: router\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
	require.NoError(c.t, err)
	return conn.(*net.TCPConn)
}

// longQuery repeats a term, in which # stands for a number, until it has some bytes.
func longQuery(size int, start, term, end string) string {
	var text strings.Builder
	text.WriteString("SELECT * FROM events_REALTIME WHERE " + start)
	for i := 1_000_000; text.Len() < size; i++ {
		text.WriteString(strings.ReplaceAll(term, "#", strconv.Itoa(i)))
	}
	return text.String() + end
}

func TestSoakOfRequestsUnderCapsOnMemoryAndFiles(t *testing.T) {
	tree := memtree.New()
	reference := synth.NewReference(synth.ReferenceOptions{Segments: 20_000})
	require.NoError(t, reference.Write(tree))
	source := daemontest.Start(t, daemon.FromTree(tree, synth.DefaultClusterName))
	source.Settle()
	snapshot := filepath.Join(t.TempDir(), "reference.jsonl.gz")
	require.NoError(t, os.WriteFile(snapshot, source.Get("/v1/snapshot").Body, 0o600))
	key := reference.Config().Partitions[0].Column
	body := func(start, term, end string) []byte {
		return fmt.Appendf(nil, `{"sql":%q,"explain":true}`, longQuery(15e6, start, term, end))
	}

	for name, query := range map[string][]byte{
		"equalities":           body("", key+"=# OR ", key+"=1"),
		"the most that prunes": body("", key+" = # OR"+strings.Repeat(" ", 44), key+"=1"),
		"a list of times":      body("ts IN (", "#000000,"+strings.Repeat(" ", 48), "1)"),
		"a list of digits":     body(key+" IN (", "1,", "1)"),
		"pairs":                body("", key+"=# AND ts>1 OR ", key+"=1"),
		"a long AND":           body("", key+"!=# AND ", key+"=1"),
	} {
		t.Run(name, func(t *testing.T) {
			c := startCapped(t, "--snapshot="+snapshot)
			idle := c.peakMB()
			require.Equal(t, map[int]int{http.StatusOK: 4}, c.send(4, http.MethodPost, "/v1/route", query))
			t.Logf("four at once: %d MB resident, from %d MB", c.peakMB(), idle)
			require.Less(t, c.peakMB(), 400)
		})
	}

	t.Run("a crowd", func(t *testing.T) {
		c := startCapped(t, "--snapshot="+snapshot)
		bodies := c.send(32, http.MethodPost, "/v1/route", body("", key+"=# OR ", key+"=1"))
		lines := c.send(32, http.MethodGet, "/debug/routingTable/sql?query="+url.QueryEscape(longQuery(12e6, "", key+"=# OR ", key+"=1")), nil)
		t.Logf("32 bodies got %v, and 32 request lines %v: %d MB resident", bodies, lines, c.peakMB())
		for _, counts := range []map[int]int{bodies, lines} {
			require.Positive(t, counts[http.StatusOK])
			require.Equal(t, 32, counts[http.StatusOK]+counts[http.StatusTooManyRequests])
		}

		for i := range 2000 {
			conn, err := net.Dial("tcp", c.address)
			require.NoError(t, err)
			defer conn.Close()
			if i%2 == 0 {
				fmt.Fprint(conn, "POST /v1/route HTTP/1.1\r\nHost: router\r\nContent-Length: 100\r\n\r\n{")
			}
			if i%100 == 0 {
				require.Equal(t, map[int]int{http.StatusOK: 1}, c.send(1, http.MethodGet, "/health/readiness", nil))
			}
		}
	})
}

func TestSoakOfHistoryReadsAndLeavingCallersUnderCaps(t *testing.T) {
	zk := zktest.Start(t, zktest.FullSpeed(), zktest.Heap(1536))
	writer := zk.Cluster(t, synth.DefaultClusterName)
	table := synth.NewReference(synth.ReferenceOptions{Shape: synth.Scattered})
	require.NoError(t, table.Write(writer))
	c := startCapped(t, "--zk-address="+zk.Addr(), "--cluster-name="+synth.DefaultClusterName)
	history := "/v1/tables/" + synth.ReferenceTable + "/history?segment=" + table.Segment(table.Len()-1).Name
	journaled := func(kind string) {
		daemontest.Eventually(t, "the journal has "+kind, func() bool { return strings.Contains(c.get(history), kind) })
	}
	journaled("tableLoaded")
	require.NoError(t, table.Rebalance().Apply(writer))
	journaled("replicasChanged")

	t.Run("history reads", func(t *testing.T) {
		before := c.peakMB()
		done := make(chan map[int]int, 1)
		go func() {
			defer close(done)
			done <- c.send(40, http.MethodGet, history, nil)
		}()
		var counts map[int]int
		probes := 0
		for reading := true; reading; probes++ {
			require.Equal(t, map[int]int{http.StatusOK: 1}, c.send(1, http.MethodGet, "/health/readiness", nil))
			select {
			case counts = <-done:
				reading = false
			default:
			}
		}
		t.Logf("40 searches got %v beside %d probes: %d MB resident, from %d MB", counts, probes, c.peakMB(), before)
		require.Positive(t, counts[http.StatusOK])
		require.Positive(t, counts[http.StatusTooManyRequests])
		require.Equal(t, 40, counts[http.StatusOK]+counts[http.StatusTooManyRequests])
	})

	t.Run("a caller who only closes its sending side", func(t *testing.T) {
		for range 100 {
			conn := c.post("/v1/route", fmt.Sprintf(`{"sql":%q}`, table.Queries()[0].SQL))
			require.NoError(t, conn.CloseWrite())
			answer, err := io.ReadAll(conn)
			require.NoError(t, errors.Join(err, conn.Close()))
			require.Contains(t, string(answer), "200 OK")
		}
	})

	t.Run("a caller who leaves", func(t *testing.T) {
		key := table.Config().Partitions[0].Column
		query := longQuery(15e6, "", key+"=# AND ts>1 OR ", key+"=1")
		require.NoError(t, c.post("/v1/explain", fmt.Sprintf(`{"sql":%q}`, query)).Close())
		ended := regexp.MustCompile(`(?m)^pinot_router_http_requests_total\{.*/v1/explain.*$`)
		daemontest.Eventually(t, "the request ends", func() bool { return ended.MatchString(c.get("/metrics")) })
		require.Contains(t, ended.FindString(c.get("/metrics")), `"499"`)
	})
}
