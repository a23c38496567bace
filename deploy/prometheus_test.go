//go:build deploy

package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"pinot-router/internal/sim/daemontest"
	"pinot-router/internal/sim/synth"
)

// The jobs that Prometheus scrapes. The demo has no broker, so a second daemon forwards to a stand-in.
const demoJob, forwardingJob = "pinot-router", "forwarding"

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

func TestPrometheusHasDataForEveryPanelAndAlert(t *testing.T) {
	t.Parallel()
	// These limits are low enough for the demo's cluster to trip two more alerts.
	demo := serve(t, "Open", broker, "demo", "--segments", "2000", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir(),
		"--set", "pinot.router.zk.znodeSizeLimit=20000", "--set", "controller.task.queue.warningThreshold=10")
	keepAsking(t, "http://"+demo+"/v1/route", "SELECT COUNT(*) FROM events WHERE ts > ago('PT1H')")
	forwarding := startForwarding(t)
	keepAsking(t, forwarding.String()+"/query/sql", "SELECT * FROM t")
	keepGreeting(t, demo)
	p := startPrometheus(t, demo, forwarding.Host, startExporter(t))

	var board dashboard
	require.NoError(t, json.Unmarshal([]byte(read(t, "grafana/dashboard.json")), &board))
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			var labels []string
			for _, match := range regexp.MustCompile(`\{\{(\w+)\}\}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				labels = append(labels, match[1])
			}
			p.awaitData(t, "panel "+panel.Title, target.Expr, labels...)
		}
	}
	for _, variable := range board.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query)
			p.awaitData(t, "variable "+variable.Name, parts[1], parts[2])
		}
	}
	for _, r := range rules(t) {
		selectors := regexp.MustCompile(`\b(up|pinot_(?:router|broker)_\w+)\b(\{.*?\})?`).FindAllString(r.Expr, -1)
		if len(selectors) == 0 {
			t.Errorf("%s names no metric", r.Alert)
		}
		for _, selector := range selectors {
			// A finding has a series only while it holds, but the count of its kind always has one.
			selector = regexp.MustCompile(`^pinot_router_finding\{(kind="\w+").*`).ReplaceAllString(selector, "pinot_router_findings{$1}")
			p.awaitData(t, "alert "+r.Alert, selector)
		}
	}

	// The rules' joins and labels work on real series, and what is healthy in the demo and the broker raises nothing.
	want := []string{"PinotSegmentsUnavailable", "PinotServerDown", "PinotTaskQueueLarge", "PinotZnodeNearLimit"}
	// One slow scrape makes PinotRouterDown pending, so that alert counts only while it holds.
	others := `job!="` + forwardingJob + `"`
	ever := `last_over_time(ALERTS{alertname!="PinotRouterDown",` + others + `}[5m])`
	await(t, func() error {
		samples := p.query(t, `max by (alertname) (`+ever+` or ALERTS{`+others+`})`)
		var raised []string
		for _, sample := range samples {
			raised = append(raised, string(sample.Metric["alertname"]))
		}
		slices.Sort(raised)
		if !slices.Equal(raised, want) {
			return fmt.Errorf("the demo raises %q, want %q", raised, want)
		}
		return nil
	})
}

// startForwarding returns the URL of a daemon whose one broker hangs up on every third query.
func startForwarding(t *testing.T) *url.URL {
	var queries atomic.Int64
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if queries.Add(1)%3 == 0 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(standIn.Close)
	instance := synth.Instance{Name: fmt.Sprintf("Broker_127.0.0.1_%d", standIn.Listener.Addr().(*net.TCPAddr).Port)}
	d, _ := daemontest.OnTree(t, synth.Cluster{
		Instances: []synth.Instance{instance},
		Tables:    []synth.Table{{Config: synth.TableConfig{Name: "t_OFFLINE"}}},
	}, "pinot.router.proxy.enabled=true")
	address, err := url.Parse(d.URL)
	require.NoError(t, err)
	return address
}

// keepAsking posts a query a few times a second until the test ends. A failure shows as a panel without data.
func keepAsking(t *testing.T, address, sql string) {
	var asking sync.WaitGroup
	t.Cleanup(asking.Wait)
	asking.Go(func() {
		for tick := time.Tick(250 * time.Millisecond); t.Context().Err() == nil; <-tick {
			if response, err := http.Post(address, "application/json", strings.NewReader(fmt.Sprintf(`{"sql": %q}`, sql))); err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}
	})
}

// prometheus is the address of a running one.
type prometheus string

// startPrometheus runs the config that is shipped, with other targets and a faster pace.
func startPrometheus(t *testing.T, demo, forwarding, exporter string) prometheus {
	alerts, err := filepath.Abs("prometheus/alerts.yml")
	require.NoError(t, err)
	config := strings.NewReplacer("15s", "1s", "alerts.yml", alerts, "pinot-router:8099", demo, "pinot-broker:8008", exporter).
		Replace(read(t, "prometheus/prometheus.yml"))
	config += fmt.Sprintf("  - {job_name: %s, static_configs: [{targets: [%q]}]}\n", forwardingJob, forwarding)
	return prometheus(serve(t, "Listening on", program(t, "prometheus"),
		"--config.file", write(t, "prometheus.yml", config), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0"))
}

// query returns nothing while Prometheus is starting.
func (p prometheus) query(t *testing.T, expr string) model.Vector {
	t.Helper()
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {expr}})
	require.NoError(t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return nil
	}
	var answer struct {
		Error string
		Data  struct{ Result model.Vector }
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Error != "" {
		t.Fatalf("%s: %s", expr, answer.Error)
	}
	return answer.Data.Result
}

// awaitData waits until a query, filled in as Grafana would, returns a number with the given labels.
func (p prometheus) awaitData(t *testing.T, what, expr string, labels ...string) {
	t.Helper()
	job := demoJob
	if strings.Contains(expr, "pinot_router_proxy_") {
		job = forwardingJob
	}
	expr = strings.NewReplacer("$job", job, "$instance", ".*", "$table", ".*", "$broker", ".*", "$__rate_interval", "1m").Replace(expr)
	await(t, func() error {
		samples := p.query(t, expr)
		for _, sample := range samples {
			lacks := func(label string) bool { return sample.Metric[model.LabelName(label)] == "" }
			if sample.Value >= 0 && !slices.ContainsFunc(labels, lacks) { // NaN is no number
				return nil
			}
		}
		return fmt.Errorf("%s has no data with the labels %q: %s returns %v", what, labels, expr, samples)
	})
}
