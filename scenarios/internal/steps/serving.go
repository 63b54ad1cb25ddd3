package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// ErrDown is a member that was shown not to serve. Any other error leaves that open.
var ErrDown = errors.New("was down")

// AskMember returns nil if a pod's member is a primary or a replica. It goes to the pod's address, since DNS lags behind a new pod.
func AskMember(ctx context.Context, db *sdk.Database, pod *corev1.Pod) error {
	i := slices.Index(sdk.PodNames(db.Members), pod.Name)
	if i < 0 && db.Service != "" {
		i = 0 // members that are reached by their addresses all have the same port
	} else if i < 0 {
		// A pod of a new name has no known host, so its readiness must do.
		if !kube.PodReady(pod) {
			return fmt.Errorf("%w (%s)", ErrDown, kube.DescribePod(pod))
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	standing, err := engines.Of(db).Standing(ctx, db.Members[i], pod.Status.PodIP)
	if err == nil && !standing.Serves {
		return fmt.Errorf("%w (its server did not listen yet, or was neither a primary nor a replica)", ErrDown)
	}
	return err
}
