// Package render turns a Helm chart or a kustomize folder into manifests, with those projects' own programs.
package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/cluster/toolchain"
)

const (
	// Namespace is the one that a chart is rendered for. Each installation puts its own in its place.
	Namespace = "assay-release-namespace"

	defaultRelease = "operator"
	// timeout ends a template that loops, or a remote base that does not answer.
	timeout = 2 * time.Minute
)

// IsChart says whether a path is a chart's folder or its package.
func IsChart(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz") || exists(path, "Chart.yaml")
}

// IsKustomization says whether kustomize would build a folder.
func IsKustomization(path string) bool {
	return exists(path, "kustomization.yaml") || exists(path, "kustomization.yml") || exists(path, "Kustomization")
}

func exists(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

// Chart returns what helm would install on a version of Kubernetes. That version and release may be empty.
func Chart(path string, values []string, release, kubernetes string) ([]byte, error) {
	args := []string{
		"template", "--include-crds", "--skip-tests", "--namespace=" + Namespace,
		"--kube-version=" + cmp.Or(kubernetes, kubeversion.Default) + ".0",
	}
	// Helm would take a missing file for a repository's chart, or for an address.
	for i, file := range slices.Concat(values, []string{path}) {
		absolute, err := filepath.Abs(file)
		if err == nil {
			_, err = os.Stat(absolute)
		}
		switch {
		case err != nil:
			return nil, err
		case i < len(values):
			args = append(args, `--values="`+strings.ReplaceAll(absolute, `"`, `""`)+`"`) // Helm splits the flag as CSV.
		default:
			args = append(args, "--", cmp.Or(release, defaultRelease), absolute)
		}
	}
	return run(toolchain.EnsureRenderers, "helm", args...)
}

// Kustomization returns what kustomize builds of a folder.
func Kustomization(path string) ([]byte, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if !IsKustomization(absolute) {
		return nil, fmt.Errorf("%s is not a folder with a kustomization.yaml", path)
	}
	manifests, err := run(toolchain.EnsureRenderers, "kustomize", "build", absolute)
	// Until 2023 kubebuilder wrote patches as a list of files, which kustomize 5 refuses.
	if err != nil && strings.Contains(err.Error(), "Kustomization.patches of type types.Patch") {
		return run(toolchain.EnsureKustomize4, "kubectl", "kustomize", absolute)
	}
	return manifests, err
}

func run(install func(context.Context, string, io.Writer) (*toolchain.Tools, error), program string, args ...string) ([]byte, error) {
	cache, err := toolchain.CacheDir()
	if err != nil {
		return nil, err
	}
	tools, err := install(context.Background(), cache, os.Stderr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), timeout, fmt.Errorf("it did not end within %s", timeout))
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, tools.Path(program), args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "KUBECONFIG="+os.DevNull), &complaint, time.Second
	manifests, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", program, args[0], cmp.Or(context.Cause(ctx), err), bytes.TrimSpace(complaint.Bytes()))
	}
	return manifests, nil
}

// LeftOut says whether an object of a chart is no part of an installation: a hook for another event,
// or one that runs a pod. Assay makes the certificates and waits for the operator, as most such pods do.
func LeftOut(o *unstructured.Unstructured) bool {
	hook, isHook := o.GetAnnotations()["helm.sh/hook"]
	return isHook && (!strings.Contains(hook, "-install") || o.GetKind() == "Job" || o.GetKind() == "Pod")
}
