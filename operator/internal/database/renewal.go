package database

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
)

const (
	// Any change to a pod makes the kubelet refresh its Secret volumes, which it
	// otherwise does about once a minute.
	refreshAnnotation = "db.assay.internal/refreshed-at"
	// The kubelet may not have had the new Secret itself the first time.
	refreshAgain = 3 * time.Second
)

// deliverCertificate hurries a new certificate to the members, whose helpers load it.
func (p *pass) deliverCertificate(ctx context.Context) error {
	for _, m := range p.members {
		if m.conn == nil {
			continue
		}
		behind := m.probe.Fingerprint != "" && m.probe.Fingerprint != pki.Fingerprint(p.leaf)
		last, _ := time.Parse(time.RFC3339Nano, m.pod.Annotations[refreshAnnotation])
		if p.newMaterial || behind && time.Since(last).Abs() > refreshAgain {
			if err := p.refreshVolumes(ctx, m.pod); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) refreshVolumes(ctx context.Context, pod *corev1.Pod) error {
	patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, refreshAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	return client.IgnoreNotFound(p.client.Patch(ctx, pod, patch))
}

// awaitCertificate believes only what each member presents in a handshake.
func (p *pass) awaitCertificate(context.Context) error {
	fingerprint := pki.Fingerprint(p.leaf)
	for i, m := range p.members[:p.db.Spec.Members] {
		if m.probe.Fingerprint != fingerprint {
			return outcome.Wait("Renewing", "waiting for member %d to serve the new certificate", i)
		}
	}
	p.db.Status.TLS = &v1alpha1.TLSStatus{
		LeafGeneration: p.db.Spec.TLS.LeafGeneration,
		CAGeneration:   p.db.Spec.TLS.CAGeneration,
		Fingerprint:    fingerprint,
		NotAfter:       metav1.NewTime(p.leaf.NotAfter),
	}
	if !p.overlapUntil.IsZero() {
		p.db.Status.TLS.OverlapUntil = new(metav1.NewTime(p.overlapUntil.Truncate(time.Second)))
	}
	return nil
}
