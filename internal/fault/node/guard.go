package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// answer is what a guard tells the process that started it, on descriptor 3. Standard output would
// not do: a write to it after the reader has gone would end the guard with the fault in force.
type answer struct {
	Report Report
	Error  string
}

// hold starts a guard and returns once the fault is in force.
func hold(r Request) (Report, error) {
	answers, guardEnd, err := os.Pipe()
	if err != nil {
		return Report{}, err
	}
	defer answers.Close()
	cmd := exec.Command("/proc/self/exe", r.Args(guardAction)...)
	cmd.Args[0] = "assay-agent"
	cmd.ExtraFiles = []*os.File{guardEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	_ = guardEnd.Close()
	if err != nil {
		return Report{}, fmt.Errorf("start the guard: %w", err)
	}
	var a answer
	if err := json.NewDecoder(answers).Decode(&a); err != nil {
		return Report{}, fmt.Errorf("the guard gave no answer: %w", err)
	}
	if a.Error != "" {
		return Report{}, errors.New(a.Error)
	}
	return a.Report, nil
}

// guard holds a fault until its deadline or SIGTERM. It leaves the pod's cgroups and arms the
// deadline first, and applies the fault itself, so there is no moment at which the fault holds and
// the end of the harness or of the agent's pod could leave it so.
func guard(ctx context.Context, r Request) error {
	parent := os.NewFile(3, "answer")
	refuse := func(err error) error {
		return errors.Join(err, json.NewEncoder(parent).Encode(answer{Error: err.Error()}))
	}
	l, err := openToggle(r)
	if err != nil {
		return refuse(err)
	}
	defer l.Close()
	if before, err := l.state(); err != nil {
		return refuse(err)
	} else if before.Holds {
		return refuse(fmt.Errorf("the fault already holds, and is not this guard's to lift: %s", before.Detail))
	}
	if err := leavePod(); err != nil {
		return refuse(err)
	}
	ctx, cancel := context.WithTimeout(ctx, r.Deadline)
	defer cancel()

	if err := l.apply(ctx); err != nil {
		return refuse(errors.Join(err, undoPersistently(l)))
	}
	report, err := l.state()
	if err != nil {
		return refuse(errors.Join(err, undoPersistently(l)))
	}
	report.Guard = os.Getpid()
	_ = json.NewEncoder(parent).Encode(answer{Report: report}) // The deadline stands even if nobody listens.
	<-ctx.Done()
	return undoPersistently(l)
}

// undoPersistently keeps trying, because nothing may be left to try after the guard.
func undoPersistently(l toggle) error {
	var last error
	err := settle(context.Background(), "the fault to lift", func() (bool, error) {
		last = l.undo()
		return last == nil, nil
	})
	return errors.Join(err, last)
}

// findGuard returns the guard of a fault, or nil.
func findGuard(r Request) *os.Process {
	entries, _ := os.ReadDir("/proc") // What could be read is searched.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !isGuard(pid, r) {
			continue
		}
		if p, err := os.FindProcess(pid); err == nil && isGuard(pid, r) {
			return p
		}
	}
	return nil
}

func isGuard(pid int, r Request) bool {
	cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return err == nil && string(cmdline) == "assay-agent\x00"+strings.Join(r.Args(guardAction), "\x00")+"\x00"
}

func dismissGuard(ctx context.Context, r Request) error {
	g := findGuard(r)
	if g == nil {
		return nil
	}
	if err := g.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal the guard: %w", err)
	}
	return settle(ctx, "the guard to end", func() (bool, error) { return !isGuard(g.Pid, r), nil })
}

// recoverFault lifts a fault of which only the id and the target are known. Its guard has the rest of
// the request. The report says whether anything held before.
func recoverFault(ctx context.Context, r Request) (Report, error) {
	entries, _ := os.ReadDir("/proc") // What could be read is searched.
	for _, entry := range entries {
		cmdline, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		text, isGuard := strings.CutPrefix(string(cmdline), "assay-agent\x00node\x00"+guardAction+"\x00")
		if !isGuard {
			continue
		}
		if guarded, err := parseRequest(guardAction, strings.TrimSuffix(text, "\x00")); err == nil && guarded.ID == r.ID && guarded.PodUID == r.PodUID {
			r = guarded
		}
	}
	before, err := inspect(r)
	if err != nil {
		return Report{}, err
	}
	after, err := lift(ctx, r)
	if err == nil && after.Holds {
		err = fmt.Errorf("it still holds: %s", after.Detail)
	}
	return Report{Holds: before.Holds, Detail: after.Detail}, err
}
