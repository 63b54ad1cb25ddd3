package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/run/preflight"
)

func readNodes(ctx context.Context, conn *kube.Conn, least int, minFree int64) []evidence.Reading {
	var list corev1.NodeList
	if err := conn.List(ctx, &list); err != nil {
		return []evidence.Reading{preflight.Reading("nodes", "a list of the nodes", "", err)}
	}
	nodes := preflight.Workers(list.Items)
	judged := preflight.Nodes(nodes, least)
	if aside := len(list.Items) - len(nodes); aside > 0 {
		judged.Observed += fmt.Sprintf(" (%d more are tainted or cordoned, and do not count)", aside)
	}
	return []evidence.Reading{judged, readSpace(ctx, conn, nodes, minFree)}
}

func readSpace(ctx context.Context, conn *kube.Conn, nodes []corev1.Node, minFree int64) evidence.Reading {
	required := fmt.Sprintf("at least %s (%d bytes) free on each node", preflight.Size(minFree), minFree)
	if minFree == 0 || len(nodes) == 0 {
		return preflight.Reading("node-space", required, "not read", nil)
	}
	free, errs := make([]int64, len(nodes)), make([]error, len(nodes))
	var group errgroup.Group
	group.SetLimit(16)
	for i, n := range nodes {
		group.Go(func() error {
			// A kubelet that has just started has no figures yet.
			errs[i] = await(ctx, "its kubelet's statistics", 30*time.Second, func(ctx context.Context) (err error) {
				free[i], err = freeSpace(ctx, conn, n.Name)
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
	var problems []string
	for i, n := range nodes {
		if errs[i] != nil {
			problems = append(problems, fmt.Sprintf("node %s: %v", n.Name, errs[i]))
		} else if free[i] < minFree {
			problems = append(problems, fmt.Sprintf("node %s has %s", n.Name, preflight.Size(free[i])))
		}
	}
	least := slices.Min(free)
	observed := fmt.Sprintf("%s (%d bytes) on %s, which has least", preflight.Size(least), least, nodes[slices.Index(free, least)].Name)
	return preflight.Reading("node-space", required, observed, causes(problems))
}

// freeSpace is the lesser of what the kubelet's file system and that of the images have.
func freeSpace(ctx context.Context, conn *kube.Conn, node string) (int64, error) {
	result := conn.Clientset.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("stats", "summary").Do(ctx)
	if err := result.Error(); apierrors.IsForbidden(err) {
		return 0, wait.Final(err)
	}
	text, err := result.Raw()
	if err != nil {
		return 0, err
	}
	type fileSystem struct{ AvailableBytes *int64 }
	var summary struct {
		Node struct {
			Fs      fileSystem
			Runtime struct{ ImageFs fileSystem }
		}
	}
	if err := json.Unmarshal(text, &summary); err != nil {
		return 0, err
	}
	own, images := summary.Node.Fs.AvailableBytes, summary.Node.Runtime.ImageFs.AvailableBytes
	switch {
	case own == nil:
		return 0, errors.New("they do not give the free space")
	case images == nil:
		return *own, nil
	}
	return min(*own, *images), nil
}

func readStorage(ctx context.Context, conn *kube.Conn) evidence.Reading {
	var classes storagev1.StorageClassList
	name, err := "", conn.List(ctx, &classes)
	if err == nil {
		name, err = defaultClass(classes.Items)
	}
	return preflight.Reading("storage", "a default StorageClass that makes volumes and deletes them with their claims", name, err)
}

// defaultClass takes the newest of several, as Kubernetes does. One that keeps its volumes would fail
// every clean-up, through no fault of the operator's.
func defaultClass(classes []storagev1.StorageClass) (string, error) {
	classes = slices.DeleteFunc(slices.Clone(classes), func(c storagev1.StorageClass) bool {
		return c.Annotations["storageclass.kubernetes.io/is-default-class"] != "true" && c.Annotations["storageclass.beta.kubernetes.io/is-default-class"] != "true"
	})
	if len(classes) == 0 {
		return "", errors.New("none is marked as the default")
	}
	class := slices.MaxFunc(classes, func(a, b storagev1.StorageClass) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	switch {
	case class.Provisioner == "kubernetes.io/no-provisioner":
		return "", fmt.Errorf("%s has no provisioner", class.Name)
	case valueOf(class.ReclaimPolicy) == corev1.PersistentVolumeReclaimRetain:
		return "", fmt.Errorf("%s has the reclaim policy Retain", class.Name)
	}
	return class.Name, nil
}
