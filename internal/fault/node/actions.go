package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/cluster/wait"
)

// toggle is a fault that can be switched on and off. It opens all that it needs when it is made, so
// that it still works after the agent's container, with its file system, has been removed.
type toggle interface {
	apply(ctx context.Context) error
	// undo succeeds if the fault is not in force.
	undo() error
	state() (Report, error)
	Close() error
}

func openToggle(r Request) (toggle, error) {
	if r.Spared != nil {
		return openIsolation(r)
	}
	if len(r.Peers) > 0 {
		return openPartition(r)
	}
	hierarchy, err := freezerHierarchy()
	if err != nil {
		return nil, err
	}
	dir, err := hierarchy.container(r.PodUID, r.ContainerID)
	if err != nil {
		return nil, err
	}
	return openFreezer(dir, hierarchy.V2)
}

func inspect(r Request) (Report, error) {
	l, err := openToggle(r)
	if errors.Is(err, errGone) {
		return Report{Detail: err.Error()}, nil
	} else if err != nil {
		return Report{}, err
	}
	defer l.Close()
	report, err := l.state()
	if g := findGuard(r); g != nil {
		report.Guard = g.Pid
	}
	return report, err
}

// lift asks the guard to end the fault, then undoes it once more in case the guard had died.
func lift(ctx context.Context, r Request) (Report, error) {
	if err := dismissGuard(ctx, r); err != nil {
		return Report{}, err
	}
	l, err := openToggle(r)
	if errors.Is(err, errGone) {
		return Report{Detail: err.Error()}, nil
	} else if err != nil {
		return Report{}, err
	}
	defer l.Close()
	if err := l.undo(); err != nil {
		return Report{}, err
	}
	return l.state()
}

func kill(r Request) (Report, error) {
	hierarchy, err := freezerHierarchy()
	if err != nil {
		return Report{}, err
	}
	dir, err := hierarchy.container(r.PodUID, r.ContainerID)
	if err != nil {
		return Report{}, err
	}
	// A handle stays with its process, so one that is taken before a second look at the cgroup
	// cannot point at a stranger that was given the same number.
	var handles []*os.Process
	for _, pid := range processes(dir) {
		if p, err := os.FindProcess(pid); err == nil {
			handles = append(handles, p)
		}
	}
	members := processes(dir)
	var killed []int
	for _, p := range handles {
		if slices.Contains(members, p.Pid) && p.Kill() == nil {
			killed = append(killed, p.Pid)
		}
	}
	if len(killed) == 0 {
		return Report{}, fmt.Errorf("container %.12s has no process to kill", r.ContainerID)
	}
	return Report{Detail: fmt.Sprintf("sent SIGKILL to processes %v of container %.12s", killed, r.ContainerID)}, nil
}

// settleLimit bounds each wait for the kernel or for a guard.
const settleLimit = 15 * time.Second

// settle polls until done reports true or fails.
func settle(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	return wait.Poll(ctx, what, 10*time.Millisecond, func(context.Context) error {
		if ok, err := done(); ok || err != nil {
			return wait.Final(err)
		}
		return errors.New("no change")
	})
}
