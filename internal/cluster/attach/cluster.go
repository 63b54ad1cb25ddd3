// Package attach runs on a cluster that is someone else's. It changes and removes only what it made,
// and keeps the operator under test to the same rule.
package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/subject"
)

const (
	labelPodSecurity = "pod-security.kubernetes.io/enforce"
	closeTimeout     = 2 * time.Minute
)

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

// homeOf names a run's own namespace, which holds its lease and its controls.
func homeOf(run string) string { return "assay-run-" + run }

// Options describe a run.
type Options struct {
	Config *rest.Config
	// Name is the value of --cluster.
	Name    string
	RunID   string
	Subject *subject.Subject
	// Images are all of the run's, Pulls those that the nodes must be able to get from the start, and Agent is one of them.
	Images, Pulls []evidence.Image
	Agent         evidence.Image
	// PullSecret, unless it is nil, is a Docker configuration with which nodes pull the images.
	PullSecret []byte
	// SwapsCRDs says that the run itself will install the previous release's for a while, on a cluster that it made.
	SwapsCRDs bool
	// Keep leaves all that the run made, for Clean.
	Keep bool
	// Notes hears what was left, and why.
	Notes io.Writer
}

// Cluster is a run's hold on a cluster.
type Cluster struct {
	Options
	// Domain is the cluster's DNS domain, once Controls has read it.
	Domain string

	conn     *kube.Conn
	operator *operator
	policy   *writePolicy
	// crds are as the run found or made them.
	crds      []metav1.ObjectMeta
	stopLease func()

	decoyMu sync.Mutex
	// decoy is a database that nobody may act on, or nil, and touches are what was done to it.
	decoy   *unstructured.Unstructured
	touches []string
}

// Open makes the run's own namespace, its lease, its admission policy and the CRDs that are missing.
func Open(ctx context.Context, o Options) (*Cluster, error) {
	conn, err := kube.Connect(o.Config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Options: o, conn: conn, stopLease: func() {}}
	if c.operator, err = describeOperator(conn, o.Subject); err != nil {
		return nil, err
	}
	conn.WithWatch = stamping{conn.WithWatch, c}
	if err := c.settle(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) settle(ctx context.Context) error {
	// What was made although its request was cut short could appear only after the clean-up.
	whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: homeOf(c.RunID), Labels: c.labels()}}
	if err := c.conn.Create(whole, home); err != nil {
		return fmt.Errorf("making the namespace %s: %w", home.Name, err)
	}
	stop, err := holdLease(whole, c.conn, c.RunID)
	if err != nil {
		return fmt.Errorf("taking the run's lease: %w", err)
	}
	c.stopLease, c.policy = stop, &writePolicy{conn: c.conn, home: home}
	if err := c.policy.create(whole, c.labels()); err != nil {
		return fmt.Errorf("making the admission policy that confines the operator: %w", err)
	}
	return c.ensureCRDs(whole)
}

func (c *Cluster) labels() labels.Set { return labels.Set{kube.LabelRun: c.RunID} }

// Kind is the value of --cluster.
func (c *Cluster) Kind() string { return c.Name }

// RESTConfig returns a copy of the user's configuration.
func (c *Cluster) RESTConfig() *rest.Config { return rest.CopyConfig(c.Config) }

// Conn is the connection through which the run must make its namespaces and cluster-wide objects.
func (c *Cluster) Conn() *kube.Conn { return c.conn }

// Owns says whether the run made a namespace.
func (c *Cluster) Owns(namespace string) bool {
	return namespace == homeOf(c.RunID) || c.policy.confines(namespace)
}

// Intrusion returns what has voided the run since it began, if anything has, or else why it cannot tell.
func (c *Cluster) Intrusion(ctx context.Context) (found, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var all []string
	var errs []error
	for _, look := range []func(context.Context) ([]string, error){c.lostLease, c.changedCRDs, c.decoyTouched, func(ctx context.Context) ([]string, error) {
		return conflicts(ctx, c.conn, c.operator, c.Owns)
	}} {
		some, err := look(ctx)
		all, errs = append(all, some...), append(errs, err)
	}
	return causes(all), errors.Join(errs...)
}

// Abandon lets go of a cluster that is about to be deleted.
func (c *Cluster) Abandon() { c.stopLease() }

// Close removes what the run made, and says what it could not.
func (c *Cluster) Close() error {
	defer c.stopLease()
	ctx, cancel := wait.Limit(context.Background(), closeTimeout)
	defer cancel()
	if c.Keep {
		_, _ = fmt.Fprintf(c.Notes, "all that has the label %s=%s will stay, until 'assay clean --cluster %s' removes it\n", kube.LabelRun, c.RunID, c.Name)
		return release(ctx, c.conn, leaseOf(c.RunID))
	}
	s := &sweeper{conn: c.conn}
	leftovers, err := findLeftovers(ctx, c.conn, c.RunID)
	if err == nil {
		err = s.sweep(ctx, leftovers)
	}
	for _, kept := range s.Kept {
		_, _ = fmt.Fprintln(c.Notes, "kept "+kept)
	}
	if err != nil {
		return fmt.Errorf("removing what the run made: %w; 'assay clean --cluster %s' tries again", err, c.Name)
	}
	return nil
}

// LoadContext reads a context from the file kubeconfig or, without one, from where kubectl would. It
// never falls back on the current context, or on the account of a pod that it runs in.
func LoadContext(kubeconfig, name string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	known := "there is none in " + strings.Join(rules.GetLoadingPrecedence(), ", ")
	if len(loaded.Contexts) > 0 {
		known = "the kubeconfig has " + strings.Join(slices.Sorted(maps.Keys(loaded.Contexts)), ", ")
	}
	switch {
	case name == "":
		return nil, errors.New("--cluster attach needs --context NAME, and never takes the current context; " + known)
	case loaded.Contexts[name] == nil:
		return nil, fmt.Errorf("--context %s: no such context; %s", name, known)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--context %s: %w", name, err)
	}
	return config, nil
}
