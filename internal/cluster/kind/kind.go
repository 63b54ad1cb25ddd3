// Package kind makes a cluster with kind, for the attach path to run on.
package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/constants"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"

	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/host/filelock"
	"github.com/assay/assay/internal/host/sudo"
	"github.com/assay/assay/internal/run/preflight"
)

const readyTimeout = 5 * time.Minute

// kubeletPatch has the lab's values. With kind's own, a full disk never shows as pressure, and a
// rotated log leaves a gap.
const kubeletPatch = `kind: KubeletConfiguration
syncFrequency: 3s
containerLogMaxSize: 256Mi
evictionHard:
  nodefs.available: 128Mi
  imagefs.available: 128Mi
`

// Options describe a cluster.
type Options struct {
	Name string
	// NodeImage replaces the one that this version of kind pins.
	NodeImage string
	// Workers is the number of nodes that take pods; by default, as many as preflight asks for.
	Workers int
	// Cache gets a folder for the cluster, with its kubeconfig and a lock that shows it to be in use.
	Cache string
}

func (o Options) workers() int { return cmp.Or(o.Workers, preflight.DefaultNodes) }

// Cluster is one that this process made.
type Cluster struct {
	name, dir string
	provider  *kindcluster.Provider
	lock      *os.File
	// Config is an administrator's.
	Config *rest.Config
	// NodeImage is as it was asked for, and NodeImageID as the engine identifies it.
	NodeImage, NodeImageID string

	workers []nodes.Node
	loading sync.Mutex
	loaded  []string
}

func configuration(o Options) *v1alpha4.Cluster {
	c := &v1alpha4.Cluster{
		TypeMeta: v1alpha4.TypeMeta{APIVersion: "kind.x-k8s.io/v1alpha4", Kind: "Cluster"},
		Name:     o.Name, KubeadmConfigPatches: []string{kubeletPatch},
		Nodes: []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole, Image: o.NodeImage}},
	}
	for range o.workers() {
		c.Nodes = append(c.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole, Image: o.NodeImage})
	}
	return c
}

// Create returns once the workers can take pods. It deletes a cluster that does not get that far.
func Create(ctx context.Context, o Options) (*Cluster, error) {
	provider, names, err := newProvider()
	if err != nil {
		return nil, err
	}
	// From here on, whatever has the name is deleted on failure.
	if slices.Contains(names, o.Name) {
		return nil, fmt.Errorf("there already is a kind cluster named %s", o.Name)
	}
	if err := sudo.MkdirAll(filepath.Join(o.Cache, "kind", o.Name)); err != nil {
		return nil, err
	}
	c, err := claim(provider, o.Cache, o.Name)
	if err != nil {
		return nil, err
	}
	if err := c.start(ctx, o); err != nil {
		return nil, errors.Join(fmt.Errorf("making the kind cluster %s: %w", o.Name, err), c.Delete())
	}
	return c, nil
}

func claim(provider *kindcluster.Provider, cache, name string) (c *Cluster, err error) {
	c = &Cluster{name: name, dir: filepath.Join(cache, "kind", name), provider: provider}
	c.lock, err = filelock.Try(filepath.Join(c.dir, "lock"))
	return c, err
}

// Kubeconfig is the cluster's own file. Kind would otherwise edit the user's, on creation and on deletion.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

func (c *Cluster) start(ctx context.Context, o Options) (err error) {
	created := make(chan error, 1)
	go func() {
		created <- c.provider.Create(c.name, kindcluster.CreateWithV1Alpha4Config(configuration(o)), kindcluster.CreateWithKubeconfigPath(c.Kubeconfig()))
	}()
	select {
	case err = <-created:
	case <-ctx.Done():
		c.abort(created)
		return context.Cause(ctx)
	}
	if err != nil {
		return explain(err)
	}
	if c.Config, err = attach.LoadContext(c.Kubeconfig(), "kind-"+c.name); err != nil {
		return err
	}
	c.NodeImage = cmp.Or(o.NodeImage, defaults.Image)
	if c.NodeImageID, err = imageOf(ctx, c.name+"-"+constants.ControlPlaneNodeRoleValue); err != nil {
		return err
	}
	return errors.Join(sudo.Give(c.Kubeconfig()), c.findWorkers(), c.awaitReady(ctx, o.workers()))
}

func (c *Cluster) findWorkers() error {
	all, err := c.provider.ListInternalNodes(c.name)
	if err == nil {
		c.workers, err = nodeutils.SelectNodesByRole(all, constants.WorkerNodeRoleValue)
	}
	return explain(err)
}

// abort ends a creation, which takes no context, by deleting its nodes until it gives up.
func (c *Cluster) abort(created <-chan error) {
	for {
		_ = c.provider.Delete(c.name, c.Kubeconfig()) // Delete follows, and reports
		select {
		case <-created:
			return
		case <-time.After(time.Second):
		}
	}
}

// awaitReady waits for the workers, DNS and the volume provisioner. Kind's own wait covers only the control plane.
func (c *Cluster) awaitReady(ctx context.Context, workers int) error {
	conn, err := kube.Connect(c.Config)
	if err != nil {
		return err
	}
	ctx, cancel := wait.Limit(ctx, readyTimeout)
	defer cancel()
	var missing []string
	if err := kube.Until(ctx, conn, &corev1.NodeList{}, func(nodes map[string]*corev1.Node) bool {
		missing = nil
		for name, n := range nodes {
			if !preflight.TakesPods(n) || preflight.NodeTrouble(n) != nil {
				missing = append(missing, name)
			}
		}
		return len(nodes)-len(missing) >= workers
	}); err != nil {
		return fmt.Errorf("waiting for %d workers: %w; these take no pods: %v", workers, err, missing)
	}
	if err := kube.Until(ctx, conn, &appsv1.DeploymentList{}, func(deployments map[string]*appsv1.Deployment) bool {
		missing = nil
		for name, d := range deployments {
			if d.Status.AvailableReplicas == 0 {
				missing = append(missing, name)
			}
		}
		return len(missing) == 0
	}); err != nil {
		return fmt.Errorf("waiting for the Deployments %v: %w", missing, err)
	}
	return nil
}

// Delete removes the nodes, and then the folder, which Clean needs if that fails.
func (c *Cluster) Delete() error {
	defer c.lock.Close()
	// A process that was killed in the middle of an edit leaves kind's own lock behind.
	_ = os.Remove(c.Kubeconfig() + ".lock")
	if err := c.provider.Delete(c.name, c.Kubeconfig()); err != nil {
		return fmt.Errorf("deleting the kind cluster %s: %w; 'assay clean --cluster kind' tries again", c.name, explain(err))
	}
	return os.RemoveAll(c.dir)
}

// Leave lets go of the cluster, which stays until Clean.
func (c *Cluster) Leave() error { return c.lock.Close() }

// Clean deletes the clusters that runs made and no longer use, and names them and those still in use.
func Clean(cache string) (removed, alive []string, err error) {
	entries, err := os.ReadDir(filepath.Join(cache, "kind"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	provider, _, err := newProvider()
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		c, failed := claim(provider, cache, entry.Name())
		if errors.Is(failed, filelock.ErrHeld) {
			alive = append(alive, entry.Name())
			continue
		}
		if failed == nil {
			failed = c.Delete()
		}
		if err = errors.Join(err, failed); failed == nil {
			removed = append(removed, entry.Name())
		}
	}
	return removed, alive, err
}
