package attach

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kube"
)

const deploymentKey = "deployment.json"

var _ cluster.Keeper = (*Cluster)(nil)

func savedOperator(run, namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: homeOf(run), Name: "operator." + namespace}}
}

// KeepOperator saves an operator's Deployment in the run's own namespace.
func (c *Cluster) KeepOperator(ctx context.Context, d *appsv1.Deployment) error {
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	saved := savedOperator(c.RunID, d.Namespace)
	saved.Labels, saved.Data = c.labels(), map[string]string{deploymentKey: string(text)}
	if err = c.conn.Create(ctx, saved); apierrors.IsAlreadyExists(err) {
		err = c.conn.Patch(ctx, saved, client.Merge)
	}
	return err
}

// restartOperator runs the operator of a namespace as it was saved. A run may die while its operator is stopped,
// or is behind a stale view, and nothing else may take the operator's finalizers off.
func (s *sweeper) restartOperator(ctx context.Context, namespace object) error {
	saved := savedOperator(namespace.Labels[kube.LabelRun], namespace.Name)
	if err := s.conn.Get(ctx, client.ObjectKeyFromObject(saved), saved); err != nil || namespace.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	var want appsv1.Deployment
	if err := json.Unmarshal([]byte(saved.Data[deploymentKey]), &want); err != nil {
		return fmt.Errorf("reading the ConfigMap %s/%s: %w", saved.Namespace, saved.Name, err)
	}
	want.Namespace, want.Spec.Strategy = namespace.Name, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	return await(ctx, "the operator in "+namespace.Name+" to be started again", unbounded, func(ctx context.Context) error {
		var now appsv1.Deployment
		switch err := s.conn.Get(ctx, client.ObjectKeyFromObject(&want), &now); {
		case apierrors.IsNotFound(err):
			return s.conn.Create(ctx, want.DeepCopy())
		case err != nil:
			return err
		case now.DeletionTimestamp != nil:
			return fmt.Errorf("its Deployment %s is still being deleted", now.Name)
		}
		now.Spec = *want.Spec.DeepCopy()
		return s.conn.Update(ctx, &now)
	})
}
