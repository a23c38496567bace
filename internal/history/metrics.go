package history

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	up, bytes                          prometheus.Gauge
	entries, failures, busy, evictions prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	const prefix = "pinot_router_history_"
	factory := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help})
	}
	return &metrics{
		up:        gauge("up", "1 while the journal is open and its last write succeeded."),
		bytes:     gauge("size_bytes", "The size of the journal's directory, as of the last minute."),
		entries:   counter("entries_total", "Events and outages written to the journal."),
		failures:  counter("failures_total", "Failed attempts to open, write or trim the journal."),
		busy:      counter("busy_seconds_total", "Time that the journal has spent working, waiting for the disk included."),
		evictions: counter("size_evictions_total", "Times that the oldest events were dropped to keep within the size limit."),
	}
}
