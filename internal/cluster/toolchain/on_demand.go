package toolchain

import (
	"context"
	_ "embed"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/cluster/kubeversion"
)

var (
	//go:embed pins/kubernetes.txt
	kubernetesPins string
	//go:embed pins/lab.txt
	labPins string
	//go:embed pins/mongodb.txt
	mongodbPins string
	//go:embed pins/mongotools.txt
	mongoToolsPins string
	//go:embed pins/seaweedfs.txt
	seaweedPins string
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

// EnsureMongoDB returns tools with nothing but mongod.
func EnsureMongoDB(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "mongodb", "MongoDB", condaPackages(mongodbPins), "mongod"), progress)
}

// EnsureMongoTools returns tools with nothing but mongodump and mongorestore.
func EnsureMongoTools(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "mongotools", "MongoDB's tools", condaPackages(mongoToolsPins), "mongodump", "mongorestore"), progress)
}

// EnsureSeaweedFS returns tools with nothing but weed.
func EnsureSeaweedFS(ctx context.Context, cache string, progress io.Writer) (*Tools, error) {
	return ensureEnvironment(ctx, cache, environment(cache, "seaweedfs", "SeaweedFS", condaPackages(seaweedPins), "weed"), progress)
}

// Kubectl returns the path of the newest kubectl.
func Kubectl(ctx context.Context, cache string, progress io.Writer) (string, error) {
	part := environment(cache, "kubectl", "kubectl", kubernetesPackages(kubeversion.Default, "client"), "kubectl")
	_, err := ensureEnvironment(ctx, cache, part, progress)
	return filepath.Join(part.dir, "bin", "kubectl"), err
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

func (t *Tools) useKubernetes(ctx context.Context, version string, progress io.Writer) (err error) {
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

func labPart(cache string) part {
	return environment(cache, "lab", "runc and CoreDNS", condaPackages(labPins), "runc", "coredns")
}

func kubernetesPackages(version string, parts ...string) []string {
	return slices.DeleteFunc(condaPackages(kubernetesPins), func(pin string) bool {
		return strings.HasPrefix(pin, "kubernetes-") && !slices.ContainsFunc(parts, func(part string) bool {
			return strings.HasPrefix(pin, "kubernetes-"+part+"="+version+".")
		})
	})
}
