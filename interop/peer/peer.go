//go:build interop

// Package peer drives Pinot 1.5.1's own routing manager and request handler in a JVM.
//
// The peer watches nothing. After writing to ZooKeeper, [Pinot.Tell] it what a broker would have heard through watches
// and messages; it has caught up when the call returns. A Pinot is safe for concurrent use, one call at a time.
package peer

import (
	"time"

	"pinot-router/internal/sim/synth"
	"pinot-router/interop/jvm"
)

// Program is the JVM to start for [New], with room for znodes of the reference table's size.
func Program(flags ...string) jvm.Program {
	return jvm.Program{Module: "peer", Main: "peer.Routing", Flags: append([]string{
		"-Djute.maxbuffer=134217728", "-Dzk.serializer.znrecord.write.size.limit.bytes=134217728",
	}, flags...)}
}

// Pinot is a broker without servers, which follows one cluster at a time.
type Pinot struct {
	jvm    *jvm.Process
	plugin bool
}

// New talks to a JVM that runs [Program].
func New(process *jvm.Process) *Pinot { return &Pinot{jvm: process} }

// Plugin returns a second broker in the same JVM, with the plug-in's routing manager. The JVM needs the plug-in's jar,
// and Open needs its keys. It has no States.
func (p *Pinot) Plugin() *Pinot { return &Pinot{jvm: p.jvm, plugin: true} }

type request struct {
	Op        string            `json:"op"`
	Plugin    bool              `json:"plugin,omitempty"`
	Address   string            `json:"address,omitempty"`
	Cluster   string            `json:"cluster,omitempty"`
	Config    map[string]string `json:"config,omitempty"`
	Events    []Event           `json:"events,omitempty"`
	Table     string            `json:"table,omitempty"`
	Sampler   string            `json:"sampler,omitempty"`
	SQL       string            `json:"sql,omitempty"`
	RequestID int64             `json:"requestId,omitempty"`
	Debug     bool              `json:"debug,omitempty"`
	Nanos     time.Duration     `json:"nanos,omitempty"`
	Function  *function         `json:"function,omitempty"`
	Values    []string          `json:"values,omitempty"`
}

type function struct {
	Name   string            `json:"functionName"`
	Count  int               `json:"numPartitions"`
	Config map[string]string `json:"functionConfig"`
}

func call[T any](p *Pinot, r request) (T, error) {
	var result T
	r.Plugin = p.plugin
	err := p.jvm.Call(r, &result)
	return result, err
}

// Open drops the cluster that was open, and connects to another with these broker settings. It routes no table yet.
func (p *Pinot) Open(address, cluster string, config map[string]string) error {
	_, err := call[any](p, request{Op: "open", Address: address, Cluster: cluster, Config: config})
	return err
}

// Event is something that a broker hears of.
type Event struct {
	Kind    Kind   `json:"kind"`
	Table   string `json:"table,omitempty"`
	Segment string `json:"segment,omitempty"`
	Server  string `json:"server,omitempty"`
}

// Kind is a kind of [Event].
type Kind string

// The kinds of event.
const (
	Servers      Kind = "servers"      // an instance config changed; must come before the first Build
	Assignment   Kind = "assignment"   // an ideal state or external view changed
	Refresh      Kind = "refresh"      // the record of Segment in Table changed
	Build        Kind = "build"        // Table is new, or must be built again
	BuildLogical Kind = "buildLogical" // the logical Table needs its time boundaries
	Remove       Kind = "remove"       // Table is gone
	Exclude      Kind = "exclude"      // the failure detector gave up on Server
	Include      Kind = "include"      // it reached Server again
	Configs      Kind = "configs"      // a table config, schema or logical table changed
)

// Cost is what some runs of one piece of work took together, measured inside the process.
type Cost struct {
	Runs  int
	Nanos time.Duration
	Bytes int64 // allocated
}

