package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
)

// ContainersFile is the name of the list of containers inside a scenario's folder.
const ContainersFile = "containers.json"

// Containers is the record of all that ran in a scenario's namespaces.
type Containers struct {
	Ran []Container `json:"ran"`
	// Unseen says why containers may have run that are not listed.
	Unseen []string `json:"unseen,omitempty"`
	// Secrets is the number of secret values that the logs were searched for, and SecretsGap why
	// some may be missing.
	Secrets    int    `json:"secrets"`
	SecretsGap string `json:"secretsGap,omitempty"`
	// NoAccounts says that the profile names no account, so that there may rightly be no secret.
	NoAccounts bool `json:"noAccounts,omitempty"`
	// CannotStart says why the operator could not start through its own fault, and Refused why the
	// cluster did not let it.
	CannotStart []string `json:"cannotStart,omitempty"`
	Refused     []string `json:"refused,omitempty"`
}

// Add joins another record to this one. Its logs are in a folder inside this one's.
func (r *Containers) Add(other Containers, folder string) {
	for _, c := range other.Ran {
		if c.Log != "" {
			c.Log = path.Join(folder, c.Log)
		}
		r.Ran = append(r.Ran, c)
	}
	r.Unseen, r.Secrets, r.SecretsGap = append(r.Unseen, other.Unseen...), r.Secrets+other.Secrets, cmp.Or(r.SecretsGap, other.SecretsGap)
	r.NoAccounts = other.NoAccounts
	r.CannotStart, r.Refused = append(r.CannotStart, other.CannotStart...), append(r.Refused, other.Refused...)
}

// Container is one run of one container. A restart makes another.
type Container struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	PodUID    string `json:"podUID"`
	Name      string `json:"name"`
	ID        string `json:"id"`
	// Role is the role of the image that it must run, or empty when any of the candidate's will do.
	Role string `json:"role,omitempty"`
	// ImageID is what the kubelet reported in the pod's status.
	ImageID string `json:"imageID"`
	// Asked is the image in its pod's spec, and Node where it ran.
	Asked string `json:"asked,omitempty"`
	Node  string `json:"node,omitempty"`
	// Names are all that the node has for the reported image. They are read only when ImageID leaves a doubt.
	Names []string `json:"names,omitempty"`
	// Seen is when its status first showed it.
	Seen time.Time `json:"seen,omitzero"`
	// Ended says how it ended, if it did, and Expected that the harness caused that.
	Ended    string `json:"ended,omitempty"`
	Expected bool   `json:"expected,omitempty"`
	// Stopped is when the harness began to stop its pod.
	Stopped time.Time `json:"stopped,omitzero"`
	// Operator marks the operator's own container.
	Operator bool `json:"operator,omitempty"`
	// StandIn marks one that ran a sleeper in place of what the operator asked for.
	StandIn bool `json:"standIn,omitempty"`

	// Log is its log inside the scenario's folder, unless it logged nothing. Gap is why that may be incomplete.
	Log string `json:"log,omitempty"`
	Gap string `json:"gap,omitempty"`
	// Leaks name the secrets in its log, and Panic is the first line of a panic there.
	Leaks []string `json:"leaks,omitempty"`
	Panic string   `json:"panic,omitempty"`
	// PanicAtStop is one that came only after Stopped. It cost nothing, since the program was ending anyway.
	PanicAtStop string `json:"panicAtStop,omitempty"`
	// LostLease says that its log tells of a leader's lease that timed out.
	LostLease bool `json:"lostLease,omitempty"`
	// Error is the last error of an operator that ended unasked, and Lacked what the cluster denied it.
	Error  string `json:"error,omitempty"`
	Lacked string `json:"lacked,omitempty"`
}

func (c Container) String() string { return c.Pod + "/" + c.Name }

func (c Container) lastWords() string {
	if c.Error == "" {
		return ""
	}
	return ", saying: " + c.Error
}

// RunsOperatorImage also holds for the operator's helpers, such as a webhook's pod or a backup's.
func (c Container) RunsOperatorImage() bool { return c.Operator || c.Role == evidence.RoleOperator }

// isPrevious says whether a role is one of the previous release's.
func isPrevious(role string) bool { return strings.HasPrefix(role, evidence.PreviousPrefix) }

// findings sorts what a checker saw into a verdict: any violation fails, and any doubt forbids a pass.
type findings struct{ violations, doubts []string }

func (f findings) check(d evidence.Definition, passed string) evidence.Check {
	c := d.Result(evidence.Pass, passed)
	switch {
	case len(f.violations) > 0:
		c.Verdict, c.Observed = evidence.Fail, firstLines(f.violations)
	case len(f.doubts) > 0:
		c.Verdict, c.Observed = evidence.Inconclusive, firstLines(f.doubts)
	}
	return c
}

func firstLines(lines []string) string { return strings.Join(Abridged(slices.Compact(lines), 8), "\n") }

