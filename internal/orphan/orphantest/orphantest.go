// Package orphantest is an apiserver in memory that pages, with just the requests that a scan for
// orphans makes. It is for unit tests and benchmarks.
package orphantest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// Object is what the server holds.
type Object = unstructured.Unstructured

const operatorAPI = "db.assay.internal/v1alpha1"

var served = map[string][]string{
	"v1":        {"Namespace", "Secret", "Pod", "PersistentVolumeClaim", "PersistentVolume"},
	operatorAPI: {"MongoDB", "MongoDBBackup", "MongoDBBackupPlan", "MongoDBRestore", "DNSRecord"},
}

func resourceOf(kind string) string { return strings.ToLower(kind) + "s" }

// Cluster is an http.Handler. Its zero value is empty.
type Cluster struct {
	// PageSize, if set, is less than what a client asks for.
	PageSize int
	// Before, if set, sees each request first, and may give a status code with which to fail it.
	Before func(*http.Request) (code int)

	mu      sync.Mutex
	objects map[string][]*Object
}

// Kubeconfig returns a file with one context, named test, for a cluster that is served at url.
func Kubeconfig(url string) []byte {
	return fmt.Appendf(nil, `{"current-context": "test", "clusters": [{"name": "c", "cluster": {"server": %q}}], "contexts": [{"name": "test", "context": {"cluster": "c"}}]}`, url)
}

// Add stores an object that is two days old. fields are its JSON, without the outer braces.
func (c *Cluster) Add(kind, namespace, name, fields string, args ...any) *Object {
	o := &Object{}
	if err := json.Unmarshal(fmt.Appendf(nil, "{"+fields+"}", args...), &o.Object); err != nil {
		panic(err)
	}
	if o.SetAPIVersion(operatorAPI); slices.Contains(served["v1"], kind) {
		o.SetAPIVersion("v1")
	}
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetUID(uuid.NewUUID())
	o.SetResourceVersion("1")
	o.SetCreationTimestamp(metav1.NewTime(time.Now().Add(-48 * time.Hour)))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects == nil {
		c.objects = map[string][]*Object{}
	}
	c.objects[resourceOf(kind)] = append(c.objects[resourceOf(kind)], o)
	return o
}

// AddStore stores the Secret of a backup store.
func (c *Cluster) AddStore(namespace, name string, data map[string][]byte) {
	encoded, _ := json.Marshal(data) // cannot fail for this type
	c.Add("Secret", namespace, name, `"metadata": {"labels": {"db.assay.internal/backup-store": "true"}}, "data": %s`, encoded)
}

// AddClaim stores the claim of a database's first member. An empty policy is none.
func (c *Cluster) AddClaim(namespace, database, uid, policy string) *Object {
	return c.Add("PersistentVolumeClaim", namespace, "data-"+database+"-0", `"metadata": {
		"labels": {"app.kubernetes.io/managed-by": "assay-operator", "app.kubernetes.io/instance": %q, "db.assay.internal/owner-uid": %q},
		"annotations": {"db.assay.internal/deletion-policy": %q}}, "status": {"capacity": {"storage": "1Gi"}}`, database, uid, policy)
}

// Names returns those of the objects of a kind.
func (c *Cluster) Names(kind string) (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects[resourceOf(kind)] {
		names = append(names, o.GetName())
	}
	return names
}

func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	var answer any
	code := 0
	if c.Before != nil {
		code = c.Before(r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if code == 0 {
		answer, code = c.answer(r)
	}
	if answer == nil {
		answer = metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code), Message: http.StatusText(code)}
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(answer)
}

func (c *Cluster) answer(r *http.Request) (any, int) {
	switch r.URL.Path {
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}, http.StatusOK
	case "/apis":
		group, version, _ := strings.Cut(operatorAPI, "/")
		return metav1.APIGroupList{Groups: []metav1.APIGroup{{Name: group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: operatorAPI, Version: version}}}}}, http.StatusOK
	}
	api, rest := "v1", strings.TrimPrefix(r.URL.Path, "/api/v1")
	if after, ok := strings.CutPrefix(r.URL.Path, "/apis/"+operatorAPI); ok {
		api, rest = operatorAPI, after
	}
	if rest == "" {
		list := metav1.APIResourceList{GroupVersion: api}
		for _, kind := range served[api] {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: resourceOf(kind), Kind: kind, Namespaced: kind != "Namespace" && kind != "PersistentVolume"})
		}
		return list, http.StatusOK
	}
	namespace, parts := "", strings.Split(rest[1:], "/")
	if len(parts) > 2 {
		namespace, parts = parts[1], parts[2:]
	}
	if len(parts) == 1 {
		return c.list(r, api, parts[0], namespace)
	}
	return c.one(r, parts[0], namespace, parts[1])
}

func (c *Cluster) list(r *http.Request, api, resource, namespace string) (any, int) {
	query := r.URL.Query()
	selector, err := labels.Parse(query.Get("labelSelector"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	kind := slices.IndexFunc(served[api], func(kind string) bool { return resourceOf(kind) == resource })
	// A read that may be stale, or that is not paged, is a bug.
	if err != nil || kind < 0 || limit == 0 || query.Has("resourceVersion") {
		return nil, http.StatusBadRequest
	}
	if c.PageSize > 0 {
		limit = c.PageSize
	}
	name := strings.TrimPrefix(query.Get("fieldSelector"), "metadata.name=")
	page := &unstructured.UnstructuredList{}
	page.SetAPIVersion(api)
	page.SetKind(served[api][kind] + "List")
	all := c.objects[resource]
	for i, _ := strconv.Atoi(query.Get("continue")); i < len(all); i++ {
		if len(page.Items) == limit {
			page.SetContinue(strconv.Itoa(i))
			break
		}
		if o := all[i]; (namespace == "" || o.GetNamespace() == namespace) && (name == "" || o.GetName() == name) && selector.Matches(labels.Set(o.GetLabels())) {
			page.Items = append(page.Items, *o)
		}
	}
	return page, http.StatusOK
}

func (c *Cluster) one(r *http.Request, resource, namespace, name string) (any, int) {
	all := c.objects[resource]
	i := slices.IndexFunc(all, func(o *Object) bool { return o.GetNamespace() == namespace && o.GetName() == name })
	if i < 0 {
		return nil, http.StatusNotFound
	}
	o := all[i]
	if r.Method == http.MethodDelete {
		var options metav1.DeleteOptions
		if json.NewDecoder(r.Body).Decode(&options) != nil {
			return nil, http.StatusBadRequest
		}
		if only := options.Preconditions; only != nil && (only.UID != nil && *only.UID != o.GetUID() || only.ResourceVersion != nil && *only.ResourceVersion != o.GetResourceVersion()) {
			return nil, http.StatusConflict
		}
		if len(o.GetFinalizers()) > 0 {
			o.SetDeletionTimestamp(new(metav1.Now()))
		} else {
			c.objects[resource] = slices.Delete(all, i, i+1)
		}
	}
	return o, http.StatusOK
}
