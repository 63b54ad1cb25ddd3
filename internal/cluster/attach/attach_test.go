package attach

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value), text)
	return value
}

func TestLoadContextFollowsKubectlButForTheCurrentContext(t *testing.T) {
	write := func(name string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte("current-context: "+name+"\ncontexts: [{name: "+name+", context: {cluster: "+name+"}}]\n"+
			"clusters: [{name: "+name+", cluster: {server: 'http://"+name+".invalid'}}]\n"), 0o600))
		return path
	}
	t.Setenv("KUBECONFIG", write("a")+":"+write("b"))
	config, err := LoadContext("", "b")
	require.NoError(t, err)
	require.Equal(t, "http://b.invalid", config.Host)
	_, err = LoadContext("", "")
	require.ErrorContains(t, err, "has a, b")
	_, err = LoadContext(write("c"), "a")
	require.ErrorContains(t, err, "no such context; the kubeconfig has c")
}

func TestOnlyTheVeryObjectCountsAsMade(t *testing.T) {
	object := func(name, uid, run, stamp string) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{Name: name, UID: types.UID(uid), Labels: map[string]string{kube.LabelRun: run}, Annotations: map[string]string{annotationMade: stamp}}
	}
	require.True(t, made(object("a", "1", "run", "1")))
	require.True(t, made(object("a", "1", "run", "name:a")), "the harness was killed before it knew the UID")
	require.False(t, made(object("a", "2", "run", "1")), "a copy")
	require.False(t, made(object("b", "2", "run", "name:a")), "a copy")
	require.False(t, made(object("a", "1", "", "1")), "someone took the label off to keep it")
	require.False(t, made(object("a", "1", "run", "")), "a run with --lab")
}

func TestDefaultClass(t *testing.T) {
	class := func(name string, age time.Duration, policy corev1.PersistentVolumeReclaimPolicy) storagev1.StorageClass {
		return storagev1.StorageClass{ReclaimPolicy: &policy, ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.NewTime(time.Now().Add(-age)), Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		}}
	}
	_, err := defaultClass([]storagev1.StorageClass{{}})
	require.ErrorContains(t, err, "none is marked")
	_, err = defaultClass([]storagev1.StorageClass{class("old", time.Hour, "Delete"), class("new", 0, "Retain")})
	require.ErrorContains(t, err, "new has the reclaim policy Retain")
	name, err := defaultClass([]storagev1.StorageClass{class("old", time.Hour, "Retain"), class("new", 0, "Delete")})
	require.NoError(t, err)
	require.Equal(t, "new", name)
}

func TestPulled(t *testing.T) {
	judge := func(status string) error {
		return pulled(parse[corev1.Pod](t, "spec: {containers: [{name: c}]}\nstatus: {containerStatuses: [{name: c, "+status+"}]}"),
			[]evidence.Image{{Role: "operator", Reference: "r/operator@sha256:aa", Manifest: "sha256:aa", Config: "sha256:cc"}},
			func(imageID, _ string) bool { return imageID == "index@sha256:dd" })
	}
	require.NoError(t, judge("imageID: 'other/name@sha256:aa'"))
	require.NoError(t, judge("imageID: 'sha256:cc'"))
	require.NoError(t, judge("imageID: 'index@sha256:dd'"))
	require.NoError(t, judge("state: {waiting: {reason: CreateContainerError}}"), "CRI-O gives no digest")
	require.True(t, wait.IsFinal(judge("imageID: 'r/operator@sha256:bb'")))
	require.True(t, wait.IsFinal(judge("state: {waiting: {reason: ErrImagePull}}")))
	pending := judge("state: {waiting: {reason: ContainerCreating}}")
	require.ErrorContains(t, pending, "ContainerCreating")
	require.False(t, wait.IsFinal(pending))
	injected := parse[corev1.Pod](t, "spec: {initContainers: [{name: mesh}], containers: [{name: c}]}")
	require.ErrorContains(t, pulled(injected, make([]evidence.Image, 1), nil), "added 1 containers")
}
