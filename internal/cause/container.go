package cause

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/podwatch"
	"github.com/assay/assay/internal/wait"
)

const (
	// loopLength is reached after about twelve seconds, since the kubelet delays only the third start.
	loopLength = 3
	// shortRun is the longest that a container runs which crashes at its start, on a busy host too.
	shortRun = 30 * time.Second
	// killed is the exit code after SIGKILL, which no process sends to itself for an error.
	killed = 137
)

var (
	noSuchImage  = regexp.MustCompile(`(?i)not found|manifest unknown|name unknown|no match for platform`)
	deniedImage  = regexp.MustCompile(`(?i)unauthorized|denied|forbidden`)
	badContainer = regexp.MustCompile(`no command specified|has runAsNonRoot and image|breaks non-root policy`)
	badProgram   = regexp.MustCompile(`(^|: )exec[: ].*(exec format error|no such file or directory|executable file not found|permission denied|is a directory)`)
	missingFile  = regexp.MustCompile(`(?i)no such file|does not exist|cannot (read|open)|InvalidSSLConfiguration`)
	// passing is what a program says that lacks something which may still come.
	passing = regexp.MustCompile(`(?i)connection (refused|reset)|i/o timeout|timed out|handshake timeout|deadline exceeded|no such host|no route to host|` +
		`unreachable|\bEOF\b|leader election lost|renew lease|unavailable|unable to handle the request|too many requests|` +
		`resolve|NXDOMAIN|temporar|not ready|already in use|lock file|(secret|configmap)s? \S+ not found`)
)

// container is one container of a pod, with its runs.
type container struct {
	State
	pod    *corev1.Pod
	status corev1.ContainerStatus
	runs   []podwatch.Run
}

func (c container) String() string {
	if c.Operator {
		return "the operator's container " + c.status.Name
	}
	return "the container " + c.pod.Name + "/" + c.status.Name
}

// vital leaves out sidecars, which often crash until the database is up.
func (c container) vital() bool {
	isInit := func(spec corev1.Container) bool { return spec.Name == c.status.Name && spec.RestartPolicy == nil }
	return c.status.Name == c.Container || c.Container == "" && len(c.pod.Spec.Containers) == 1 && c.pod.Spec.Containers[0].Name == c.status.Name ||
		slices.ContainsFunc(c.pod.Spec.InitContainers, isInit)
}

func (c container) cause() *wait.Cause {
	if c.status.State.Running != nil {
		return c.watchesLackingKind()
	}
	if found := Weightiest(c.uncreated(), c.unexecuted()); found != nil {
		if c.vital() || c.NeedsReady {
			return found
		}
		return Doubted(found)
	}
	if c.vital() && !ofJob(c.pod) {
		return c.crashed()
	}
	return Doubted(c.crashed())
}

func (c container) uncreated() *wait.Cause {
	waiting := c.status.State.Waiting
	if waiting == nil {
		return nil
	}
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable":
		why, failures := waiting.Message, 0
		for _, e := range c.events(c.pod.UID, "Failed") {
			if strings.HasPrefix(e.Message, fmt.Sprintf("Failed to pull image %q", c.status.Image)) {
				why, failures = e.Message, failures+1
			}
		}
		// Credentials may reach the pod's account a moment late.
		return c.unpulled(why, !passing.MatchString(strings.ReplaceAll(why, "failed to resolve", "")) &&
			(noSuchImage.MatchString(why) || deniedImage.MatchString(why) && failures > 1))
	case "InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed":
		return c.unpulled(waiting.Message, true)
	case "CreateContainerError", "CreateContainerConfigError":
		found := &wait.Cause{Text: fmt.Sprintf("%s cannot be created: %s", c, waiting.Message)}
		if badContainer.MatchString(waiting.Message) {
			found.Blame, found.Certain = c.fault(), true
		}
		return found
	}
	return nil
}

func (c container) unpulled(why string, certain bool) *wait.Cause {
	return &wait.Cause{Text: fmt.Sprintf("the image of %s cannot be pulled: %s", c, why), Blame: wait.Cluster, Certain: certain}
}

// crashes are the latest runs, as far back as each ended unasked.
func (c container) crashes() []podwatch.Run {
	first := len(c.runs)
	for first > 0 && c.runs[first-1].Exit != nil && !c.runs[first-1].Expected {
		first--
	}
	return c.runs[first:]
}

func lastWords(r podwatch.Run) string {
	if r.Exit.Reason == "StartError" || r.Exit.Reason == "ContainerCannotRun" {
		return shorten(r.Exit.Message)
	}
	if line := LastError(r.Log()); line != "" {
		return line
	}
	return shorten(r.Exit.Message)
}

