package objects

import (
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
)

// BindingAccountPrefix starts the name of every binding's account.
const BindingAccountPrefix = "binding."

// BindingAccount names b's account. With the UID in it, a namesake never has the same.
func BindingAccount(b *v1alpha1.MongoDBBinding) string {
	return BindingAccountPrefix + b.Name + "." + string(b.UID)
}

// BindingName names both b's Secret and its NetworkPolicy.
func BindingName(b *v1alpha1.MongoDBBinding) string { return b.Name + "-binding" }

func bindingMeta(b *v1alpha1.MongoDBBinding) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: BindingName(b), Namespace: b.Namespace,
		Labels: map[string]string{
			NameLabel: "mongodb", InstanceLabel: b.Spec.Database, ComponentLabel: "binding",
			ManagedByLabel: Manager, v1alpha1.OwnerUIDLabel: string(b.UID),
		},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(b, v1alpha1.GroupVersion.WithKind("MongoDBBinding"))},
	}
}

// BindingPolicy lets b's workload reach db's members.
func BindingPolicy(b *v1alpha1.MongoDBBinding, db *v1alpha1.MongoDB) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: bindingMeta(b),
		Spec:       admitting(db, onPort(replset.Port, networkingv1.NetworkPolicyPeer{PodSelector: b.Spec.Selector.DeepCopy()})),
	}
}

// BindingSecret is all that b's workload needs, in the layout of servicebinding.io.
func BindingSecret(b *v1alpha1.MongoDBBinding, db *v1alpha1.MongoDB, clusterDomain, password string, ca []byte) *corev1.Secret {
	// While the set changes size, these are the members that are in it and will stay.
	hosts := Hosts(db, clusterDomain, int(max(1, min(db.Spec.Members, db.Status.Members))))
	seeds := make([]string, len(hosts))
	for i, host := range hosts {
		seeds[i] = replset.Address(host)
	}
	uri := url.URL{
		Scheme: "mongodb", User: url.UserPassword(BindingAccount(b), password), Host: strings.Join(seeds, ","), Path: "/" + db.Spec.Database,
		RawQuery: url.Values{"replicaSet": {db.Name}, "authSource": {"admin"}, "tls": {"true"}}.Encode(),
	}
	return &corev1.Secret{
		ObjectMeta: bindingMeta(b),
		Type:       "servicebinding.io/mongodb",
		Data: map[string][]byte{
			"type":              []byte("mongodb"),
			"provider":          []byte(Manager),
			"uri":               []byte(uri.String()),
			"host":              []byte(hosts[0]),
			"port":              []byte(strconv.Itoa(replset.Port)),
			"database":          []byte(db.Spec.Database),
			replset.UsernameKey: []byte(BindingAccount(b)),
			replset.PasswordKey: []byte(password),
			"certificates":      ca,
			pki.CAKey:           ca,
		},
	}
}
