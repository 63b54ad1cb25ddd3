package netpol

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/assay/assay/internal/agent/cniplugin"
)

// Enforcer keeps the nodes' rules in step with the cluster. It learns each pod's address from the
// CNI plugin, which waits for the new rules, so no container starts before its policies hold.
type Enforcer struct {
	client kubernetes.Interface
	fixed  []Endpoint
	apply  func(script string) error
	dirty  chan struct{}

	mu      sync.Mutex
	pods    map[netip.Addr]*attached
	applied string
}

// attached keeps what was last seen of a pod, which can outlive its object after a forced deletion.
type attached struct {
	sandbox  string
	uid      types.UID
	endpoint Endpoint
}

// NewEnforcer returns an enforcer that hands each new nft script to apply, which must load it on
// every node. Policies can select the fixed endpoints as if they were pods.
func NewEnforcer(client kubernetes.Interface, fixed []Endpoint, apply func(script string) error) *Enforcer {
	return &Enforcer{
		client: client, fixed: fixed, apply: apply,
		dirty: make(chan struct{}, 1), pods: map[netip.Addr]*attached{},
	}
}

// Run follows changes of policies and labels until ctx ends.
func (e *Enforcer) Run(ctx context.Context) {
	relabelled := cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if !maps.Equal(before.(metav1.Object).GetLabels(), after.(metav1.Object).GetLabels()) {
			e.touch()
		}
	}}
	watch(ctx, e.client.CoreV1().RESTClient(), "pods", &corev1.Pod{}, relabelled)
	watch(ctx, e.client.CoreV1().RESTClient(), "namespaces", &corev1.Namespace{}, relabelled)
	watch(ctx, e.client.NetworkingV1().RESTClient(), "networkpolicies", &networkingv1.NetworkPolicy{}, cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { e.touch() },
		UpdateFunc: func(_, _ any) { e.touch() },
		DeleteFunc: func(any) { e.touch() },
	})
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.dirty:
			if err := e.sync(ctx); err != nil {
				log.Printf("network policy: %v", err)
				time.AfterFunc(time.Second, e.touch)
			}
		}
	}
}

func watch(ctx context.Context, client cache.Getter, resource string, kind runtime.Object, handler cache.ResourceEventHandler) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		Handler:       handler,
	})
	go informer.RunWithContext(ctx)
}

func (e *Enforcer) touch() {
	select {
	case e.dirty <- struct{}{}:
	default:
	}
}

// ServeHTTP takes the CNI plugin's reports, and answers that of a new pod once its rules are loaded.
func (e *Enforcer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var got cniplugin.Report
	if err := json.NewDecoder(r.Body).Decode(&got); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	e.mu.Lock()
	maps.DeleteFunc(e.pods, func(_ netip.Addr, pod *attached) bool { return pod.sandbox == got.Sandbox })
	if got.IP.IsValid() {
		e.pods[got.IP] = &attached{sandbox: got.Sandbox, uid: types.UID(got.UID), endpoint: Endpoint{IP: got.IP, Namespace: got.Namespace}}
	}
	e.mu.Unlock()
	if !got.IP.IsValid() {
		return // The address stays unused until a later report, which replaces the rules that name it.
	}
	if err := e.sync(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (e *Enforcer) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	e.mu.Lock()
	defer e.mu.Unlock()
	s, err := e.read(ctx)
	if err != nil {
		return fmt.Errorf("read the cluster: %w", err)
	}
	script := compile(s).script()
	if script == e.applied {
		return nil
	}
	e.applied = ""
	if err := e.apply(script); err != nil {
		return err
	}
	e.applied = script
	return nil
}

// read uses consistent reads and not the watches' caches, which could lack a policy that was created
// just before a pod.
func (e *Enforcer) read(ctx context.Context) (state, error) {
	policies, err := e.client.NetworkingV1().NetworkPolicies(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil || len(policies.Items) == 0 {
		return state{}, err
	}
	namespaces, err := e.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return state{}, err
	}
	pods, err := e.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return state{}, err
	}
	s := state{policies: policies.Items, endpoints: slices.Clone(e.fixed), namespaces: map[string]labels.Set{}}
	for _, namespace := range namespaces.Items {
		s.namespaces[namespace.Name] = namespace.Labels
	}
	byUID := map[types.UID]*corev1.Pod{}
	for i := range pods.Items {
		byUID[pods.Items[i].UID] = &pods.Items[i]
	}
	for _, known := range e.pods {
		if pod, ok := byUID[known.uid]; ok {
			known.endpoint.Labels, known.endpoint.Ports = pod.Labels, containerPorts(pod)
		}
		s.endpoints = append(s.endpoints, known.endpoint)
	}
	return s, nil
}

func containerPorts(pod *corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		ports = append(ports, container.Ports...)
	}
	return ports
}
