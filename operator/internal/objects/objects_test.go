package objects

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
)

func sample() *v1alpha1.MongoDB {
	return &v1alpha1.MongoDB{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db", UID: "uid"},
		Spec:       v1alpha1.MongoDBSpec{Members: 3, Image: "mongo:8", Storage: v1alpha1.StorageSpec{Size: "1Gi"}},
	}
}

func build(t *testing.T, edit func(*v1alpha1.MongoDBSpec)) *appsv1.StatefulSet {
	t.Helper()
	db := sample()
	edit(&db.Spec)
	set, err := StatefulSet(db, "operator:1")
	require.NoError(t, err)
	return set
}

func unchanged(*v1alpha1.MongoDBSpec) {}

func memory(limit string) func(*v1alpha1.MongoDBSpec) {
	return func(s *v1alpha1.MongoDBSpec) {
		s.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}
	}
}

func TestEverythingCarriesOrSelectsTheOwnersUID(t *testing.T) {
	set, service, budget := build(t, unchanged), Service(sample()), DisruptionBudget(sample())
	for _, labels := range []map[string]string{
		set.Labels, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels, set.Spec.VolumeClaimTemplates[0].Labels,
		service.Labels, service.Spec.Selector, budget.Labels, budget.Spec.Selector.MatchLabels,
	} {
		require.Equal(t, "uid", labels[v1alpha1.OwnerUIDLabel])
	}
	require.Empty(t, set.Spec.VolumeClaimTemplates[0].OwnerReferences, "the garbage collector could delete data")
	require.Nil(t, set.Spec.PersistentVolumeClaimRetentionPolicy)
}

func TestWhatRestartsMembers(t *testing.T) {
	template := func(edit func(*v1alpha1.MongoDBSpec)) string {
		return build(t, edit).Spec.Template.Annotations[TemplateAnnotation]
	}
	for name, c := range map[string]struct {
		edit     func(*v1alpha1.MongoDBSpec)
		restarts bool
	}{
		"image":    {func(s *v1alpha1.MongoDBSpec) { s.Image = "mongo:9" }, true},
		"limit":    {memory("2Gi"), true},
		"members":  {func(s *v1alpha1.MongoDBSpec) { s.Members = 5 }, false},
		"renewal":  {func(s *v1alpha1.MongoDBSpec) { s.TLS.LeafGeneration, s.TLS.CAGeneration = 1, 1 }, false},
		"deletion": {func(s *v1alpha1.MongoDBSpec) { s.Storage.DeletionPolicy = v1alpha1.Delete }, false},
	} {
		require.Equal(t, c.restarts, template(c.edit) != template(unchanged), name)
	}
}

func TestMongodIsSizedToItsContainer(t *testing.T) {
	args := func(edit func(*v1alpha1.MongoDBSpec)) []string {
		return build(t, edit).Spec.Template.Spec.Containers[0].Args
	}
	require.Contains(t, args(memory("512Mi")), "--wiredTigerCacheSizeGB=0.25")
	require.Contains(t, args(memory("8Gi")), "--wiredTigerCacheSizeGB=3.50")
	require.Contains(t, args(unchanged), "--oplogSize=102")
	require.Contains(t, args(func(s *v1alpha1.MongoDBSpec) { s.Storage.Size = "4Ti" }), "--oplogSize=51200")
}

func TestMembersGetNoSecretThatTheyDoNotNeed(t *testing.T) {
	var mounted []string
	for _, v := range build(t, unchanged).Spec.Template.Spec.Volumes {
		if v.Secret != nil {
			mounted = append(mounted, v.Secret.SecretName)
		}
	}
	require.ElementsMatch(t, []string{"db-member-tls", "db-member-keyfile", "db-monitor"}, mounted)
}
