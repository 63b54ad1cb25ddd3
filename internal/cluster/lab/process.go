package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/assay/assay/internal/cluster/wait"
)

// maxLogBytes bounds a component's log. One full predecessor is kept beside it.
const maxLogBytes = 16 << 20

const tailLines = 8

// componentCommand prepares a program of the lab to write to its own log.
func componentCommand(logName, program string, args ...string) *exec.Cmd {
	if program == "kube-proxy" {
		program = filepath.Join(proxyDir, "bin", program)
	} else if strings.HasPrefix(program, "kube") {
		program = filepath.Join(kubeDir, "bin", program)
	}
	cmd := exec.Command(program, args...)
	// Collecting garbage less often trades some memory for CPU, which is what a lab is short of.
	cmd.Env = []string{"PATH=" + searchPath, "GOGC=200"}
	// With a dozen programs on two cores, a second thread in each mostly adds wake-ups.
	if runtime.NumCPU() <= 2 {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	log := newLog(logsDir, logName)
	cmd.Stdout, cmd.Stderr = log, log
	return cmd
}

// boundedLog drops what it cannot write: a full disk must not block or kill the component.
type boundedLog struct {
	path  string
	limit int

	mu   sync.Mutex
	file *os.File
	size int
}

func newLog(dir, name string) *boundedLog {
	return &boundedLog{path: filepath.Join(dir, name+".log"), limit: maxLogBytes}
}

func (l *boundedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil && l.size+len(p) > l.limit {
		_, _ = l.file.Close(), os.Rename(l.path, l.path+".1")
		l.file, l.size = nil, 0
	}
	if l.file == nil {
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	}
	if l.file != nil {
		n, _ := l.file.Write(p)
		l.size += n
	}
	return len(p), nil
}

// crash matches the line with which a Go program says why it dies. Its stack traces follow.
var crash = regexp.MustCompile(`^(panic|fatal error): `)

// logTail returns the last lines of a log, or the first of a crash, ready to be appended to a message.
func logTail(path string) string {
	content, _ := os.ReadFile(path)
	text := strings.TrimSpace(string(content))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	if i := slices.IndexFunc(lines, crash.MatchString); i >= 0 {
		lines = lines[:min(i+tailLines, len(lines))]
	}
	var tail strings.Builder
	for _, line := range lines[max(0, len(lines)-tailLines):] {
		_, _ = fmt.Fprintf(&tail, "\n  %.400s", line)
	}
	return "; the end of " + filepath.Base(path) + ":" + tail.String()
}

const pollInterval = 100 * time.Millisecond

func awaitListener(ctx context.Context, what, network, address string) error {
	return wait.Poll(ctx, what, pollInterval, func(context.Context) error {
		conn, err := net.DialTimeout(network, address, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// The names under which this program is one of a lab's processes.
const (
	supervisorRole = "assay-lab-supervisor"
	initRole       = "assay-lab-init"
	nodeRole       = "assay-lab-node"
)

const specVariable = "ASSAY_LAB_SPEC"

// init takes over a process that was started in a role. Doing so here and not in main lets any
// program that imports this package start a lab, test binaries included.
func init() {
	var run func(spec) error
	switch filepath.Base(os.Args[0]) {
	case supervisorRole:
		run = supervise
	case initRole:
		run = runInit
	case nodeRole:
		run = runNode
	default:
		return
	}
	runtime.LockOSThread() // A node's cgroup namespace is entered by this thread alone.
	var s spec
	if err := json.Unmarshal([]byte(os.Getenv(specVariable)), &s); err != nil {
		exit(fmt.Errorf("%s: %w", specVariable, err))
	}
	exit(run(s))
}

func exit(err error) {
	if err != nil {
		_, _ = fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// roleCommand runs this program again. Nothing of the caller's environment, such as a proxy or a
// credential, goes into the lab.
func roleCommand(s spec, role string, args ...string) (*exec.Cmd, error) {
	encoded, err := json.Marshal(s)
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{role}, args...), Dir: "/",
		Env:         []string{specVariable + "=" + string(encoded), "PATH=" + searchPath},
		SysProcAttr: &syscall.SysProcAttr{},
	}, err
}

// inherited returns the parent's nth extra file, which this process's own children will not get.
func inherited(n int) *os.File {
	fd := 3 + n
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}
