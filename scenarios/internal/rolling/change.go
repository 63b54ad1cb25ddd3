package rolling

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/sdk"
)

// change is something that the database's container is to have in every member's pod.
type change struct {
	name string
	in   func(corev1.Container) bool
}

// nextCPU asks for a little more than the members have, and says what they will then have.
func (r run) nextCPU(ctx context.Context) (change, error) {
	pods, err := r.pods(ctx)
	var most int64
	for _, pod := range pods {
		requests := kube.Container(pod, r.container()).Resources.Requests
		most = max(most, requests.Cpu().MilliValue())
	}
	cpu := resource.NewMilliQuantity(most+1, resource.DecimalSI)
	r.Args = with(r.Args, "cpu", cpu.String())
	return change{"the CPU request " + cpu.String(), func(c corev1.Container) bool { return c.Resources.Requests.Cpu().Cmp(*cpu) == 0 }}, err
}

// split sorts the pods by whether they have the change.
func (c change) split(pods []*corev1.Pod, container string) (changed, unchanged []string) {
	for _, pod := range pods {
		if c.in(kube.Container(pod, container)) {
			changed = append(changed, pod.Name)
		} else {
			unchanged = append(unchanged, pod.Name)
		}
	}
	return changed, unchanged
}

// finish does not take the operator's word that a change is done.
func (r run) finish(ctx context.Context, op sdk.Operation, c change) (observed string, err error) {
	if err := op.Wait(ctx); err != nil {
		return "", err
	}
	if err := r.await(ctx, "every member to have "+c.name, func(_ context.Context, pods []*corev1.Pod) error {
		if changed, unchanged := c.split(pods, r.container()); len(unchanged) > 0 || len(changed) < members {
			return fmt.Errorf("the operator is done, but %v have it and %v do not", changed, unchanged)
		}
		if len(those(pods, kube.PodReady)) < members {
			return errors.New(kube.DescribePods(pods))
		}
		return nil
	}); err != nil {
		return "", err
	}
	observed, err = r.Verify(ctx)
	return "every member has " + c.name + "; " + observed, err
}

// oneAtATime records a check on a change, and roll.one-at-a-time on how it was made.
func (r run) oneAtATime(ctx context.Context, during string, c sdk.Check, judge func() (string, error)) bool {
	stop := watchMembers(ctx, r.Fixture, r.DB)
	defer stop() //nolint:errcheck // for a panic
	var outcome error
	passed := r.Judge(ctx, c, func() (observed string, _ error) {
		observed, outcome = judge()
		return observed, outcome
	})
	r.Judge(ctx, checkOneAtATime, func() (string, error) {
		stopped, err := stop()
		if errors.Is(outcome, errNotRolled) {
			err = errNotRolled
		} else if err == nil && !passed {
			err = errors.New("it was not seen to its end")
		}
		if err != nil {
			return "", fmt.Errorf("during %s: %w", during, err)
		}
		return fmt.Sprintf("during %s, the members that stopped were %v, each while the others served", during, stopped), nil
	})
	return passed
}

func (r run) changePods(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpChangeCPU, checkApplied, checkOneAtATime) {
		return true
	}
	return r.oneAtATime(ctx, "the change", checkApplied, func() (string, error) {
		c, err := r.nextCPU(ctx)
		if err != nil {
			return "", err
		}
		op, err := r.Start(ctx, sdk.OpChangeCPU, r.Args)
		if err != nil {
			return "", err
		}
		return r.finish(ctx, op, c)
	})
}

func (r run) changePodsAndKill(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpChangeCPU, checkResumed) {
		return true
	}
	return r.oneAtATime(ctx, "the interrupted change", checkResumed, func() (string, error) {
		c, err := r.nextCPU(ctx)
		if err != nil {
			return "", err
		}
		var op sdk.Operation
		kill, err := r.Faults.KillOperator(ctx, func(ctx context.Context) (err error) {
			if op, err = r.Start(ctx, sdk.OpChangeCPU, r.Args); err != nil {
				return err
			}
			return r.await(ctx, "a first member to have "+c.name, func(_ context.Context, pods []*corev1.Pod) error {
				if changed, _ := c.split(pods, r.container()); len(changed) == 0 {
					return errors.New("none has it")
				}
				return nil
			})
		})
		if err != nil {
			return "", err
		}
		pods, unlisted := r.pods(ctx)
		_, left := c.split(slices.DeleteFunc(pods, terminating), r.container())
		if err := sdk.Under(ctx, func() error { return r.Clients.AwaitAttempts(ctx) }, kill); err != nil {
			return "", err
		}
		observed, err := r.finish(ctx, op, c)
		if err == nil && len(left) == 0 {
			err = errors.Join(errors.New("no member was seen to be left to do when the operator was killed"), unlisted)
		}
		return fmt.Sprintf("the operator was killed with %v left to do; %s", left, observed), err
	})
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }
