// Package rolling is the built-in scenario rolling.
package rolling

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	members = 3
	// rollPatience is for all members to restart in turn.
	rollPatience = 5 * time.Minute
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:              "rolling",
		Summary:           "Upgrade the engine, change the pods, evict them, grow their volumes and take bad changes back, all while clients read and write",
		Suite:             2,
		Needs:             []string{sdk.OpCreate},
		Engines:           evidence.Engines(),
		NeedsData:         true,
		UsesOlderDatabase: true,
		Heavy:             true,
		Timeout:           30 * time.Minute,
		Run: func(ctx context.Context, t *sdk.T) error {
			args := sdk.Args{Name: "db", Members: members, DeleteVolumes: true, Image: t.Image(evidence.RoleOlderDatabase)}
			return traffic.RunWith(ctx, t, args, func(ctx context.Context, tr *traffic.Session) { run{tr}.all(ctx) })
		},
	}.With(append([]sdk.Check{
		steps.MembersHealthy, checkUpgraded, checkCompatibility, checkApplied, checkResumed, checkOneAtATime, checkDrainMajority, checkDrainCompletes,
		checkImageContained, checkRestartSurvived, checkImageHealed, checkRequestContained, checkRequestHealed, checkGrown,
	}, check.HistoryChecks()...)...)
}

// run has the scenario's steps. Each reports whether it left the database verified, or untouched.
type run struct{ *traffic.Session }

func (r run) all(ctx context.Context) {
	for _, step := range []struct {
		name string
		take func(context.Context) bool
	}{
		{"upgrade the engine", r.upgradeEngine},
		{"change the pods", r.changePods},
		{"change the pods, and kill the operator midway", r.changePodsAndKill},
		{"evict all members", r.drain},
		{"ask for an image that cannot be pulled", r.badImage},
		{"ask for more CPU than any node has", r.badRequest},
		{"grow the volumes", r.growVolumes},
	} {
		r.Step(step.name)
		if !step.take(ctx) && !r.Usable(ctx) {
			return
		}
	}
}

// lacks skips the checks unless the profile has the operation.
func (r run) lacks(ctx context.Context, operation string, checks ...sdk.Check) bool {
	if r.Supports(operation) {
		return false
	}
	r.Abandon(ctx, fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, operation), checks...)
	return true
}

// with keeps the earlier parameters, for a profile that applies the whole resource each time.
func with(args sdk.Args, param, value string) sdk.Args {
	params := map[string]string{}
	maps.Copy(params, args.Params)
	params[param], args.Params = value, params
	return args
}

func (r run) container() string { return r.DB.Members[0].Container }

// pods returns the members' pods, those that are terminating too.
func (r run) pods(ctx context.Context) (pods []*corev1.Pod, err error) {
	var list corev1.PodList
	err = r.Client().List(ctx, &list, client.InNamespace(r.Namespace()))
	for i := range list.Items {
		if isMember(&list.Items[i], r.container()) {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods, err
}

// isMember leaves out a Job's pod, such as one that copies the data for a new member in a container of the same name.
func isMember(pod *corev1.Pod, container string) bool {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "Job" {
		return false
	}
	return pod.Labels[kube.LabelRole] == "" && kube.Container(pod, container).Name != ""
}

func those(pods []*corev1.Pod, match func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !match(pod) })
}

// await gives try the members' pods until it returns nil. It allows for a whole roll, but not for
// members that are all ready while nothing happens.
func (r run) await(ctx context.Context, what string, try func(context.Context, []*corev1.Pod) error) error {
	busy := time.Now()
	return sdk.Await(ctx, what, rollPatience, func(ctx context.Context) error {
		pods, err := r.pods(ctx)
		if err == nil {
			err = try(ctx, pods)
		}
		if len(pods) != members || len(those(pods, kube.PodReady)) != members {
			busy = time.Now()
		} else if err != nil && !wait.IsFinal(err) && !sdk.IsViolation(err) && time.Since(busy) > sdk.Patience {
			return wait.Final(&sdk.Stall{For: what + ", with every member ready", Last: err.Error(), Since: busy, Waited: time.Since(busy)})
		}
		return err
	})
}

func (r run) awaitServed(ctx context.Context) error {
	return sdk.AwaitEvent(ctx, "clients to be served", r.Server().FailoverPatience(), r.Clients.AwaitConfirmed)
}
