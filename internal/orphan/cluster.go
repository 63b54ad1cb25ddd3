package orphan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Group is the API group of the only operator whose markers are understood.
const Group = "db.assay.internal"

const (
	ownerLabel       = Group + "/owner-uid"
	storeLabel       = Group + "/backup-store"
	policyAnnotation = Group + "/deletion-policy"

	pageSize = 500

	finalizerWait = 10 * time.Second
	finalizerPoll = 200 * time.Millisecond
)

var (
	api          = schema.GroupVersion{Group: Group, Version: "v1alpha1"}
	databaseKind = api.WithKind("MongoDB")
	backupKind   = api.WithKind("MongoDBBackup")
	planKind     = api.WithKind("MongoDBBackupPlan")
	restoreKind  = api.WithKind("MongoDBRestore")
	claimKind    = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	volumeKind   = corev1.SchemeGroupVersion.WithKind("PersistentVolume")
	podKind      = corev1.SchemeGroupVersion.WithKind("Pod")
	secretKind   = corev1.SchemeGroupVersion.WithKind("Secret")
)

// each visits the objects of a kind in some namespaces, or in all if none is given, a page at a time.
// The read is consistent. It is a list even for one object, since a get answers 404 for a kind that
// is not served too.
func each[T any](ctx context.Context, c client.Reader, kind schema.GroupVersionKind, namespaces []string, visit func(*T) error, opts ...client.ListOption) error {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		for next, more := "", true; more; more = next != "" {
			var page unstructured.UnstructuredList
			page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := c.List(ctx, &page, append(slices.Clone(opts), client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next))...); err != nil {
				return fmt.Errorf("listing the kind %s: %w", kind.Kind, err)
			}
			for _, item := range page.Items {
				var object T
				if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &object); err != nil {
					return fmt.Errorf("reading %s %s/%s: %w", kind.Kind, item.GetNamespace(), item.GetName(), err)
				}
				if err := visit(&object); err != nil {
					return err
				}
			}
			next = page.GetContinue()
		}
	}
	return nil
}

func named(name string) client.ListOption { return client.MatchingFields{"metadata.name": name} }

type database struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Storage struct {
			AdoptFrom string `json:"adoptFrom"`
		} `json:"storage"`
	} `json:"spec"`
}

// liveDatabases are the databases that exist. One that is being deleted counts: its clean-up is the operator's.
type liveDatabases struct {
	uids map[string]bool
	// adopted are the dead owners whose claims a namesake is to take over.
	adopted map[Owner]bool
}

func (l liveDatabases) needs(kind Kind, o Owner) bool {
	return l.uids[o.UID] || kind == KindClaim && l.adopted[o]
}

func (s *Scope) liveDatabases(ctx context.Context, namespaces []string, opts ...client.ListOption) (liveDatabases, error) {
	l := liveDatabases{uids: map[string]bool{}, adopted: map[Owner]bool{}}
	return l, each(ctx, s.Client, databaseKind, namespaces, func(db *database) error {
		l.uids[string(db.UID)] = true
		if from := db.Spec.Storage.AdoptFrom; from != "" {
			l.adopted[s.owner(db.Namespace, db.Name, from)] = true
		}
		return nil
	}, opts...)
}

func (s *Scope) owner(namespace, name, uid string) Owner {
	return Owner{Cluster: s.cluster, Namespace: namespace, Name: name, UID: uid}
}

// ownerless drops the items that a database still needs.
func (s *Scope) ownerless(ctx context.Context, items []Item) ([]Item, error) {
	l, err := s.liveDatabases(ctx, s.Namespaces)
	return slices.DeleteFunc(items, func(item Item) bool { return l.needs(item.Kind, item.Owner) }), err
}

// confirmGone is the last thing before each delete.
func (s *Scope) confirmGone(ctx context.Context, kind Kind, o Owner) error {
	l, err := s.liveDatabases(ctx, []string{o.Namespace}, named(o.Name))
	if err == nil && l.needs(kind, o) {
		return kept("the database %s/%s needs it", o.Namespace, o.Name)
	}
	return err
}

// ref is one version of one Kubernetes object.
type ref struct {
	namespace, name, version string
	uid                      types.UID
	created                  time.Time
}

func refOf(o *metav1.ObjectMeta) ref {
	return ref{o.Namespace, o.Name, o.ResourceVersion, o.UID, o.CreationTimestamp.Time}
}

func (r ref) id(kind Kind) string {
	return fmt.Sprintf("%s/%s/%s@%.8s", kind, r.namespace, r.name, r.uid)
}

// remove deletes an object only if it is just as the scan saw it, so that its owner and policy are too.
func (s *Scope) remove(ctx context.Context, kind schema.GroupVersionKind, r ref) error {
	var o unstructured.Unstructured
	o.SetGroupVersionKind(kind)
	o.SetNamespace(r.namespace)
	o.SetName(r.name)
	if err := keptIfChanged(s.Client.Delete(ctx, &o, client.Preconditions{UID: &r.uid, ResourceVersion: &r.version})); err != nil {
		return err
	}
	return s.awaitGone(ctx, kind, r)
}

// awaitGone waits only once for finalizers that nobody removes, as they may hold thousands of objects.
func (s *Scope) awaitGone(ctx context.Context, kind schema.GroupVersionKind, r ref) error {
	deadline := time.Now().Add(cmp.Or(s.deleteWait, finalizerWait))
	for {
		var holders string
		if err := each(ctx, s.Client, kind, []string{r.namespace}, func(o *metav1.PartialObjectMetadata) error {
			if o.UID == r.uid {
				holders = strings.Join(o.Finalizers, ", ")
			}
			return nil
		}, named(r.name)); err != nil || holders == "" {
			return err
		}
		if time.Now().After(deadline) {
			s.stuck = append(s.stuck, holders)
		}
		if slices.Contains(s.stuck, holders) {
			return kept("it is being deleted, but the finalizer %s holds it", holders)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(finalizerPoll):
		}
	}
}
