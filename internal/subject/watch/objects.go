package watch

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fault/staleview"
)

// objects are the lasting ones of the experiment's database.
type objects struct {
	*staleview.Observer
	live     map[types.UID]*unstructured.Unstructured
	operator staleview.OperatorObjects
	// moved is when one last came, went, or changed in more than its status and metadata.
	moved time.Time
}

func newObjects(o *staleview.Observer) *objects {
	return &objects{Observer: o, live: map[types.UID]*unstructured.Unstructured{}}
}

// update takes in the new events, and returns the longest pause before one that no pod explains.
func (s *objects) update() (pause time.Duration) {
	for _, e := range s.Drain() {
		o, old := e.Object, s.live[e.Object.GetUID()]
		if s.operator.Note(e.Resource, o) || o.GetName() == "kube-root-ca.crt" {
			delete(s.live, o.GetUID())
			continue
		}
		if (old == nil || e.Deleted || !reflect.DeepEqual(essence(old), essence(o))) && e.Time.After(s.moved) {
			if !s.underWay() {
				pause = max(pause, e.Time.Sub(s.moved))
			}
			s.moved = e.Time
		}
		if s.live[o.GetUID()] = o; e.Deleted {
			delete(s.live, o.GetUID())
		}
	}
	return pause
}

func essence(o *unstructured.Unstructured) map[string]any {
	content := maps.Clone(o.Object)
	content["metadata"], content["status"] = o.GetDeletionTimestamp() != nil, o.GetKind() == "Pod" && atRest(o)
	return content
}

func atRest(pod *unstructured.Unstructured) bool {
	phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
	return kube.HasCondition(pod, "Ready") || phase == "Succeeded"
}

// underWay reports whether a pod is starting, or anything is being deleted.
func (s *objects) underWay() bool {
	for _, o := range s.live {
		if o.GetDeletionTimestamp() != nil || o.GetKind() == "Pod" && !atRest(o) {
			return true
		}
	}
	return false
}

// list leaves out the pods of tasks, and the values of Secrets.
func (s *objects) list() (all []*unstructured.Unstructured) {
	for _, o := range s.live {
		if o.GetKind() == "Secret" {
			o = o.DeepCopy()
			o.SetAnnotations(nil)
			data, _ := o.Object["data"].(map[string]any)
			for key := range data {
				data[key] = ""
			}
		}
		if o.GetKind() != "Pod" || staleview.Serves(o) {
			all = append(all, o)
		}
	}
	slices.SortFunc(all, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all
}
