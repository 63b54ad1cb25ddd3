package database

import (
	"bytes"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/plan"
	"github.com/assay/assay/operator/internal/replset"
)

// observed is what there is at one ordinal. Any of its pointers may be nil.
type observed struct {
	pod   *corev1.Pod
	claim *corev1.PersistentVolumeClaim
	conn  *replset.Member
	probe replset.Probe
}

func (o observed) answers() bool { return o.conn != nil && o.probe.Err == nil }

func (p *pass) hosts(n int) []string { return objects.Hosts(p.db, p.ClusterDomain, n) }

// own selects the database's StatefulSet, pods or claims by its UID.
func (p *pass) own() []client.ListOption {
	return []client.ListOption{client.InNamespace(p.db.Namespace), client.MatchingLabels(objects.MemberLabels(p.db))}
}

// observe finds the pods and claims, and asks each running mongod about itself.
func (p *pass) observe(ctx context.Context) error {
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	var from client.Reader = p.client
	if p.db.Spec.Storage.AdoptFrom != "" && !p.db.Status.Initialized {
		from = p.live // the cache may not show yet that a claim was adopted
	}
	for _, list := range []client.ObjectList{&pods, &claims} {
		if err := from.List(ctx, list, p.own()...); err != nil {
			return err
		}
	}
	for i := range p.members {
		p.members[i] = observed{pod: named(pods.Items, objects.PodName(p.db, i)), claim: named(claims.Items, objects.ClaimName(p.db, i))}
	}
	p.probe(ctx)
	return nil
}

func named[T any, P interface {
	*T
	client.Object
}](items []T, name string) P {
	for i := range items {
		if item := P(&items[i]); item.GetName() == name {
			return item
		}
	}
	return nil
}

func (p *pass) probe(ctx context.Context) {
	var running []*observed
	var endpoints []replset.Endpoint
	for i, host := range p.hosts(v1alpha1.MaxMembers) {
		pod := p.members[i].pod
		if pod == nil || pod.Status.PodIP == "" || !pod.DeletionTimestamp.IsZero() {
			continue
		}
		running = append(running, &p.members[i])
		endpoints = append(endpoints, p.endpoint(host, pod))
	}
	var wg sync.WaitGroup
	for i, conn := range p.pool.Members(client.ObjectKeyFromObject(p.db), endpoints) {
		wg.Go(func() { running[i].conn, running[i].probe = conn, conn.Probe(ctx, pki.Fingerprint(p.leaf)) })
	}
	wg.Wait()
}

func (p *pass) endpoint(host string, pod *corev1.Pod) replset.Endpoint {
	endpoint := replset.Endpoint{
		Host: host, IP: pod.Status.PodIP, CA: string(p.material.CA),
		Username: p.secretValue(objects.OperatorSecret, replset.UsernameKey),
		Password: p.secretValue(objects.OperatorSecret, replset.PasswordKey),
		Keyfile:  p.secretValue(objects.MemberKeyfileSecret, replset.KeyfileKey),
	}
	for _, c := range pod.Status.ContainerStatuses {
		endpoint.Container += c.ContainerID
	}
	return endpoint
}

// primary picks the latest election, since a deposed primary may not know it yet.
func (p *pass) primary() int {
	primary := plan.NoPrimary
	for i, m := range p.members {
		if !m.answers() || !m.probe.Primary {
			continue
		}
		if primary == plan.NoPrimary || bytes.Compare(m.probe.ElectionID[:], p.members[primary].probe.ElectionID[:]) > 0 {
			primary = i
		}
	}
	return primary
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// podStuck says that a pod has no node, or that a container of it cannot be made.
func podStuck(pod *corev1.Pod) bool {
	reasons := []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError"}
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	}) || slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && slices.Contains(reasons, c.State.Waiting.Reason)
	})
}
