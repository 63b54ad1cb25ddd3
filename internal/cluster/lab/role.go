package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/assay/assay/internal/cluster/lab/netpol"
)

// The names under which this program is one of a lab's processes.
const (
	supervisorRole = "assay-lab-supervisor"
	initRole       = "assay-lab-init"
	nodeRole       = "assay-lab-node"
	policyRole     = "assay-lab-policy"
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
	case policyRole:
		exit(netpol.RunPlugin(socketClient(policySocket)))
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
