package taskqueue

import "fmt"

// maxExamples bounds the lists of names in a report.
const maxExamples = 20

// Report is the outcome of a pass. It holds names, states, times and counts,
// and nothing from inside a job's config. It is not changed once published.
type Report struct {
	// CheckedAtMs is when the queues were last read in full; 0 means never.
	CheckedAtMs int64 `json:"checkedAtMs"`
	// Stale says that the latest pass failed, for the reason in Error.
	Stale bool   `json:"stale"`
	Error string `json:"error,omitempty"`

	Allow           Allow            `json:"allow"`
	Settings        Settings         `json:"settings"`
	SettingProblems []SettingProblem `json:"settingProblems"`
	Writer          WriterStatus     `json:"writer"`
	Queues          []QueueReport    `json:"queues"`
}

// Role is a process's part in writing.
type Role string

// The roles.
const (
	RoleWatching Role = "watching" // it does not write
	RoleWriting  Role = "writing"  // it makes the allowed changes
	RoleStandby  Role = "standby"  // another daemon does
	RoleBlocked  Role = "blocked"  // it is allowed to write and cannot
)

// WriterStatus says who writes.
type WriterStatus struct {
	Role Role `json:"role"`
	// Detail names the elected daemon, or what is in the way.
	Detail string `json:"detail,omitempty"`
}

// QueueReport describes the queue of one task type.
type QueueReport struct {
	TaskType string `json:"taskType"`
	// Jobs counts the queue's jobs in any state.
	Jobs   int           `json:"jobs"`
	States map[State]int `json:"states"`
	// Capacity is the queue's own, as Helix stores it: 2147483647 is no ceiling.
	Capacity    int64  `json:"capacity"`
	TargetState string `json:"targetState,omitempty"`
	// ConfigBytes is the stored size of the znode that lists the jobs.
	ConfigBytes   int   `json:"configBytes"`
	OldestStartMs int64 `json:"oldestStartMs,omitempty"`
	// Orphans counts job configs that the queue does not list.
	Orphans        int      `json:"orphans"`
	OrphanExamples []string `json:"orphanExamples,omitempty"`

	OverThreshold bool     `json:"overWarningThreshold"`
	Warnings      []string `json:"warnings"`
	// Problem says why the queue is left alone, or why a change failed.
	Problem string `json:"problem,omitempty"`

	// Deletions is this pass's plan, for the allowed actions only.
	Deletions      []Deletion      `json:"deletions"`
	HeldBack       []HeldJob       `json:"heldBack,omitempty"`
	CapacityChange *CapacityChange `json:"capacityChange,omitempty"`
	// DeletedTotal counts what this process has deleted since it started.
	DeletedTotal int `json:"deletedTotal"`
}

// Reason is why a job is deleted.
type Reason string

// The reasons.
const (
	ReasonOverMaxSize Reason = "maxSize"
	ReasonExpired     Reason = "expired"
	ReasonOrphan      Reason = "orphan"
)

// Deletion is one planned removal of a job.
type Deletion struct {
	Job         string `json:"job"`
	State       State  `json:"state,omitempty"`
	Reason      Reason `json:"reason"`
	StartTimeMs int64  `json:"startTimeMs,omitempty"`
	EndTimeMs   int64  `json:"endTimeMs,omitempty"`
	Done        bool   `json:"done"`

	facts *facts
}

// HeldJob is a terminal job that is not safe to delete.
type HeldJob struct {
	Job    string `json:"job"`
	Reason string `json:"reason"`
}

// CapacityChange is a planned or refused change of a queue's capacity.
type CapacityChange struct {
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	Refused string `json:"refused,omitempty"`
	Done    bool   `json:"done"`
}

// describe fills in the figures of q, which is nil for a queue that does not
// exist or has never been readable.
func (r *QueueReport) describe(q *queue, s Settings) {
	r.States, r.Warnings, r.Capacity, r.OldestStartMs = map[State]int{}, []string{}, Unlimited, 0
	if q == nil {
		return
	}
	r.Jobs, r.Capacity = len(q.jobs), q.capacity
	r.TargetState, r.ConfigBytes = q.config.Simple["TargetState"], int(q.configStat.DataLength)
	for _, j := range q.jobs {
		r.States[j.state]++
		if j.start != unknownStart && (r.OldestStartMs == 0 || j.start < r.OldestStartMs) {
			r.OldestStartMs = j.start
		}
	}
	size := int64(r.Jobs)
	if r.OverThreshold = s.WarningThreshold > 0 && size > s.WarningThreshold; r.OverThreshold {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d jobs, above the warning threshold of %d", size, s.WarningThreshold))
	}
	if size+1 >= q.capacity {
		r.Warnings = append(r.Warnings, fmt.Sprintf("full: Helix refuses new jobs at a capacity of %d", q.capacity))
	}
	if c := r.CapacityChange; c != nil && c.Refused != "" {
		r.Warnings = append(r.Warnings, fmt.Sprintf("capacity %d is refused, as %s", c.To, c.Refused))
	}
}
