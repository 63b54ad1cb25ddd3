package run

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/sign"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/schedule"
	"github.com/assay/assay/internal/subject"
)

// Request is what a user asks for, on the command line or through the package harness. Its methods check
// it, read the files that it names, and return Options. Their errors are the user's, and name the flag to change.
type Request struct {
	// Cluster is Lab, Kind or Attach.
	Cluster                                                   string
	Lab, Kubernetes, NodeImage, Context, Kubeconfig, Registry Optional[string]
	Repository, PullSecret                                    Optional[string]

	// Profile is a file, or empty for the built-in operator. The fields below it replace what it says.
	Profile       string
	Set           []string
	Nodes, Suite  Optional[int]
	Sizes         []int
	OperatorImage string
	PreviousImage Optional[string]

	Provenance, Key Optional[string]
	// AskPassword, if set, gets the key's password when PasswordVariable is not set.
	AskPassword func() ([]byte, error)
	// Fulcio certifies a key for this run alone, and Rekor logs the signature.
	Fulcio, Rekor sign.Address

	Out, Scratch, BinDir string
	MinScratch           bytesize.Size
	Parallel             Optional[int]
	FailFast             bool
	Shard                Shard
	Seed                 Optional[uint64]
	Timeout              time.Duration
	Keep                 bool
	StaleBy              staleview.Way
	Faults               fault.Maker
}

// Optional tells an empty value, as from an unset shell variable, from none at all.
type Optional[T any] struct {
	Value T
	Given bool
}

// NewRequest returns the defaults: the built-in operator in a new lab.
func NewRequest() *Request {
	return &Request{Cluster: Lab, Out: "out", Scratch: lab.DefaultScratch, MinScratch: preflight.DefaultMinScratch, Parallel: Optional[int]{Value: schedule.SureSlots}, Timeout: time.Hour}
}

// Target returns the cluster. It refuses a setting of another kind of cluster, since to ignore one could
// send a run to a cluster that its user does not mean.
func (r *Request) Target() (t Target, err error) {
	t = Target{Cluster: r.Cluster, Registry: r.Registry.Value, Repository: r.Repository.Value, NodeImage: r.NodeImage.Value}
	if t.Cluster != Lab && t.Cluster != Kind && t.Cluster != Attach {
		return t, fmt.Errorf("--cluster %s: use lab, kind or attach", t.Cluster)
	}
	for _, only := range []struct {
		given         bool
		flag, cluster string
	}{
		{r.Lab.Given, "lab", Lab}, {r.Kubernetes.Given, "kubernetes", Lab}, {r.NodeImage.Given, "node-image", Kind},
		{r.Context.Given, "context", Attach}, {r.Kubeconfig.Given, "kubeconfig", Attach}, {r.Registry.Given, "registry", Attach},
		{r.Repository.Given, "repository", Attach}, {r.PullSecret.Given, "pull-secret", Attach},
	} {
		if only.given && t.Cluster != only.cluster {
			return t, fmt.Errorf("--%s is only for --cluster %s, and the cluster is %s", only.flag, only.cluster, t.Cluster)
		}
	}
	if r.Kubernetes.Given {
		if err := kubeversion.Check(r.Kubernetes.Value); err != nil {
			return t, fmt.Errorf("--kubernetes: %w", err)
		}
	}
	if err := r.checkPulling(&t); err != nil {
		return t, err
	}
	if t.Cluster == Attach {
		t.Config, err = attach.LoadContext(r.Kubeconfig.Value, r.Context.Value)
	}
	return t, err
}

// checkPulling checks the flags that say how the nodes get the images.
func (r *Request) checkPulling(t *Target) error {
	if r.Registry.Given && r.Repository.Given {
		return errors.New("--registry and --repository both say where to push the images; give one")
	}
	if _, err := image.RepositoryUnder(t.Registry, "operator"); r.Registry.Given && err != nil {
		return fmt.Errorf("--registry: %w", err)
	}
	if _, err := image.ParseRepository(t.Repository); r.Repository.Given && err != nil {
		return fmt.Errorf("--repository: %w", err)
	}
	t.PullSecret.Namespace, t.PullSecret.Name, _ = strings.Cut(r.PullSecret.Value, "/")
	if r.PullSecret.Given && (t.PullSecret.Namespace == "" || t.PullSecret.Name == "") {
		return fmt.Errorf("--pull-secret: %q is not of the form NAMESPACE/NAME", r.PullSecret.Value)
	}
	return nil
}