// Abridged returns the first lines, and a last one that counts the rest.
func Abridged(lines []string, most int) []string {
	if len(lines) > most {
		return append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return lines
}

// mayRun says whether a reference has the digest of an image that is pinned for the container.
func (c Container) mayRun(reference string, pins []evidence.Image) bool {
	// Runtimes put a repository or a scheme before the digest.
	_, hex, _ := strings.Cut(reference, "sha256:")
	return slices.ContainsFunc(pins, func(p evidence.Image) bool {
		return (c.Role == "" && !isPrevious(p.Role) || c.Role == p.Role) && slices.Contains([]string{p.Index, p.Manifest, p.Config}, "sha256:"+hex)
	})
}

// NeedsNames says that the container asked for a pinned image and got another digest, which may be a second name of it.
func (c Container) NeedsNames(pins []evidence.Image) bool {
	return strings.Contains(c.ImageID, "sha256:") && !c.mayRun(c.ImageID, pins) && c.mayRun(c.Asked, pins)
}

// RunningDigest judges whether each container ran its pinned image.
func RunningDigest(r Containers, pins []evidence.Image) evidence.Check {
	f := findings{doubts: slices.Clone(r.Unseen)}
	for _, c := range r.Ran {
		isPinned := func(reference string) bool { return c.mayRun(reference, pins) }
		pinned := isPinned(c.ImageID) || slices.ContainsFunc(c.Names, isPinned)
		switch {
		case !strings.Contains(c.ImageID, "sha256:"):
			f.doubts = append(f.doubts, fmt.Sprintf("the status of %s gave no digest, but %q", c, c.ImageID))
		case !pinned && isPinned(c.Asked):
			f.doubts = append(f.doubts, fmt.Sprintf("%s asked for a pinned digest, and its node reported %s without listing the two as one image", c, c.ImageID))
		case !pinned && c.Role != "":
			f.violations = append(f.violations, fmt.Sprintf("%s ran %s, not the pinned %s image", c, c.ImageID, c.Role))
		case !pinned:
			f.violations = append(f.violations, fmt.Sprintf("%s ran %s, which is not pinned", c, c.ImageID))
		}
	}
	f.doubts = append(f.doubts, r.noOperator()...)
	return f.check(runningDigest, fmt.Sprintf("all %d containers did", len(r.Ran)))
}

func (r Containers) noOperator() []string {
	if slices.ContainsFunc(r.Ran, func(c Container) bool { return c.Operator }) {
		return nil
	}
	return []string{"the operator's container was never seen running"}
}

// NoSecrets judges whether any log holds a secret.
func NoSecrets(r Containers) evidence.Check {
	f := findings{doubts: slices.Concat(r.Unseen, r.noOperator())}
	for _, c := range r.Ran {
		if isPrevious(c.Role) {
			continue // the candidate may be the very release that mends a leak
		}
		for _, leak := range c.Leaks {
			f.violations = append(f.violations, fmt.Sprintf("the log of %s holds %s", c, leak))
		}
		if c.Gap != "" {
			f.doubts = append(f.doubts, fmt.Sprintf("the log of %s has a gap: %s", c, c.Gap))
		}
	}
	if r.SecretsGap != "" {
		f.doubts = append(f.doubts, r.SecretsGap)
	}
	if r.Secrets == 0 && !r.NoAccounts {
		f.doubts = append(f.doubts, "no secret was seen that could be searched for")
	}
	c := f.check(noSecrets, fmt.Sprintf("none of %d secret values is in the whole logs of %d containers", r.Secrets, len(r.Ran)))
	if c.Verdict == evidence.Pass && r.Secrets == 0 {
		c.Verdict, c.Observed = evidence.Skipped, "the namespaces held no secret to search for, and the profile names none"
	}
	return c
}

// NoCrash judges whether the operator panicked or ended unasked. An operator may rightly give up when
// the cluster fails it, so sick, the reason to think that it did, turns such an end into a doubt. No
// host excuses an operator that cannot start through its own fault.
func NoCrash(r Containers, sick error) evidence.Check {
	f := findings{violations: slices.Clone(r.CannotStart), doubts: slices.Concat(r.Refused, r.Unseen, r.noOperator())}
	runs, aside := 0, ""
	for _, c := range r.Ran {
		if c.Operator {
			runs++
		}
		if c.PanicAtStop != "" {
			aside = fmt.Sprintf(", but for %s while Assay was stopping it: %s", c, c.PanicAtStop)
		}
		switch unasked := c.Ended != "" && !c.Expected; {
		case c.Lacked != "":
			f.doubts = append(f.doubts, fmt.Sprintf("%s, so %s ended%s", c.Lacked, c, c.lastWords()))
		case c.Panic != "":
			f.violations = append(f.violations, fmt.Sprintf("%s panicked: %s", c, c.Panic))
		case !c.Operator: // a helper may end when its work is done
		case unasked && c.LostLease:
			f.doubts = append(f.doubts, fmt.Sprintf("%s ended unasked (%s), as a leader must whose lease times out; the node may have been too busy", c, c.Ended))
		case unasked && sick == nil:
			f.violations = append(f.violations, fmt.Sprintf("%s ended unasked: %s%s", c, c.Ended, c.lastWords()))
		case unasked:
			f.doubts = append(f.doubts, fmt.Sprintf("%s ended unasked (%s)%s, but %v", c, c.Ended, c.lastWords(), sick))
		case c.Gap != "":
			f.doubts = append(f.doubts, fmt.Sprintf("the log of %s has a gap: %s", c, c.Gap))
		}
	}
	return f.check(noCrash, fmt.Sprintf("runs of the operator: %d; none panicked or ended unasked%s", runs, aside))
}

// InputsUnchanged judges whether the inventory is the same before and after a scenario.
func InputsUnchanged(in evidence.Inputs) evidence.Check {
	var f findings
	if len(in.Before) == 0 {
		f.doubts = append(f.doubts, "no inventory was taken")
	}
	for _, before := range in.Before {
		if !slices.Contains(in.After, before) {
			f.violations = append(f.violations, before.Name+" changed or is gone")
		}
	}
	if len(in.After) > len(in.Before) {
		f.violations = append(f.violations, "the inventory grew")
	}
	return f.check(inputsUnchanged, fmt.Sprintf("all %d have the same SHA-256", len(in.Before)))
}
