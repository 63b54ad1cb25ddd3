// Package runflags defines the flags that fill a run.Request, for the command line and for
// harness.Options.Flags. What a request holds beforehand is the default of its flag.
package runflags

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/host/choice"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/scenarios"
)

// Parse applies the flags of 'assay run' to a request.
func Parse(r *run.Request, args []string) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	Run(flags, r)
	FailFast(flags, r)
	choice.Output(flags, "text", "json")
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("%w; the flags are those of 'assay run --help'", err)
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; the scenarios are chosen in Go", flags.Arg(0))
	}
	return nil
}

// Run adds the flags of every command that makes a run.
func Run(flags *pflag.FlagSet, r *run.Request) {
	Preflight(flags, r)
	OperatorImage(flags, r)
	Optional(flags, flags.StringVar, &r.PreviousImage, "previous-image", "the last release's operator image, from which the scenario upgrade starts (default: the profile's)")
	Optional(flags, flags.StringVar, &r.Lab, "lab", "use the running lab with this name instead of starting one")
	Optional(flags, flags.StringVar, &r.Registry, "registry", "with --cluster attach: push the images to this HOST[/PATH] for the nodes to pull")
	Optional(flags, flags.StringVar, &r.Repository, "repository", "with --cluster attach: push all the images to this one HOST/PATH, in place of --registry")
	Optional(flags, flags.StringVar, &r.PullSecret, "pull-secret", "with --cluster attach: the NAMESPACE/NAME of a Secret with which the nodes pull the images")
	Optional(flags, flags.StringVar, &r.NodeImage, "node-image", "with --cluster kind: the node image (default: kind's own)")
	Optional(flags, flags.IntVar, &r.Suite, "suite", "the suite, a numbered list of scenarios and checks (default: the profile's, or 1)")
	Optional(flags, flags.Uint64Var, &r.Seed, "seed", "the seed for all random choices (default: a new one)")
	Optional(flags, flags.StringVar, &r.Provenance, "provenance", "add this provenance file from 'assay patch' to the evidence")
	Optional(flags, flags.StringVar, &r.Key, "key", "sign the evidence with this cosign private key (a file, env://NAME or a key service's URI); set a file's password in "+run.PasswordVariable)
	flags.Var(&r.Fulcio, "fulcio-url", "sign without a key, as the CI job's identity, with a certificate from this Fulcio; it needs --rekor-url")
	flags.Var(&r.Rekor, "rekor-url", "upload the signed attestation to this Rekor log (default: upload nothing)")
	flags.IntSliceVar(&r.Sizes, "sizes", r.Sizes, "the member counts that the scaling scenario steps through (default: the profile's, or 3,5,7,3)")
	flags.StringVar(&r.Out, "out", r.Out, "write the evidence to a new folder inside this one")
	Optional(flags, flags.IntVar, &r.Parallel, "parallel", "how many scenarios or plans run at once, with a heavy scenario as two; without this flag, the lab runs as many as the host has room for")
	flags.Var(&r.Shard, "shard", "split the work into N parts and run part I; 'assay gate' joins the parts")
	flags.DurationVar(&r.Timeout, "timeout", r.Timeout, "stop the run, without a verdict, after this long")
	flags.BoolVar(&r.Keep, "keep", r.Keep, "keep the cluster and the scenarios' namespaces for inspection")
	flags.StringVar((*string)(&r.StaleBy), "stale-by", string(r.StaleBy), "what serves stale reads to the operator: apiserver (lab only, and its default) or proxy")
	flags.Var(&r.Faults, "faults", "what injects kills and network partitions: assay, or chaos-mesh if the cluster has it")
	OfferSuites(flags)
	choice.Offer(flags, "stale-by", string(staleview.ByAPIServer), string(staleview.ByProxy))
	choice.Offer(flags, "faults", string(fault.ByAssay), string(fault.ByChaosMesh))
}

// FailFast adds --fail-fast for a run of scenarios.
func FailFast(flags *pflag.FlagSet, r *run.Request) {
	flags.BoolVar(&r.FailFast, "fail-fast", r.FailFast, "stop at the first check that fails, and seal the evidence so far")
}

// OfferSuites lets the shell complete --suite.
func OfferSuites(flags *pflag.FlagSet) {
	var numbers []string
	for n := range scenarios.NewestSuite {
		numbers = append(numbers, strconv.Itoa(n+1))
	}
	choice.Offer(flags, "suite", numbers...)
}

// Preflight adds the flags that decide what a run needs of the host and the cluster.
func Preflight(flags *pflag.FlagSet, r *run.Request) {
	Cluster(flags, r)
	Lab(flags, r)
	flags.StringVar(&r.Profile, "subject", r.Profile, "the profile of the operator to test (default: the built-in operator)")
}

// Cluster adds the flags that choose a cluster.
func Cluster(flags *pflag.FlagSet, r *run.Request) {
	flags.StringVar(&r.Cluster, "cluster", r.Cluster, "lab (Assay's local cluster), kind, or attach (an existing cluster)")
	choice.Offer(flags, "cluster", run.Lab, run.Kind, run.Attach)
	Optional(flags, flags.StringVar, &r.Context, "context", "with --cluster attach: the kubeconfig context (required)")
	Optional(flags, flags.StringVar, &r.Kubeconfig, "kubeconfig", "with --cluster attach: the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)")
}

// Lab adds the flags of every command that may start a lab for a profile.
func Lab(flags *pflag.FlagSet, r *run.Request) {
	Variables(flags, &r.Set)
	Optional(flags, flags.IntVar, &r.Nodes, "nodes", "how many nodes to create, or to require of a running lab (default: the profile's, or 2)")
	Kubernetes(flags, &r.Kubernetes)
	Scratch(flags, r)
}

// Scratch adds --scratch and --min-scratch.
func Scratch(flags *pflag.FlagSet, r *run.Request) {
	flags.StringVar(&r.Scratch, "scratch", r.Scratch, "the folder for live logs, and for the lab's images and volumes")
	flags.Var(&r.MinScratch, "min-scratch", "the free space required in --scratch, or on each node of another cluster")
}

// Kubernetes adds --kubernetes.
func Kubernetes(flags *pflag.FlagSet, version *run.Optional[string]) {
	Optional(flags, flags.StringVar, version, "kubernetes",
		"the lab's version of Kubernetes: "+strings.Join(kubeversion.All(), ", ")+" (default: the profile's, or the newest)")
	choice.Offer(flags, "kubernetes", kubeversion.All()...)
}

// Variables adds --set.
func Variables(flags *pflag.FlagSet, set *[]string) {
	flags.StringArrayVar(set, "set", *set, "set a variable of the profile, as `NAME=VALUE` (repeatable)")
}

// OperatorImage adds --operator-image.
func OperatorImage(flags *pflag.FlagSet, r *run.Request) {
	flags.StringVar(&r.OperatorImage, "operator-image", r.OperatorImage, "test this image instead of the profile's: a registry reference, OCI layout or archive")
}

// Optional adds a flag with define, such as flags.IntVar, and notes in o whether it was given.
func Optional[T any](flags *pflag.FlagSet, define func(*T, string, T, string), o *run.Optional[T], name, usage string) {
	define(&o.Value, name, o.Value, usage)
	flag := flags.Lookup(name)
	flag.Value = optional{flag.Value, &o.Given}
}

type optional struct {
	pflag.Value
	given *bool
}

func (o optional) Set(text string) error {
	*o.given = true
	return o.Value.Set(text)
}