// ForPreflight returns options with the cluster and the profile, which is all that Preflight needs.
func (r *Request) ForPreflight() (o Options, err error) {
	o = Options{
		Sizes: r.Sizes, OperatorImage: r.OperatorImage, BinDir: r.BinDir, Lab: r.Lab.Value, Out: r.Out, Scratch: r.Scratch,
		MinScratch: int64(r.MinScratch), FailFast: r.FailFast, Seed: r.Seed.Value, Timeout: r.Timeout, Keep: r.Keep, Faults: r.Faults,
	}
	if r.Parallel.Given {
		o.Parallel = r.Parallel.Value
	}
	if err := CheckTimeout(r.Timeout); err != nil {
		return o, err
	}
	if o.Target, err = r.Target(); err != nil {
		return o, err
	}
	o.Subject, err = r.loadProfile()
	return o, err
}

// Options returns all that a run needs but its scenarios and its shard.
func (r *Request) Options() (o Options, err error) {
	switch {
	case r.Faults == fault.ByChaosMesh && r.Cluster != Attach && r.Lab.Value == "":
		return o, errors.New("--faults chaos-mesh: a cluster that the run creates has no Chaos Mesh; name one that has it, with --cluster attach or --lab")
	case r.Parallel.Given && r.Parallel.Value < 1:
		return o, fmt.Errorf("--parallel %d: give 1 or more", r.Parallel.Value)
	}
	if o, err = r.ForPreflight(); err != nil {
		return o, err
	}
	if r.PreviousImage.Given && r.PreviousImage.Value == "" {
		return o, errors.New("--previous-image is empty; give the last release's image, or leave the flag out")
	}
	o.Subject.SetPreviousImage(r.PreviousImage.Value)
	if !r.Seed.Given {
		o.Seed = uint64(rand.Uint32())
	}
	if o.StaleBy, err = staleview.Choose(r.StaleBy, o.OnLab()); err != nil {
		return o, fmt.Errorf("--stale-by: %w", err)
	}
	if r.Provenance.Given {
		record, err := evidence.ReadProvenance(r.Provenance.Value)
		if err != nil {
			return o, fmt.Errorf("--provenance: %w", err)
		}
		o.Provenance = &record
	}
	if o.Signing, err = r.signing(); err != nil {
		return o, err
	}
	err = r.chooseSuite(&o)
	return o, err
}

// loadProfile returns the subject, with the number of nodes that is in force.
func (r *Request) loadProfile() (*subject.Subject, error) {
	s, err := subject.LoadFor(r.Kubernetes.Value, r.Profile, r.Set...)
	switch {
	case err != nil:
		return nil, err
	case r.Nodes.Given && r.Cluster == Attach:
		return nil, errors.New("--nodes is only for --cluster lab or kind; to require a number of nodes on an attached cluster, set nodes in the profile")
	case r.Nodes.Given:
		s.Nodes = r.Nodes.Value
		return s, CheckNodes("--nodes", s.Nodes)
	case s.Nodes == 0, s.Nodes > 0 && r.Cluster == Attach:
		return s, nil
	}
	return s, CheckNodes("the profile's nodes:", s.Nodes)
}

// CheckNodes is for a lab, and for kind, whose nodes share one machine too.
func CheckNodes(source string, count int) error {
	if err := lab.CheckNodes(count); err != nil {
		return fmt.Errorf("%s %d: %w", source, count, err)
	}
	return nil
}

// CheckTimeout checks the value of --timeout.
func CheckTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return fmt.Errorf("--timeout %s: give a positive duration", timeout)
	}
	return nil
}
