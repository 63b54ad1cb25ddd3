// Package node is the part of a fault that runs on the node, in a privileged pod that shares the
// node's PID namespace. The harness runs it once for each action, through exec, and reads a Report
// from its standard output.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"time"
)

// The actions.
const (
	// Hold starts a guard, which applies the fault and lifts it at its deadline.
	Hold = "hold"
	// Inspect changes nothing.
	Inspect = "inspect"
	// Lift ends the fault and its guard. It succeeds if they are already gone.
	Lift = "lift"
	// Recover is Lift for a harness that did not start the fault.
	Recover = "recover"
	// Kill sends SIGKILL to every process of the container.
	Kill = "kill"
	// Reach tries to connect from the pod's network, and changes nothing.
	Reach = "reach"

	guardAction = "guard"
)

// MaxDeadline is the longest that a fault may be asked to last.
const MaxDeadline = time.Hour

// Request names a container, and the fault to hold on it.
type Request struct {
	// ID tells this fault's guard and firewall table from any other's.
	ID          string `json:"id"`
	PodUID      string `json:"podUID"`
	ContainerID string `json:"containerID"`
	// Peers has the addresses of each pod that a partition cuts off. With neither them nor Spared, the fault is a pause.
	Peers [][]netip.Addr `json:"peers,omitempty"`
	// Streams is for a partition of members that do not all talk to each other.
	Streams *Streams `json:"streams,omitempty"`
	// Spared makes the fault an isolation.
	Spared   *Spared       `json:"spared,omitempty"`
	Deadline time.Duration `json:"deadline,omitempty"`
	// Reach is what the action of that name connects to.
	Reach []netip.AddrPort `json:"reach,omitempty"`
}

// Report is what the node saw after an action.
type Report struct {
	// Holds says that the kernel has the fault in force.
	Holds bool `json:"holds"`
	// Effective says that the fault has had its effect: every task is frozen, or packets to or from
	// every peer (with Streams, any) were dropped, or in an isolation packets in both directions.
	Effective bool `json:"biting"`
	// Guard is the process that will lift the fault, or 0.
	Guard  int    `json:"guard,omitempty"`
	Detail string `json:"detail"`
	// Answered and Silent divide Request.Reach, in its order. A refusal is an answer.
	Answered []netip.AddrPort `json:"answered,omitempty"`
	Silent   []netip.AddrPort `json:"silent,omitempty"`
}

// Args returns the arguments of assay-agent that perform an action.
func (r Request) Args(action string) []string {
	text, _ := json.Marshal(r) // No field can fail to encode.
	return []string{"node", action, string(text)}
}

var (
	idPattern        = regexp.MustCompile(`^[a-z0-9]{1,32}$`)
	podUIDPattern    = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	containerPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// parseRequest accepts only whole ids, since part of one could match another container's cgroup.
func parseRequest(action, text string) (Request, error) {
	var r Request
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, fmt.Errorf("read the request: %w", err)
	}
	switch {
	case !idPattern.MatchString(r.ID):
		return r, fmt.Errorf("%q is not a fault id", r.ID)
	case !podUIDPattern.MatchString(r.PodUID):
		return r, fmt.Errorf("%q is not a pod UID", r.PodUID)
	case !containerPattern.MatchString(r.ContainerID):
		return r, fmt.Errorf("%q is not a container id", r.ContainerID)
	case (action == Hold || action == guardAction) && (r.Deadline <= 0 || r.Deadline > MaxDeadline):
		return r, fmt.Errorf("a fault needs a deadline of at most %s, not %s", MaxDeadline, r.Deadline)
	}
	return r, nil
}

// Main performs one action.
func Main(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: assay-agent node hold|inspect|lift|kill|reach REQUEST")
	}
	request, err := parseRequest(args[0], args[1])
	if err != nil {
		return err
	}
	var report Report
	switch args[0] {
	case guardAction:
		return guard(ctx, request)
	case Hold:
		report, err = hold(request)
	case Inspect:
		report, err = inspect(request)
	case Lift:
		report, err = lift(ctx, request)
	case Recover:
		report, err = recoverFault(ctx, request)
	case Kill:
		report, err = kill(request)
	case Reach:
		report, err = reach(request)
	default:
		err = fmt.Errorf("unknown action %q", args[0])
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
