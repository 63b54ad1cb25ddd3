package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/run/preflight"
)

// providerVariable is the one that kind's own command line reads.
const providerVariable = "KIND_EXPERIMENTAL_PROVIDER"

// newProvider returns one whose engine has answered, and the clusters that it has.
func newProvider() (*kindcluster.Provider, []string, error) {
	var engine kindcluster.ProviderOption
	switch name := os.Getenv(providerVariable); name {
	case "":
		var err error
		if engine, err = kindcluster.DetectNodeProvider(); err != nil {
			return nil, nil, errors.New("none of docker, podman and nerdctl is on PATH")
		}
	case "docker":
		engine = kindcluster.ProviderWithDocker()
	case "podman":
		engine = kindcluster.ProviderWithPodman()
	case "nerdctl", "finch", "nerdctl.lima":
		engine = kindcluster.ProviderWithNerdctl(name)
	default:
		return nil, nil, fmt.Errorf("%s is %q; use docker, podman or nerdctl", providerVariable, name)
	}
	provider := kindcluster.NewProvider(engine)
	names, err := provider.List()
	return provider, names, explain(err)
}

// Engine reads whether there is a container engine for kind's nodes.
func Engine() evidence.Reading {
	_, _, err := newProvider()
	return preflight.Reading("engine", "a running Docker, Podman or nerdctl that this user may use", "one answers", err)
}

// explain adds the end of a failed command's output, which kind's errors leave out.
func explain(err error) error {
	failed := kindexec.RunErrorForError(err)
	if failed == nil || len(failed.Output) == 0 {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(failed.Output)), "\n")
	return fmt.Errorf("%w: %s", err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
}

// imageOf asks the engine which image a node runs. Kind has no call for that, and does not tell which engine it found.
func imageOf(ctx context.Context, node string) (string, error) {
	for _, engine := range []string{os.Getenv(providerVariable), "docker", "nerdctl", "finch", "podman"} {
		if _, err := exec.LookPath(engine); err != nil {
			continue
		}
		id, err := kindexec.Output(kindexec.CommandContext(ctx, engine, "inspect", "--format", "{{.Image}}", node))
		if err == nil {
			return strings.TrimSpace(string(id)), nil
		}
	}
	return "", fmt.Errorf("no container engine says which image the node %s runs", node)
}
