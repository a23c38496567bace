package config

import "slices"

// ReadFromCluster reports whether a field of Pinot's cluster config can change what the daemon does. None that can is a secret.
func ReadFromCluster(field string) bool {
	return id(field) == id(aliasTerminalTime) || slices.ContainsFunc(keys(new(Config)), func(k key) bool {
		return id(k.name) == id(field) && k.traits&(fromCluster|taskQueue) != 0
	})
}
