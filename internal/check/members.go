package check

import (
	"io/fs"
	"slices"
	"time"
)

// MembersFile is the recording of what happened to the members' pods.
const MembersFile = "members.json"

// Members is what was asked of a scenario's databases, what Assay did to their members, and what
// became of the members' pods. A database is named as NAMESPACE/NAME.
type Members struct {
	Requests  []Request  `json:"requests"`
	Strikes   []Strike   `json:"strikes"`
	Sightings []Sighting `json:"sightings"`
	// MaxWriteOutage is the limit in force.
	MaxWriteOutage time.Duration `json:"maxWriteOutage"`
	StandIns       bool          `json:"standIns,omitempty"`
	// NoVotes says that the members elect nobody, so that a database needs one that serves, and no majority.
	NoVotes bool `json:"noVotes,omitempty"`
	// PreviousUntil is when the candidate took over, in a scenario that began with the previous release.
	PreviousUntil time.Time `json:"previousUntil,omitzero"`
	// Gap says why sightings may be missing, and Sick why the cluster or the host may have been slow.
	Gap  string `json:"gap,omitempty"`
	Sick string `json:"sick,omitempty"`
}

// Request is an operation that the scenario asked for. End is zero unless it was seen to end.
type Request struct {
	Database  string `json:"database"`
	Operation string `json:"operation"`
	// Members is the size that it asks for, or 0 if it says nothing of the size.
	Members int `json:"members,omitempty"`
	// Stops says that it may stop all members.
	Stops bool      `json:"stops,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
}

// Strike is a fault that Assay aimed at a pod, from just before it began.
type Strike struct {
	Kind   string    `json:"kind"`
	PodUID string    `json:"podUID"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero"`
}

// Sighting is a changed state of a member's pod. Its container is the one that runs the database.
type Sighting struct {
	At          time.Time `json:"at"`
	Database    string    `json:"database"`
	Pod         string    `json:"pod"`
	PodUID      string    `json:"podUID"`
	ContainerID string    `json:"containerID,omitempty"`
	Running     bool      `json:"running,omitempty"`
	Ready       bool      `json:"ready,omitempty"`
	Terminating bool      `json:"terminating,omitempty"`
	Gone        bool      `json:"gone,omitempty"`
	// Grace is the time that a terminating pod was given.
	Grace time.Duration `json:"grace,omitempty"`
	// ExitCode is that of a container which has ended and has not been replaced.
	ExitCode *int32 `json:"exitCode,omitempty"`
	// Outside is the cluster's own reason for ending the pod or the container, such as OOMKilled.
	Outside string `json:"outside,omitempty"`
	// Departure is set on the sighting with which a ready member stopped running.
	Departure *Departure `json:"departure,omitempty"`
}

// Departure is what Assay found out at once when a ready member stopped running.
type Departure struct {
	// Deleted says that its database or its namespace was being deleted.
	Deleted bool `json:"deleted,omitempty"`
	// Serving says, by pod UID, whether each other member that answered was a primary or a secondary.
	Serving map[string]bool `json:"serving,omitempty"`
	// Voters is the fewest electable members that any of them listed, so that one which lags brings no blame.
	Voters int `json:"voters,omitempty"`
	// Unanswered says that members with votes were asked, and that none listed the voters.
	Unanswered bool `json:"unanswered,omitempty"`
}

// LoadMembers reads the recording in a scenario's folder.
func LoadMembers(folder fs.FS) (Members, error) { return loadRecord[Members](folder, MembersFile) }

// Up says that the pod runs its member, is ready, and has not been asked to stop.
func (s Sighting) Up() bool { return s.Running && s.Ready && !s.Terminating && !s.Gone }

// reportLag is how long after a fault's end the kubelet may still report what the fault did.
const reportLag = 2 * time.Second

// struck says whether a fault of one of the kinds held on a pod at some time from one moment to another.
func (m Members) struck(podUID string, from, to time.Time, kinds func(string) bool) bool {
	return slices.ContainsFunc(m.Strikes, func(s Strike) bool {
		return s.PodUID == podUID && kinds(s.Kind) && !s.Start.After(to) && (s.End.IsZero() || s.End.Add(reportLag).After(from))
	})
}
