package attach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

// Cleaned says what Clean did.
type Cleaned struct {
	// Removed names the objects that are gone, and Healed the faults that were lifted.
	Removed []string `json:"removed"`
	Healed  []string `json:"healed,omitempty"`
	// Kept names what a dead run made and others need, with the reason.
	Kept []string `json:"kept,omitempty"`
	// Alive names the runs that were left alone.
	Alive []string `json:"alive,omitempty"`
}

// leftovers are the cluster-wide objects that runs made, namespaces included, by run.
type leftovers map[string][]*metav1.PartialObjectMetadata

// Clean removes what runs that are no longer alive have left. With an error, the result still says what was done.
func Clean(ctx context.Context, config *rest.Config) (Cleaned, error) {
	conn, _, err := reach(ctx, config)
	if err != nil {
		return Cleaned{}, fmt.Errorf("reaching the apiserver: %w", err)
	}
	all, err := findLeftovers(ctx, conn, "")
	if err != nil {
		return Cleaned{}, err
	}
	runs := slices.Sorted(maps.Keys(all))
	dead, errs := make([]bool, len(runs)), make([]error, len(runs))
	var wg sync.WaitGroup
	for i, run := range runs {
		wg.Go(func() { dead[i], errs[i] = isDead(ctx, conn, run) })
	}
	wg.Wait()
	s := &sweeper{conn: conn}
	for i, run := range runs {
		if errs[i] != nil {
			errs[i] = fmt.Errorf("cannot tell whether the run %s is alive: %w", run, errs[i])
		} else if !dead[i] {
			s.Alive = append(s.Alive, run)
		}
		if !dead[i] {
			delete(all, run)
		}
	}
	err = errors.Join(append(errs, s.sweep(ctx, all))...)
	slices.Sort(s.Removed)
	return s.Cleaned, err
}

// isDead relies on a run's own namespace being the first thing that it makes.
func isDead(ctx context.Context, conn *kube.Conn, run string) (bool, error) {
	home := &metav1.PartialObjectMetadata{}
	home.SetGroupVersionKind(namespaceKind)
	switch err := conn.Get(ctx, client.ObjectKey{Name: homeOf(run)}, home); {
	case apierrors.IsNotFound(err), err == nil && home.DeletionTimestamp != nil:
		return true, nil
	case err != nil:
		return false, err
	}
	return takeOver(ctx, conn, run)
}

// findLeftovers finds those of one run, or of all.
func findLeftovers(ctx context.Context, conn *kube.Conn, run string) (leftovers, error) {
	kinds, err := kube.Kinds(conn, false)
	if err != nil {
		return nil, err
	}
	var selector client.ListOption = client.HasLabels{kube.LabelRun}
	if run != "" {
		selector = client.MatchingLabels{kube.LabelRun: run}
	}
	found := leftovers{}
	for _, kind := range kinds {
		objects, err := kube.ListKinds(ctx, conn, []schema.GroupVersionKind{kind}, selector)
		// Preflight demands the right to list each kind that a run makes.
		if err != nil && (!apierrors.IsForbidden(err) || kind == namespaceKind) {
			return nil, err
		}
		for _, o := range slices.DeleteFunc(objects, func(o *metav1.PartialObjectMetadata) bool { return !made(o) }) {
			found[o.Labels[kube.LabelRun]] = append(found[o.Labels[kube.LabelRun]], o)
		}
	}
	return found, nil
}
