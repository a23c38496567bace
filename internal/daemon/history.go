package daemon

import (
	"github.com/prometheus/client_golang/prometheus"

	"pinot-router/internal/history"
)

// addHistory opens the journal and adds its service, or returns nil if there is no data directory.
func (d *Daemon) addHistory(prometheus.Registerer) (*history.Journal, error) { return nil, nil }
