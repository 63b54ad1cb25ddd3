package attach

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/run/preflight"
)

const (
	// decoyTime is how long the decoy must be left alone before the first scenario. An idle operator
	// answers within milliseconds.
	decoyTime   = 5 * time.Second
	pullTimeout = 10 * time.Minute
)

// Controls tries what no reading can show: that a node gets the images, that an exec gets through, and that nobody takes up a database.
func (c *Cluster) Controls(ctx context.Context) []evidence.Reading {
	var readings []evidence.Reading
	var wg sync.WaitGroup
	wg.Go(func() {
		observed, err := c.tryImages(ctx)
		readings = append(readings, preflight.Reading("images", "a node that pulls each image, and reports no other digest for it than a pinned one", observed, err))
		if err == nil {
			err = c.tryExec(ctx)
			readings = append(readings, preflight.Reading("exec", "an exec into a pod, by WebSocket or SPDY", "it read the DNS domain "+c.Domain, err))
		}
	})
	observed, touched := c.tryDecoy(ctx)
	wg.Wait()
	return append(readings, preflight.Reading("decoy", "a database that nobody acts on while the run has no operator", observed, touched))
}

func (c *Cluster) tryDecoy(ctx context.Context) (string, error) {
	images := map[string]string{}
	for _, image := range c.Images {
		images[image.Role] = image.Reference
	}
	decoy, err := c.operator.database(homeOf(c.RunID), images)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(c.operator.kinds, func(k schema.GroupVersionKind) bool { return k.Kind == decoy.GetKind() }) {
		return "not tried, since a " + decoy.GetKind() + " is no custom resource", nil
	}
	// An object that cannot be converted would stall the garbage collector of the whole cluster.
	if slices.ContainsFunc(c.operator.crds, converts) {
		return "not tried, since the subject's kinds need its conversion webhook", nil
	}
	if namespaced, err := c.conn.IsObjectNamespaced(decoy); err != nil || !namespaced {
		return "", errors.Join(err, fmt.Errorf("%s cannot be made in a namespace", describe(decoy)))
	}
	decoy.SetLabels(labels.Merge(decoy.GetLabels(), c.labels()))
	if err := c.conn.Create(ctx, decoy); err != nil {
		return "", fmt.Errorf("the cluster refused %s: %w", describe(decoy), err)
	}
	c.decoy = decoy
	began := time.Now()
	if err := await(ctx, "the decoy to be left alone", decoyTime+requestTimeout, func(ctx context.Context) error {
		over := time.Since(began) > decoyTime
		found, err := c.decoyTouched(ctx)
		switch {
		case len(found) > 0:
			return wait.Final(causes(found))
		case err == nil && !over:
			return errors.New("nobody has touched it yet")
		}
		return err
	}); err != nil {
		return "", err
	}
	observed := fmt.Sprintf("%s was left alone for %s", describe(decoy), decoyTime)
	if c.Subject.Install.Namespaced {
		return observed + ", and is watched until the run ends", nil
	}
	// The run's own operator would take it up.
	c.decoy = nil
	return observed, c.conn.Delete(ctx, decoy, client.Preconditions{UID: new(decoy.GetUID())})
}

// decoyTouched deletes a decoy that was taken up, while that operator is still there to let go of it.
func (c *Cluster) decoyTouched(ctx context.Context) (found []string, err error) {
	c.decoyMu.Lock()
	defer c.decoyMu.Unlock()
	if c.decoy == nil || c.touches != nil {
		return c.touches, nil
	}
	if c.touches, err = c.inspectDecoy(ctx); c.touches != nil {
		_ = c.conn.Delete(ctx, c.decoy, client.Preconditions{UID: new(c.decoy.GetUID())}) // the clean-up tries again
	}
	return c.touches, err
}

// inspectDecoy overlooks labels and annotations, which tools of every kind add.
func (c *Cluster) inspectDecoy(ctx context.Context) (found []string, err error) {
	now := &unstructured.Unstructured{}
	now.SetGroupVersionKind(c.decoy.GroupVersionKind())
	switch err := c.conn.Get(ctx, client.ObjectKeyFromObject(c.decoy), now); {
	case apierrors.IsNotFound(err):
		return []string{"the decoy " + describe(c.decoy) + " was deleted"}, nil
	case err != nil:
		return nil, err
	case now.GetGeneration() != c.decoy.GetGeneration() || !slices.Equal(now.GetFinalizers(), c.decoy.GetFinalizers()) ||
		!reflect.DeepEqual(now.Object["status"], c.decoy.Object["status"]):
		var writers []string
		for _, entry := range now.GetManagedFields() {
			if entry.Manager != fieldManager && !slices.Contains(writers, entry.Manager) {
				writers = append(writers, entry.Manager)
			}
		}
		found = append(found, fmt.Sprintf("another operator, writing as %q, acted on the decoy %s; if that is the run's own, the profile does not confine it", writers, describe(now)))
	}
	workloads, err := kube.ListKinds(ctx, c.conn, []schema.GroupVersionKind{
		appsv1.SchemeGroupVersion.WithKind("StatefulSet"), appsv1.SchemeGroupVersion.WithKind("Deployment"), corev1.SchemeGroupVersion.WithKind("Pod"),
	}, client.InNamespace(now.GetNamespace()))
	for _, w := range workloads {
		if strings.Contains(w.Name, now.GetName()) || slices.ContainsFunc(w.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == now.GetUID() }) {
			found = append(found, fmt.Sprintf("another operator made %s for the decoy", describe(w)))
		}
	}
	return found, err
}
