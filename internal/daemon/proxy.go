package daemon

import (
	"github.com/prometheus/client_golang/prometheus"

	"pinot-router/internal/proxy"
)

// addProxy builds the proxy, or returns nil if it is turned off.
func (d *Daemon) addProxy(prometheus.Registerer) (*proxy.Proxy, error) { return nil, nil }
