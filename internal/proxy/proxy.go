// Package proxy forwards queries to Pinot's brokers.
package proxy

// Proxy forwards queries.
type Proxy struct{}
