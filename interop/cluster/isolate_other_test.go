//go:build interop && !linux

package cluster

import "testing"

func isolate(t *testing.T) bool {
	t.Log("there is no network namespace, so Pinot's ports are open to other hosts while this runs")
	return false
}