// Tell has Pinot process the events, in order.
func (p *Pinot) Tell(events ...Event) (Cost, error) {
	return call[Cost](p, request{Op: "tell", Events: events})
}

// Answer is what Pinot made of a query.
type Answer struct {
	Tables  []Route // each physical table that was routed
	Codes   []int   // the error codes of a real query's response
	Failure string  // the exception that ended the query, if any
}

// Route is one physical table's route. Its JSON names are those of POST /v1/route.
type Route struct {
	Table               string
	Servers             []Server
	UnavailableSegments []string
	NumPrunedSegments   int
	Kept                []string // by the pruners, whether or not they were then sent anywhere
}

// Server is one server's share of a route.
type Server struct {
	Instance, Host             string
	Port, GRPCPort             int
	Segments, OptionalSegments []string
}

// Query runs a real single-stage query through Pinot's request handler, up to where it would ask the servers.
func (p *Pinot) Query(sql string, requestID int64) (Answer, error) {
	return call[Answer](p, request{Op: "ask", SQL: sql, RequestID: requestID})
}

// Debug routes a query as /debug/routingTable/sql does.
func (p *Pinot) Debug(sql string, requestID int64) (Answer, error) {
	return call[Answer](p, request{Op: "ask", SQL: sql, RequestID: requestID, Debug: true})
}

// State is what Pinot's instance selector knows of a segment.
type State struct {
	Candidates   map[string]bool // routable instances, and whether each is ready; only a new segment has unready ones
	Unavailable  bool
	IsNew        bool
	AlwaysPruned bool // by the empty pruner
}

// States returns every segment that the selector knows. The sampler may be empty.
func (p *Pinot) States(table, sampler string) (map[string]State, error) {
	return call[map[string]State](p, request{Op: "states", Table: table, Sampler: sampler})
}

// Boundary is a time boundary. The zero value is none.
type Boundary struct{ TimeColumn, TimeValue string }

// Boundary returns where a query of a hybrid or logical table is split.
func (p *Pinot) Boundary(name string) (Boundary, error) {
	return call[Boundary](p, request{Op: "boundary", Table: name})
}

// Facts are what the multi-stage planner asks of a table besides its route and its partitions.
type Facts struct {
	Exists, Disabled  bool
	Serving           []string
	Segments, Sampled []string // with no filter
	Boundary          Boundary // the physical table's own
}

// Facts asks the routing manager for each of them.
func (p *Pinot) Facts(table, sampler string) (Facts, error) {
	return call[Facts](p, request{Op: "facts", Table: table, Sampler: sampler})
}

// PartitionInfo is both of Pinot's views of a table's partitions.
type PartitionInfo struct {
	Partitions []Partition // by id
	Invalid    []string
}

// Partition is one partition of a table.
type Partition struct {
	Segments           []string
	ReplicatedSegments []string // without the new segments that some of Servers lack
	Servers            []string // fully replicated
}

// PartitionInfo returns nil unless the table has exactly one partition column.
func (p *Pinot) PartitionInfo(table string) (*PartitionInfo, error) {
	return call[*PartitionInfo](p, request{Op: "partitionInfo", Table: table})
}

// Partition returns the partition of each value, by Pinot's own function. No cluster need be open.
func (p *Pinot) Partition(by synth.Partitioning, values []string) ([]int, error) {
	return call[[]int](p, request{Op: "partition", Function: &function{by.Function, by.Count, by.Config}, Values: values})
}

// Time parses and routes a query over and over, for at least so long.
func (p *Pinot) Time(sql string, atLeast time.Duration) (Cost, error) {
	return call[Cost](p, request{Op: "time", SQL: sql, Nanos: atLeast})
}

// CPU returns the processor time that the JVM has used so far.
func (p *Pinot) CPU() (time.Duration, error) { return call[time.Duration](p, request{Op: "cpu"}) }

// LiveHeap collects garbage and returns the bytes that stay.
func (p *Pinot) LiveHeap() (int64, error) { return call[int64](p, request{Op: "liveHeap"}) }
