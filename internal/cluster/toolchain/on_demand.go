package toolchain

import (
	"context"
	_ "embed"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/cluster/kubeversion"
)

var (
	//go:embed pins/kubernetes.txt
	kubernetesPins string
	//go:embed pins/mongodb7.txt
	mongodb7Pins string
	//go:embed pins/postgres.txt
	postgresPins string
	//go:embed pins/renderers.txt
	rendererPins string
)

// PostgresPrograms are those of PostgreSQL's programs that a member, its operator or a backup may run.
var PostgresPrograms = []string{
	"postgres", "initdb", "pg_ctl", "pg_basebackup", "pg_rewind", "pg_controldata", "pg_isready", "pg_archivecleanup",
	"psql", "pg_dump", "pg_dumpall", "pg_restore",
}

// EnsureMongoDB7 returns tools with nothing but the mongod of MongoDB 7.0, which only an engine upgrade needs.
func EnsureMongoDB7(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "mongodb7", "MongoDB 7.0", condaPackages(mongodb7Pins), "mongod"), progress)
}

// EnsurePostgres returns tools with nothing but PostgreSQL's programs, which only a run with that engine needs.
func EnsurePostgres(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "postgres", "PostgreSQL", condaPackages(postgresPins), PostgresPrograms...), progress)
}

// EnsureRenderers returns tools with nothing but helm and kustomize.
func EnsureRenderers(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "renderers", "Helm and kustomize", condaPackages(rendererPins), "helm", "kustomize"), progress)
}

// EnsureKustomize4 returns tools with nothing but the kubectl of 1.24, which has that kustomize inside.
func EnsureKustomize4(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "kustomize4", "kustomize 4", kubernetesPackages("1.24", "client"), "kubectl"), progress)
}

// UseKubernetes installs a version for a lab, unless it is empty or the default.
func (t *Tools) UseKubernetes(ctx context.Context, version string, progress io.Writer) (err error) {
	if version == "" || version == kubeversion.Default {
		return nil
	}
	if t.Kubernetes, err = t.ensureKubernetes(ctx, version, progress); err != nil {
		return err
	}
	t.KubernetesVersion, t.KubeProxy = version, t.Kubernetes
	if !kubeversion.AtLeast(version, firstWithNftables) {
		t.KubeProxy, err = t.ensureKubernetes(ctx, firstWithNftables, progress)
	}
	return err
}

// firstWithNftables lends its kube-proxy to older versions, whose own would need iptables on the host.
// A much newer one would ask their apiserver for what it does not know.
const firstWithNftables = "1.31"

func (t *Tools) ensureKubernetes(ctx context.Context, version string, progress io.Writer) (dir string, err error) {
	if err := kubeversion.Check(version); err != nil {
		return "", err
	}
	part := environment(t.Cache, "kubernetes-"+version, "Kubernetes "+version, kubernetesPackages(version, "node", "server"),
		"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy")
	_, err = ensureEnvironment(ctx, t.Cache, part, progress)
	return part.dir, err
}

func kubernetesPackages(version string, parts ...string) []string {
	return slices.DeleteFunc(condaPackages(kubernetesPins), func(pin string) bool {
		return strings.HasPrefix(pin, "kubernetes-") && !slices.ContainsFunc(parts, func(part string) bool {
			return strings.HasPrefix(pin, "kubernetes-"+part+"="+version+".")
		})
	})
}
