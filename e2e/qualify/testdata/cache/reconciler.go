package main

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"
)

const (
	// drained goes first, in a pass of its own, so a view held where the deletion begins shows no harm.
	drained   = "assay.internal/drained"
	finalizer = "assay.internal/cache"
)

// members has one of each thing that would keep a pod from becoming ready, or from stopping.
const members = `
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  replicas: %[3]d
  podManagementPolicy: Parallel
  selector: {matchLabels: {cache: %[1]s}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata: {labels: {cache: %[1]s}}
    spec:
      serviceAccountName: cache-member
      terminationGracePeriodSeconds: 3600
      securityContext: {runAsNonRoot: true}
      readinessGates: [{conditionType: assay.internal/never}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {cache: %[1]s}}}
      volumes: [{name: tls, secret: {secretName: never-made}}]
      initContainers: [{name: prepare, image: assay.internal/no-such-image}]
      containers:
        - name: cache
          image: assay.internal/no-such-image
          imagePullPolicy: Always
          env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: never-made, key: password}}}]
          resources: {requests: {cpu: "512"}}
          readinessProbe: {tcpSocket: {port: 1}}
          lifecycle: {preStop: {sleep: {seconds: 3000}}}
          volumeMounts: [{name: data, mountPath: /data}, {name: tls, mountPath: /tls}]
`

type reconciler struct {
	client.Client
	live                client.Reader
	kind                schema.GroupVersionKind
	careless, forgetful bool
}

func (r *reconciler) empty() *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(r.kind)
	return o
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	reader, o := r.live, r.empty()
	if r.careless {
		reader = r.Client
	}
	if err := reader.Get(ctx, request.NamespacedName, o); err != nil || o.GetAnnotations()[admitted] == "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if o.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, r.finalize(ctx, o)
	}
	if controllerutil.AddFinalizer(o, finalizer) {
		controllerutil.AddFinalizer(o, drained)
		return ctrl.Result{}, r.Update(ctx, o)
	}
	size, _, _ := unstructured.NestedInt64(o.Object, "spec", "size")
	var set appsv1.StatefulSet
	if err := errors.Join(yaml.Unmarshal(fmt.Appendf(nil, members, o.GetName(), o.GetNamespace(), size), &set), ctrl.SetControllerReference(o, &set, r.Scheme())); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(r.Create(ctx, &set))
}

func (r *reconciler) finalize(ctx context.Context, o *unstructured.Unstructured) error {
	if controllerutil.RemoveFinalizer(o, drained) {
		return client.IgnoreNotFound(r.Update(ctx, o))
	}
	if !controllerutil.RemoveFinalizer(o, finalizer) {
		return nil
	}
	set := &appsv1.StatefulSet{}
	set.Namespace, set.Name = o.GetNamespace(), o.GetName()
	if err := client.IgnoreNotFound(r.Delete(ctx, set)); err != nil {
		return err
	}
	if err := r.DeleteAllOf(ctx, &corev1.PersistentVolumeClaim{}, client.InNamespace(o.GetNamespace()), client.MatchingLabels{"cache": o.GetName()}); err != nil {
		return err
	}
	if err := client.IgnoreNotFound(r.Update(ctx, o)); err != nil || !r.forgetful {
		return err
	}
	again := r.empty()
	again.SetNamespace(o.GetNamespace())
	again.SetName(o.GetName())
	again.Object["spec"], r.forgetful = o.Object["spec"], false
	return r.Create(ctx, again)
}
