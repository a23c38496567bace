package query

// Switch is a boolean option that may be left unset.
type Switch uint8

// The states of a Switch.
const (
	Unset Switch = iota
	On
	Off
)

// Options are the query options that bear on routing.
type Options struct {
	UseFixedReplica         Switch
	NumReplicaGroupsToQuery int // 0 if unset
	OrderedPreferredPools   []int
	Sampler                 string
	Database                string
	UseMultistageEngine     bool
	EnableNullHandling      bool
}
