// Package preflight refuses a run that the host or the cluster could not carry to a verdict.
package preflight

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/assay/assay/evidence"
)

// DefaultMinScratch is the free space that a run needs, unless the user says otherwise.
const DefaultMinScratch = 16 << 30

const (
	// minMemory is for DefaultNodes, and each further node needs nodeMemory.
	minMemory  = 4 << 30
	nodeMemory = 256 << 20
	// minLogSpace is for the containers' logs, which wait there until they have been searched.
	minLogSpace = 512 << 20
)

// Host is what preflight needs to know about a machine. A reading that failed has its error.
type Host struct {
	Platform   string
	Scratch    string
	Free       int64
	FreeErr    error
	Memory     int64
	MemoryErr  error
	Privileges error
}

// ReadHost reads this machine.
func ReadHost(scratch string) Host {
	h := Host{Platform: runtime.GOOS + "/" + runtime.GOARCH, Scratch: scratch}
	h.Free, h.FreeErr = FreeSpace(scratch)
	h.Memory, h.MemoryErr = FreeMemory()
	h.Privileges = privileges(os.DirFS("/"), os.Geteuid())
	return h
}

// Judge returns every reading of a host that is to run a lab, with that many nodes still to be started.
func (h Host) Judge(minScratch int64, nodes int) []evidence.Reading {
	return []evidence.Reading{
		h.judgePlatform(),
		atLeast("scratch", minScratch, h.Free, h.FreeErr, "free in "+h.Scratch),
		h.JudgeMemory(nodes),
		Reading("privileges", "root with the capabilities to create namespaces, mounts and networks", "present", h.Privileges),
	}
}

// JudgeClient returns the readings of a host that only drives a cluster. Its platform still counts, since
// the agent's image is made of its programs.
func (h Host) JudgeClient() []evidence.Reading {
	return []evidence.Reading{h.judgePlatform(), atLeast("log-space", minLogSpace, h.Free, h.FreeErr, "free in "+h.Scratch)}
}

// JudgeMemory is for a host on which that many nodes are to be started.
func (h Host) JudgeMemory(nodes int) evidence.Reading {
	return atLeast("memory", minMemory+int64(max(nodes-DefaultNodes, 0))*nodeMemory, h.Memory, h.MemoryErr, "available")
}

func (h Host) judgePlatform() evidence.Reading {
	return evidence.Reading{Name: "platform", Required: "linux/amd64", Observed: h.Platform, OK: h.Platform == "linux/amd64"}
}

func atLeast(name string, least, found int64, err error, what string) evidence.Reading {
	exact := func(n int64) string { return fmt.Sprintf("%s (%d bytes)", Size(n), n) }
	r := Reading(name, "at least "+exact(least), exact(found)+" "+what, err)
	r.OK = r.OK && found >= least
	return r
}

// Reading is OK unless there is an error, which then replaces what was observed.
func Reading(name, required, observed string, err error) evidence.Reading {
	if err != nil {
		observed = err.Error()
	}
	return evidence.Reading{Name: name, Required: required, Observed: observed, OK: err == nil}
}

var remedies = map[string]string{
	"scratch":    "free some space, give another folder with --scratch, or lower --min-scratch",
	"privileges": "run Assay with sudo, or in a privileged container",
	"log-space":  "free some space, or give another folder with --scratch",
	"engine":     "start a container engine, or use the lab, which needs none",
	"kept-try":   "remove that instance with 'assay subject try --remove', or use another lab",
	"lab-nodes":  "stop that lab, and start a larger one with 'assay lab up --nodes'",
	"node-space": "free some space or lower --min-scratch; 0 skips this check",
	"crds":       "Assay never changes an existing CRD, so upgrade it yourself or use another cluster",
	"operators":  "stop that operator or restrict it to its own namespaces, or use another cluster",
	"decoy":      "stop any other operator of this kind or restrict it to its own namespaces, or use another cluster",
	"images":     "give --registry with a repository from which the nodes can pull without a pull secret",
}

// Refusal returns an error with every reading that is not OK, or nil.
func Refusal(readings []evidence.Reading) error {
	var causes []string
	for _, r := range readings {
		if r.OK {
			continue
		}
		cause := fmt.Sprintf("%s: needs %s; found: %s", r.Name, r.Required, r.Observed)
		if remedy := remedies[r.Name]; remedy != "" {
			cause += "; " + remedy
		}
		causes = append(causes, cause)
	}
	if len(causes) == 0 {
		return nil
	}
	return errors.New("preflight refused to start the run:\n  " + strings.Join(causes, "\n  "))
}
