package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/lab/crilog"
)

var _ cluster.Local = (*Lab)(nil)

// onNode returns where the host sees a path under a node's /var/lib or /var/log.
func (l *Lab) onNode(node string, path ...string) string {
	return filepath.Join(append([]string{l.spec.Dir, nodesName, node}, path...)...)
}

// OpenLog finds the file by the link that a kubelet names after the container's id.
func (l *Lab) OpenLog(ctx context.Context, c cluster.Container, follow bool) (io.ReadCloser, error) {
	_, id, _ := strings.Cut(c.ID, "://")
	file, err := os.Readlink(l.onNode(c.Node, "var/log/containers", fmt.Sprintf("%s_%s_%s-%s.log", c.Pod, c.Namespace, c.Name, id)))
	if err != nil {
		return nil, err
	}
	return crilog.Open(ctx, l.onNode(c.Node, file), follow)
}

// DialVolume goes by an open folder, since the whole path is longer than a socket's address can be.
func (l *Lab) DialVolume(ctx context.Context, pod *corev1.Pod, volume, socket string) (net.Conn, error) {
	dir, err := os.Open(l.onNode(pod.Spec.NodeName, "var/lib/kubelet/pods", string(pod.UID), "volumes/kubernetes.io~empty-dir", volume))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return new(net.Dialer).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socket))
}
