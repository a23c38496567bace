// Package cluster tests the daemon in front of a whole Pinot 0.11.0 cluster, with Pinot's Java client, pinotdb and
// Trino. The tests need the build tag interop, a JDK, Maven, and Python 3 with venv.
package cluster
