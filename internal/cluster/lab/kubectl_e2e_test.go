//go:build e2e

package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/image"
)

const (
	patience = 2 * time.Minute
	tick     = 100 * time.Millisecond
	// guestProgram is where the image that guestImage makes has this test binary.
	guestProgram = "/assay-operator"
)

// guestImage is stored after the shared lab has started, which its registry must cope with.
var guestImage = sync.OnceValues(func() (image.Pin, error) {
	options, err := testOptions(context.Background())
	if err != nil {
		return image.Pin{}, err
	}
	archive, err := os.CreateTemp("", "guest-*.tar")
	if err != nil {
		return image.Pin{}, err
	}
	defer func() { _, _ = archive.Close(), os.Remove(archive.Name()) }()
	if _, err := image.WriteOperatorArchive(context.Background(), "/proc/self/exe", archive); err != nil {
		return image.Pin{}, err
	}
	return options.Store.Import(context.Background(), archive.Name())
})

// user works in one namespace of a lab as a person would, with kubectl from the host.
type user struct {
	t                     *testing.T
	lab                   *Lab
	kubeconfig, namespace string
}

func newUser(t *testing.T, l *Lab, kubeconfig []byte) user {
	t.Helper()
	u := user{t: t, lab: l, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), namespace: "lab-" + strings.ToLower(rand.Text()[:8])}
	require.NoError(t, os.WriteFile(u.kubeconfig, kubeconfig, 0o600))
	u.kubectl("create", "namespace", u.namespace)
	u.await("--for=create", "serviceaccount/default")
	return u
}

// sharedUser works in the lab that ASSAY_TEST_LAB names.
func sharedUser(t *testing.T) user {
	t.Helper()
	l, err := Open(os.Getenv("ASSAY_TEST_LAB"))
	require.NoError(t, err, "ASSAY_TEST_LAB must name a running lab")
	u := newUser(t, l, l.Kubeconfig())
	t.Cleanup(func() {
		u.kubectl("delete", "namespace", u.namespace, "--wait=false")
		require.NoError(t, l.Close())
	})
	return u
}

func (u user) try(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience+time.Minute)
	defer cancel()
	flags := []string{"--kubeconfig", u.kubeconfig, "--cache-dir", u.kubeconfig + ".cache", "--namespace", u.namespace}
	kubectl, err := toolchain.Kubectl(ctx, u.lab.spec.Tools.Cache, os.Stderr)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, kubectl, append(flags, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output)), err
}

func (u user) kubectl(args ...string) string {
	u.t.Helper()
	output, err := u.try("", args...)
	require.NoError(u.t, err)
	return output
}

func (u user) apply(manifests ...string) {
	u.t.Helper()
	_, err := u.try("---\n"+strings.Join(manifests, "\n---\n"), "apply", "--validate=false", "-f", "-")
	require.NoError(u.t, err)
}

func (u user) await(args ...string) {
	u.t.Helper()
	if _, err := u.try("", append([]string{"wait", "--timeout", patience.String()}, args...)...); err != nil {
		require.NoError(u.t, err, u.kubectl("get", "pods,events"))
	}
}

func (u user) get(object, path string) string {
	u.t.Helper()
	return u.kubectl("get", object, "-o", "jsonpath={"+path+"}")
}

func (u user) exec(pod string, args ...string) string {
	u.t.Helper()
	return u.kubectl(append([]string{"exec", pod, "--", guestProgram}, args...)...)
}

// guest describes a pod that runs this test binary, by default as a server.
type guest struct {
	name, node, app string
	args            string
	// spec and container are further fields, each ending in a comma.
	spec, container string
}

func (u user) pod(g guest) string {
	u.t.Helper()
	pin, err := guestImage()
	require.NoError(u.t, err)
	if g.args == "" {
		g.args = "serve"
		g.container += "readinessProbe: {tcpSocket: {port: 8083}, periodSeconds: 1},"
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %q}}, spec: {%s
  nodeSelector: {kubernetes.io/hostname: %s}, restartPolicy: Never, terminationGracePeriodSeconds: 1,
  containers: [{%s name: guest, image: "elsewhere.test/any/name@%s", args: [%s], ports: [{name: second, containerPort: 8081}]}]}}`,
		g.name, g.app, g.spec, g.node, g.container, pin.Manifest, g.args)
}

// start runs servers and returns their addresses by name.
func (u user) start(servers ...guest) map[string]string {
	u.t.Helper()
	var manifests []string
	for _, g := range servers {
		manifests = append(manifests, u.pod(g))
	}
	u.apply(manifests...)
	addresses := map[string]string{}
	for _, g := range servers {
		u.await("--for=condition=Ready", "pod/"+g.name)
		addresses[g.name] = u.get("pod/"+g.name, ".status.podIP")
	}
	return addresses
}
