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
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/subject"
)

const (
	requestTimeout = 30 * time.Second
	surveyTimeout  = 3 * time.Minute
	// leastVersion is the first that has ValidatingAdmissionPolicy.
	leastVersion = "1.30"
)

// Survey reads whether a cluster can carry a run of the subject in a suite, and changes nothing. Each node that
// takes pods must have minFree bytes, and the user may make faults with faultResources.
func Survey(ctx context.Context, config *rest.Config, s *subject.Subject, suite int, minFree int64, faultResources ...string) []evidence.Reading {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	conn, found, err := reach(ctx, config)
	readings := []evidence.Reading{preflight.Reading("apiserver", "Kubernetes "+leastVersion+" or later", found, err)}
	if err != nil {
		return readings
	}
	op, err := describeOperator(conn, s)
	if err != nil {
		return append(readings, preflight.Reading("crds", "a definition of the database's kind", "", err))
	}
	crds, makesCRDs := readCRDs(ctx, conn, op)
	permissions := readPermissions(ctx, conn, needs(conn.RESTMapper(), op, suite, makesCRDs, faultResources))
	if readings = append(readings, permissions); !permissions.OK {
		return readings // the rest would only repeat it
	}
	readings = append(readings, readNodes(ctx, conn, s.Nodes, minFree)...)
	return append(readings, readStorage(ctx, conn), crds, readOperators(ctx, conn, op))
}

func reach(ctx context.Context, config *rest.Config) (*kube.Conn, string, error) {
	conn, err := kube.Connect(config)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	text, err := conn.Clientset.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return nil, "", err
	}
	var info version.Info
	if err := json.Unmarshal(text, &info); err != nil {
		return nil, "", fmt.Errorf("what answers is no apiserver: %w", err)
	}
	if v, err := utilversion.ParseGeneric(info.GitVersion); err != nil || v.LessThan(utilversion.MustParseGeneric(leastVersion)) {
		return nil, "", fmt.Errorf("version %q", info.GitVersion)
	}
	return conn, info.GitVersion, nil
}

func readOperators(ctx context.Context, conn *kube.Conn, op *operator) evidence.Reading {
	found, err := conflicts(ctx, conn, op, func(string) bool { return false })
	if name := op.Install.Namespace; name != "" && err == nil {
		if err = conn.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{}); err == nil {
			found = append(found, "the namespace "+name+", which the profile's operator must have, is taken")
		}
	}
	return preflight.Reading("operators", "no other operator that would act on the run's databases, and no other database that its operator would act on",
		"none, by roles, pods and webhooks", errors.Join(causes(found), client.IgnoreNotFound(err)))
}

func await(ctx context.Context, what string, limit time.Duration, try func(context.Context) error) error {
	ctx, cancel := wait.Limit(ctx, limit)
	defer cancel()
	return wait.Poll(ctx, what, 250*time.Millisecond, try)
}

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
	required := fmt.Sprintf("at least %s (%d bytes) free on each node", bytesize.Size(minFree), minFree)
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
			problems = append(problems, fmt.Sprintf("node %s has %s", n.Name, bytesize.Size(free[i])))
		}
	}
	least := slices.Min(free)
	observed := fmt.Sprintf("%s (%d bytes) on %s, which has least", bytesize.Size(least), least, nodes[slices.Index(free, least)].Name)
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

// defaultClass refuses one that keeps its volumes, which would fail every clean-up through no fault of the operator's.
func defaultClass(classes []storagev1.StorageClass) (string, error) {
	class := kube.DefaultAmong(classes)
	switch {
	case class == nil:
		return "", errors.New("none is marked as the default")
	case class.Provisioner == "kubernetes.io/no-provisioner":
		return "", fmt.Errorf("%s has no provisioner", class.Name)
	case valueOf(class.ReclaimPolicy) == corev1.PersistentVolumeReclaimRetain:
		return "", fmt.Errorf("%s has the reclaim policy Retain", class.Name)
	}
	return class.Name, nil
}
