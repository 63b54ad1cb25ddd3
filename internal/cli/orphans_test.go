package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/orphan/orphantest"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
)

type orphanage struct {
	*orphantest.Cluster
	kubeconfig string
}

func newOrphanage(t *testing.T) orphanage {
	o := orphanage{&orphantest.Cluster{}, filepath.Join(t.TempDir(), "kubeconfig")}
	server := httptest.NewServer(o.Cluster)
	t.Cleanup(server.Close)
	require.NoError(t, os.WriteFile(o.kubeconfig, orphantest.Kubeconfig(server.URL), 0o600))
	// Whatever falls back to the environment ends at this server too.
	t.Setenv("KUBECONFIG", o.kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	o.Add("Namespace", "", "kube-system", "")
	o.Add("Namespace", "", "assay-system", "")
	return o
}

func (o orphanage) run(typed string, args ...string) (code int, stdout, stderr string) {
	var out, said bytes.Buffer
	args = slices.Concat([]string{"orphans", "--kubeconfig", o.kubeconfig, "--context", "test"}, args)
	return Run(args, Streams{In: strings.NewReader(typed), Out: &out, Err: &said}), out.String(), said.String()
}

func TestOrphansNeedsAnExplicitClusterAndSoundFlags(t *testing.T) {
	o := newOrphanage(t)
	for _, args := range [][]string{{"orphans"}, {"orphans", "--kubeconfig", o.kubeconfig}, {"orphans", "--context", "test"}} {
		code, _, stderr := onEvidence(args...)
		require.Equal(t, exitUsage, code)
		require.Contains(t, stderr, "the current context is never assumed")
	}
	code, _, stderr := onEvidence("orphans", "--in-cluster")
	require.Equal(t, exitUsage, code)
	require.Contains(t, stderr, "KUBERNETES_SERVICE_HOST")
	for want, args := range map[string][]string{
		"has no such context":           {"--context", "tset"},
		"missing.yaml":                  {"--kubeconfig", "missing.yaml"},
		"--in-cluster does not go with": {"--in-cluster"},
		"only with --reclaim":           {"claim/ns/a@1"},
		"cannot be negative":            {"--reclaim", "--min-age", "-1h"},
		"table, json or prometheus":     {"-o", "xml"},
		`"" is not the name`:            {"--reclaim", "--yes", "-n", ""},
		"there is no namespace typo":    {"--operator-namespace", "typo"},
		"--store gone.yaml":             {"--store", "gone.yaml"},
		"nothing with this id":          {"--reclaim", "--yes", ""},
	} {
		code, stdout, stderr := o.run("", args...)
		require.Equal(t, exitUsage, code, args)
		require.Empty(t, stdout)
		require.Contains(t, stderr, want)
	}
}

func TestOrphansDeletesOnlyWhenAskedAndConfirmed(t *testing.T) {
	o := newOrphanage(t)
	kept := o.AddClaim("ns", "kept", "1", "")
	code, stdout, _ := o.run("")
	require.Zero(t, code, "what is retained is no orphan")
	require.Contains(t, stdout, "0 orphaned, 1 retained")

	o.AddClaim("ns", "lost", "2", "Delete")
	for _, format := range []string{"table", "json", "prometheus"} {
		code, stdout, _ = o.run("yes\n", "-o", format)
		require.Equal(t, exitRejected, code)
		require.Contains(t, stdout, "orphaned")
	}
	for _, typed := range []string{"", "\n", "y\n", "no\n"} {
		code, _, stderr := o.run(typed, "--reclaim")
		require.Equal(t, exitUsage, code)
		require.Regexp(t, `(?s)data-lost-0.*these 1 items of the context test.*nothing was deleted`, stderr)
	}
	code, stdout, _ = o.run("", "--reclaim", "--yes", "--min-age", "72h")
	require.Equal(t, exitRejected, code)
	require.Contains(t, stdout, "the minimum age is 72h")
	require.Len(t, o.Names("PersistentVolumeClaim"), 2)

	code, stdout, _ = o.run("yes\n", "--reclaim")
	require.Zero(t, code)
	require.Contains(t, stdout, "reclaimed claim/ns/data-lost-0@")
	require.Equal(t, []string{"data-kept-0"}, o.Names("PersistentVolumeClaim"))

	named := []string{"--reclaim", "--yes", fmt.Sprintf("claim/ns/data-kept-0@%.8s", kept.GetUID())}
	pod := o.Add("Pod", "ns", "reader", `"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "data-kept-0"}}]}`)
	code, stdout, _ = o.run("", named...)
	require.Equal(t, exitRejected, code)
	require.Contains(t, stdout, "the pod reader mounts it")
	pod.SetNamespace("elsewhere")
	code, _, _ = o.run("", named...)
	require.Zero(t, code)
	require.Empty(t, o.Names("PersistentVolumeClaim"))
}

func TestOrphansGivesNoReportAfterAForbiddenLookup(t *testing.T) {
	o := newOrphanage(t)
	o.AddClaim("ns", "db", "1", "Delete")
	o.Before = func(r *http.Request) int {
		if strings.HasSuffix(r.URL.Path, "/mongodbs") {
			return http.StatusForbidden
		}
		return 0
	}
	code, stdout, stderr := o.run("", "--reclaim", "--yes")
	require.Equal(t, exitNoVerdict, code)
	require.Empty(t, stdout)
	require.Contains(t, stderr, "MongoDB: Forbidden")
	require.Len(t, o.Names("PersistentVolumeClaim"), 1)
}

func TestOrphansTakesAStoreFromAFile(t *testing.T) {
	o, bucket := newOrphanage(t), &storetest.Bucket{}
	s3 := httptest.NewServer(bucket)
	defer s3.Close()
	const uid = "00000000-0000-0000-0000-000000000001"
	bucket.Put("ns/db-"+uid+"/owner.json", []byte(`{"cluster": "destroyed", "namespace": "ns", "name": "db", "uid": "`+uid+`", "policy": "Delete"}`), 0)
	file := filepath.Join(t.TempDir(), "store.yaml")
	withBucket := func(name string) (int, string, string) {
		require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{apiVersion: v1, kind: Secret, metadata: {name: main}, data: {accessKeyID: aWQ=},
  stringData: {endpoint: %q, bucket: %q, secretAccessKey: key, toolsImage: tools}}`, s3.URL, name), 0o600))
		return o.run("", "--store", file, "--operator-namespace", "gone", "--operator-gone")
	}
	code, stdout, _ := withBucket(storetest.Name)
	require.Zero(t, code)
	require.Regexp(t, `(?s)Foreign.*prefix/main/ns/db-.*cluster destroyed`, stdout)
	zone := filepath.Join(t.TempDir(), "zone.yaml")
	require.NoError(t, os.WriteFile(zone, fmt.Appendf(nil, `{apiVersion: v1, kind: Secret, metadata: {name: corp},
  stringData: {server: %q, zone: example.test, keyName: assay, keySecret: c2VjcmV0}}`, s3.Listener.Addr()), 0o600))
	for flag, only := range map[string]string{"--store": file, "--zone": zone} {
		code, stdout, stderr := o.run("", flag, only, "--operator-namespace", "gone")
		require.Equal(t, exitUsage, code, flag)
		require.Empty(t, stdout)
		require.Regexp(t, "there is no namespace gone.*--operator-gone", stderr)
	}
	code, _, stderr := withBucket("")
	require.Equal(t, exitUsage, code)
	require.Contains(t, stderr, "bucket must be")
	code, _, stderr = withBucket("another")
	require.Equal(t, exitNoVerdict, code)
	require.Contains(t, stderr, "NoSuchBucket")
}