// unexecuted takes two tries, since the program may be in a volume that was not yet filled.
func (c container) unexecuted() *wait.Cause {
	crashes := c.crashes()
	if len(crashes) < 2 {
		return nil
	}
	var words string
	for _, r := range crashes[len(crashes)-2:] {
		if words = lastWords(r); !badProgram.MatchString(words) || strings.Count(r.Log(), "\n") > 1 {
			return nil
		}
	}
	return &wait.Cause{Text: fmt.Sprintf("%s cannot be executed: %s", c, words), Blame: c.fault(), Certain: true}
}

func (c container) crashed() *wait.Cause {
	crashes := c.crashes()
	if len(crashes) == 0 {
		return nil
	}
	last := crashes[len(crashes)-1]
	if last.Exit.ExitCode == 0 && (!c.Operator || c.status.Name != c.Container) {
		return nil // its work is done, or it restarts on purpose
	}
	how := fmt.Sprintf("exit code %d", last.Exit.ExitCode)
	probe := c.failedProbe()
	if probe != "" {
		how += ", " + probe
	} else if last.Exit.Reason == "OOMKilled" {
		how += ", out of memory"
	}
	words := lastWords(last)
	if words == "" {
		words = "its log is empty"
	}
	if len(crashes) < loopLength {
		return &wait.Cause{Text: fmt.Sprintf("%s has crashed (%s): %s", c, how, words)}
	}
	found := &wait.Cause{Text: fmt.Sprintf("%s is in a crash loop (%s): %s", c, how, words)}
	crashes = crashes[len(crashes)-loopLength:]
	switch lack := Lacking(last.Log(), c.Defined); {
	case lack != "" && probe == "" && last.Exit.ExitCode != killed:
		found.Text, found.Blame, found.Certain = lack+", so "+found.Text, wait.Cluster, true
	case probe == "" && last.LogIsWhole && !last.Ended.Before(c.Since) && !slices.ContainsFunc(crashes, c.mayPass):
		found.Blame, found.Certain = c.fault(), true
	}
	return found
}

func (c container) failedProbe() string {
	for _, e := range c.events(c.pod.UID, "Killing") {
		if what, ok := strings.CutPrefix(e.Message, "Container "+c.status.Name+" failed "); ok {
			return "killed for its " + strings.TrimSuffix(what, ", will be restarted")
		}
	}
	return ""
}

// mayPass says that a crash may be due to the host, or to something that is still to come.
func (c container) mayPass(r podwatch.Run) bool {
	if r.Exit.Reason != "Error" && r.Exit.Reason != "Completed" || r.Exit.ExitCode == killed || r.Exit.FinishedAt.Sub(r.Exit.StartedAt.Time) > shortRun {
		return true
	}
	words := lastWords(r) + "\n" + lastLine(r.Log())
	return passing.MatchString(words) || noMatch.MatchString(words) || missingFile.MatchString(words) && slices.ContainsFunc(c.pod.Spec.Volumes, mayFillLater)
}

func mayFillLater(v corev1.Volume) bool {
	optional := func(is *bool) bool { return is != nil && *is }
	return v.Secret != nil && optional(v.Secret.Optional) || v.ConfigMap != nil && optional(v.ConfigMap.Optional) ||
		v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, func(p corev1.VolumeProjection) bool {
			return p.Secret != nil && optional(p.Secret.Optional) || p.ConfigMap != nil && optional(p.ConfigMap.Optional)
		})
}

// watchesLackingKind is for an operator that runs, but whose controller cannot start. One that only
// looks whether an optional kind is there says so in other words.
func (c container) watchesLackingKind() *wait.Cause {
	if !c.Operator || c.status.Name != c.Container || len(c.runs) == 0 || !c.runs[len(c.runs)-1].Mentions(cannotWatch) {
		return nil
	}
	var complaints []line
	for _, l := range parse(c.runs[len(c.runs)-1].Log()) {
		if strings.Contains(l.text, cannotWatch) && lackingKind(l.text, c.Defined) != "" {
			complaints = append(complaints, l)
		}
	}
	if len(complaints) == 0 {
		return nil
	}
	// It complains every ten seconds, for as long as the kind is missing.
	first, last := complaints[0], complaints[len(complaints)-1]
	if c.Now.Sub(last.at) > 2*settling {
		return nil
	}
	return &wait.Cause{
		Text:  fmt.Sprintf("%s, which the operator watches: %s", lackingKind(last.text, c.Defined), brief(last.text)),
		Blame: wait.Cluster, Certain: last.at.Sub(first.at) >= settling,
	}
}
