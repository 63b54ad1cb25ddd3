//go:build e2e

package lab

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/image"
)

func (u user) dial(pod, address string) string {
	u.t.Helper()
	return u.exec(pod, "dial", "tcp,"+address+",20s")
}

func TestNetwork(t *testing.T) {
	u := sharedUser(t)
	ip := u.start(
		guest{name: "near", node: "node-1"},
		guest{name: "far", node: "node-2", app: "far", spec: "hostname: far, subdomain: headless,"},
		guest{name: "node", node: "node-1", spec: "hostNetwork: true,"},
	)
	seen := "seen as " + ip["near"]
	assert.Equal(t, seen, u.dial("near", ip["far"]+":8080"), "traffic crosses nodes with its own address")

	// A name is unknown until its Service exists.
	assert.Contains(t, u.dial("near", "far.headless:8080"), "no such host")
	u.apply(`{apiVersion: v1, kind: Service, metadata: {name: balanced}, spec: {selector: {app: far}, ports: [{port: 80, targetPort: second}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {selector: {app: far}, clusterIP: None}}`)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, seen, u.dial("near", "far.headless:8080"))
		assert.Equal(c, seen, u.dial("near", "balanced."+u.namespace+".svc.cluster.local:80"))
		assert.Contains(c, u.dial("far", "balanced:80"), "seen as", "a pod reaches itself by its Service")
	}, patience, tick)

	// Every way out would be a link or a route of the outer namespace.
	outer := fmt.Sprintf("/proc/%d/net/", processNamed(t, u.lab.spec, initRole))
	assert.ElementsMatch(t, []string{"Inter-|", "face", "lo:", "lab0:", "node-1:", "node-2:"}, column(t, outer+"dev", 0))
	assert.NotContains(t, column(t, outer+"route", 1), "00000000", "there is no default route")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	assert.Contains(t, u.dial("node", listener.Addr().String()), "connection refused", "a node's loopback is not the host's")
	assert.Contains(t, u.dial("near", "outside.test:80"), "no such host")
}

func column(t *testing.T, path string, n int) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var words []string
	for line := range strings.Lines(string(content)) {
		words = append(words, strings.Fields(line)[n])
	}
	return words
}

func TestAVolumeKeepsItsDataUntilItIsReclaimed(t *testing.T) {
	u := sharedUser(t)
	u.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	g := guest{
		name: "writer", node: "node-2", args: "write, /data/file, kept",
		spec: "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],", container: "volumeMounts: [{name: data, mountPath: /data}],",
	}
	u.apply(u.pod(g))
	u.await("--for=jsonpath={.status.phase}=Succeeded", "pod/writer")
	g.name, g.args = "reader", "read, /data/file"
	u.apply(u.pod(g))
	u.await("--for=jsonpath={.status.phase}=Succeeded", "pod/reader")
	assert.Equal(t, "kept", u.kubectl("logs", "reader"))

	volume := "pv/" + u.get("pvc/data", ".spec.volumeName")
	dir := filepath.Join(u.lab.Dir(), nodesName, "node-2", u.get(volume, ".spec.local.path"))
	require.FileExists(t, filepath.Join(dir, "file"))
	u.kubectl("delete", "pod/writer", "pod/reader", "pvc/data")
	u.await("--for=delete", volume)
	assert.NoDirExists(t, dir)
}

func TestRBACIsOn(t *testing.T) {
	u := sharedUser(t)
	server, err := u.try("", "config", "view", "--minify", "--raw", "-o", "jsonpath={.clusters[0]}")
	require.NoError(t, err)
	account := u
	account.kubeconfig += ".account"
	config := fmt.Sprintf(`{clusters: [%s], users: [{name: u, user: {token: %s}}], current-context: c,
  contexts: [{name: c, context: {cluster: assay-%s, user: u}}]}`, server, u.kubectl("create", "token", "default"), u.lab.Name())
	require.NoError(t, os.WriteFile(account.kubeconfig, []byte(config), 0o600))

	_, err = account.try("", "get", "secrets")
	require.ErrorContains(t, err, "Forbidden")
	u.kubectl("create", "role", "reader", "--verb=list", "--resource=secrets")
	u.kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount="+u.namespace+":default")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := account.try("", "get", "secrets")
		assert.NoError(c, err)
	}, patience, tick)
}

func TestAPrivilegedPodSeesItsNodeAndNoFurther(t *testing.T) {
	u := sharedUser(t)
	u.start(guest{name: "agent", node: "node-1", spec: "hostPID: true,", container: "securityContext: {privileged: true, runAsUser: 0},"})
	names := strings.Fields(u.exec("agent", "read", "/proc/[0-9]*/comm"))
	assert.Subset(t, names, []string{"kubelet", "containerd"})
	assert.NotContains(t, names, "kube-apiserver")
	procs := "/proc/1/root/sys/fs/cgroup/freezer/kubepods/*/*/*/cgroup.procs"
	if u.lab.spec.Cgroup.V2 {
		procs = strings.Replace(procs, "freezer/", "", 1)
	}
	assert.NotEmpty(t, u.exec("agent", "read", procs))
}

func TestBuiltinToolsRunWithTheirDigests(t *testing.T) {
	u := sharedUser(t)
	options, err := testOptions(t.Context())
	require.NoError(t, err)
	for _, c := range []struct {
		role                image.Role
		program, flag, want string
	}{
		{image.Mongod, "mongod", "--version", "v8.0.23"},
		{image.MongoTools, "mongodump", "--version", "100.13.0"},
		{image.MongoTools, "mongorestore", "--version", "100.13.0"},
		{image.S3, "weed", "version", "4.09"},
	} {
		pin, err := options.Store.Builtin(t.Context(), c.role, image.Sources{})
		require.NoError(t, err)
		u.kubectl("run", c.program, "--image", pin.Reference, "--image-pull-policy=Always", "--restart=Never", "--", c.program, c.flag)
		u.await("--for=jsonpath={.status.phase}=Succeeded", "pod/"+c.program)
		assert.Contains(t, u.kubectl("logs", c.program), c.want)
		assert.Equal(t, pin.Reference, u.get("pod/"+c.program, ".status.containerStatuses[0].imageID"))
	}
}
