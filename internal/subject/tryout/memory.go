package tryout

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	annotationMemory = "assay.internal/tried"
	discardTimeout   = 2 * time.Minute
)

// memory is what a try leaves for the next, on the namespace of its database.
type memory struct {
	Profile string `json:"profile"`
	// Group is that of the database's resource, and Alone says that the operator acts on all namespaces.
	Group string `json:"group"`
	Alone bool   `json:"alone"`
	// MadeOf is a hash of all that the database was made of. It is empty if the database is of no further use.
	MadeOf string `json:"madeOf"`
	// Worked has a hash of each operation that did.
	Worked map[string]string `json:"worked"`
}

// ID is the same for each try of a profile.
func ID(s *subject.Subject) string { return Name + "-" + hash(s.Name)[:6] }

func hash(parts ...any) string {
	data, _ := json.Marshal(parts) // they were all read from YAML
	return fmt.Sprintf("%.12x", sha256.Sum256(data))
}

// kept returns the memories of the tries that are on a cluster, by their ids.
func kept(ctx context.Context, conn *kube.Conn) (map[string]*memory, error) {
	var namespaces corev1.NamespaceList
	if err := conn.List(ctx, &namespaces, client.HasLabels{kube.LabelRun}); err != nil {
		return nil, err
	}
	memories := map[string]*memory{}
	for _, ns := range namespaces.Items {
		if m := new(memory); json.Unmarshal([]byte(ns.Annotations[annotationMemory]), m) == nil {
			memories[ns.Labels[kube.LabelRun]] = m
		}
	}
	return memories, nil
}

// Conflict returns an error if a try other than id has left an operator that would act on a subject's
// databases, or the other way round. A verdict could then be about the wrong image.
func Conflict(ctx context.Context, conn *kube.Conn, s *subject.Subject, id string) error {
	memories, err := kept(ctx, conn)
	for other, m := range memories {
		if other != id && m.Group == s.DatabaseGroup() && (m.Alone || !s.Install.SideBySide()) {
			return fmt.Errorf("a try of %s has left its operator and database there", m.Profile)
		}
	}
	return err
}

// recall returns what the last try found out. If its database will not do, it is removed.
func recall(ctx context.Context, run *fixture.Run, o Options) (*memory, error) {
	s, create := run.Subject, run.Subject.Operations[sdk.OpCreate]
	next := &memory{
		Profile: s.Name, Group: s.DatabaseGroup(), Alone: !s.Install.SideBySide(), Worked: map[string]string{},
		MadeOf: hash(s.Manifests, run.Images, s.Variables, s.Install, s.StandIns, s.Database.Resource, create.Apply, create.Patch, o.Sizes[0]),
	}
	memories, err := kept(ctx, run.Conn)
	if err != nil {
		return nil, err
	}
	last := memories[run.ID]
	if last != nil && last.MadeOf == next.MadeOf {
		return last, nil
	}
	if last != nil {
		o.Step("remove the database of the last try")
	}
	return next, discard(ctx, run)
}

func (m *memory) save(ctx context.Context, f *fixture.Fixture) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace()}}
	before := ns.DeepCopy()
	ns.Annotations = map[string]string{annotationMemory: string(data)}
	return f.Sandbox.Conn.Patch(ctx, ns, client.MergeFrom(before))
}

// discard removes all that tries of a profile have made. It strips finalizers, since the profile under
// which the operator was started may be one that does not work.
func discard(ctx context.Context, run *fixture.Run) error {
	clusterWide, err := kube.Kinds(run.Conn, false)
	if err != nil {
		return err
	}
	return sdk.Await(ctx, "the last try's namespaces to go", discardTimeout, func(ctx context.Context) error {
		made, err := kube.ListKinds(ctx, run.Conn, clusterWide, client.MatchingLabels{kube.LabelRun: run.ID})
		errs := []error{err}
		for _, o := range made {
			errs = append(errs, fmt.Errorf("%s %s is still there", o.Kind, o.Name), client.IgnoreNotFound(run.Conn.Delete(ctx, o.DeepCopy())))
			if o.Kind == "Namespace" {
				errs = append(errs, release(ctx, run.Conn, o.Name))
			}
		}
		return errors.Join(errs...)
	})
}

func release(ctx context.Context, conn *kube.Conn, namespace string) error {
	kinds, err := kube.Kinds(conn, true)
	if err != nil {
		return err
	}
	objects, err := kube.ListKinds(ctx, conn, kinds, client.InNamespace(namespace))
	errs := []error{err, conn.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace), client.GracePeriodSeconds(1))}
	for _, o := range objects {
		if slices.ContainsFunc(o.Finalizers, kube.NeedsOperator) {
			errs = append(errs, client.IgnoreNotFound(conn.Patch(ctx, o, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
		}
	}
	return errors.Join(errs...)
}
