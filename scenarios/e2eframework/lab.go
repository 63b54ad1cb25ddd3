package e2eframework

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/support"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/host/programs"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/subject"
)

// Lab provides Assay's lab: stock Kubernetes with two nodes, without Docker. It needs root, and ends
// with the test binary even if Destroy is never called.
type Lab struct {
	name, version, binDir string

	running    *lab.Lab
	kubeconfig string
	store      *image.Store
	sources    image.Sources
}

var _ support.E2EClusterProvider = (*Lab)(nil)

var errNotRunning = errors.New("the lab is not running; create it first")

// labs has each running Lab under its kubeconfig's path, which is all that a feature is told of it.
var labs sync.Map

func labWith(kubeconfig string) *Lab {
	found, _ := labs.Load(kubeconfig)
	l, _ := found.(*Lab)
	return l
}

// NewLab returns a provider for envfuncs.CreateCluster.
func NewLab() *Lab { return &Lab{} }

// SetDefaults has nothing to set.
func (l *Lab) SetDefaults() support.E2EClusterProvider { return l }

// WithName names the lab. No running lab may have that name already.
func (l *Lab) WithName(name string) support.E2EClusterProvider {
	l.name = name
	return l
}

// WithVersion makes Create fail unless the lab's one version of Kubernetes is this, such as v1.34.
func (l *Lab) WithVersion(version string) support.E2EClusterProvider {
	l.version = version
	return l
}

// WithPath names the folder that holds assay-agent, as harness.Options.BinDir does.
func (l *Lab) WithPath(dir string) support.E2EClusterProvider {
	l.binDir = dir
	return l
}

// WithOpts applies options.
func (l *Lab) WithOpts(opts ...support.ClusterOpts) support.E2EClusterProvider {
	for _, apply := range opts {
		apply(l)
	}
	return l
}

// Create installs the pinned programs if the cache lacks them, and returns the path of a kubeconfig
// once both nodes take pods.
func (l *Lab) Create(ctx context.Context, args ...string) (string, error) {
	switch {
	case len(args) > 0:
		return "", fmt.Errorf("the lab takes no arguments, and was given %q", args)
	case l.running != nil:
		return "", fmt.Errorf("this provider already runs the lab %s; use NewLab for another", l.running.Name())
	}
	if err := l.start(ctx); err != nil {
		return "", err
	}
	// In the lab's own folder, the credentials go with it.
	l.kubeconfig = filepath.Join(l.running.Dir(), "e2e-framework.kubeconfig")
	if err := errors.Join(l.checkVersion(), os.WriteFile(l.kubeconfig, l.running.Kubeconfig(), 0o600)); err != nil {
		return "", errors.Join(err, l.Destroy(ctx))
	}
	l.name = l.running.Name()
	labs.Store(l.kubeconfig, l)
	return l.kubeconfig, nil
}

func (l *Lab) start(ctx context.Context) (err error) {
	if l.sources.BinDir, err = programs.Dir(l.binDir); err != nil {
		return err
	}
	l.sources.Progress = os.Stderr
	tools, err := toolchain.Ensure(ctx, os.Stderr)
	if err != nil {
		return err
	}
	if l.store, err = image.Open(tools.Cache); err != nil {
		return err
	}
	l.running, err = lab.Start(ctx, lab.Options{Name: l.name, Tools: tools, Store: l.store, BinDir: l.sources.BinDir})
	return err
}

func (l *Lab) checkVersion() error {
	if l.version == "" {
		return nil
	}
	client, err := discovery.NewDiscoveryClientForConfig(l.running.RESTConfig())
	if err != nil {
		return err
	}
	served, err := client.ServerVersion()
	if err == nil && !isVersion(served.GitVersion, l.version) {
		return fmt.Errorf("the lab has only Kubernetes %s, and %s was asked for", served.GitVersion, l.version)
	}
	return err
}

func isVersion(served, asked string) bool {
	after, ok := strings.CutPrefix(strings.TrimPrefix(served, "v"), strings.TrimPrefix(asked, "v"))
	return ok && (after == "" || strings.ContainsAny(after[:1], ".-+"))
}

// CreateWithConfig is Create. The lab has no configuration file, so it refuses one.
func (l *Lab) CreateWithConfig(ctx context.Context, file string) (string, error) {
	if file != "" {
		return "", fmt.Errorf("the lab takes no configuration file, and was given %s", file)
	}
	return l.Create(ctx)
}

// WaitForControlPlane does not need to wait, since Create has. It reports a lab that broke since.
func (l *Lab) WaitForControlPlane(context.Context, klient.Client) error {
	if l.running == nil {
		return errNotRunning
	}
	return l.running.Err()
}

// GetKubeconfig returns the path that Create did.
func (l *Lab) GetKubeconfig() string { return l.kubeconfig }

// GenerateKubeconfig returns the same path, since the lab has only one kubeconfig.
func (l *Lab) GenerateKubeconfig(args ...string) (string, error) {
	switch {
	case len(args) > 0:
		return "", fmt.Errorf("the lab's kubeconfig takes no arguments, and was given %q", args)
	case l.running == nil:
		return "", errNotRunning
	}
	return l.kubeconfig, nil
}

// GetKubectlContext returns the one context of the kubeconfig, or nothing while no lab runs.
func (l *Lab) GetKubectlContext() string {
	config, err := clientcmd.LoadFromFile(l.kubeconfig)
	if err != nil {
		return ""
	}
	return config.CurrentContext
}

// KubernetesRestConfig returns an administrator's configuration, or nil while no lab runs.
func (l *Lab) KubernetesRestConfig() *rest.Config {
	if l.running == nil {
		return nil
	}
	return l.running.RESTConfig()
}

// Import gives the lab an image, and returns the reference by which pods must name it. The source is as
// in a profile: a registry reference, an OCI layout, an archive or builtin:NAME. It takes the place of
// envfuncs.LoadImageToCluster, because the lab has no route out and serves images by digest alone.
func (l *Lab) Import(ctx context.Context, source string) (reference string, err error) {
	if l.running == nil {
		return "", errNotRunning
	}
	var pin image.Pin
	if role, builtin := strings.CutPrefix(source, subject.BuiltinPrefix); builtin {
		pin, err = l.store.Builtin(ctx, image.Role(role), l.sources)
	} else {
		pin, err = l.store.Import(ctx, source)
	}
	if err != nil {
		return "", err
	}
	return pin.Reference, nil
}

// ExportLogs copies the log of each component into a folder. It overwrites nothing.
func (l *Lab) ExportLogs(_ context.Context, dest string) error {
	if l.running == nil {
		return errNotRunning
	}
	if err := os.CopyFS(dest, os.DirFS(l.running.LogDir())); err != nil {
		return fmt.Errorf("export the lab's logs to %s: %w", dest, err)
	}
	return nil
}

// Destroy returns once nothing of the lab is left.
func (l *Lab) Destroy(context.Context) error {
	if l.running == nil {
		return nil
	}
	labs.Delete(l.kubeconfig)
	running := l.running
	l.running, l.kubeconfig = nil, ""
	return running.Close()
}
