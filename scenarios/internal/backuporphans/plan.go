package backuporphans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/sdk"
)

const (
	planSeconds = 1
	// planSilence is how long a stopped plan must leave a running recreated database alone.
	planSilence = 4 * planSeconds * time.Second
)

// planWatch is what is known of the source's plan.
type planWatch struct {
	err error
	// fired and keys are its backup resources, and the bucket's objects, when it said that it had stopped.
	fired, keys []string
	// recreatedAt is when a recreated database's own backup was done, behind which one of the plan's may have waited.
	recreatedAt time.Time
}

func (r *orphansRun) planArgs() sdk.Args {
	args := r.source.Args
	args.Params = map[string]string{"plan": "often", "seconds": strconv.Itoa(planSeconds)}
	return args
}

// scheduled names the backup resources that the scenario did not ask for.
func (r *orphansRun) scheduled(ctx context.Context) (names []string, err error) {
	sample, err := r.ObjectOf(sdk.OpBackup, r.source.backupArgs())
	if err != nil {
		return nil, err
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(sample.GroupVersionKind().GroupVersion().WithKind(sample.GetKind() + "List"))
	err = r.Client().List(ctx, &list, client.InNamespace(r.Namespace()))
	for _, item := range list.Items {
		if !slices.ContainsFunc([]*backedUp{r.source, r.recreated, r.restored, r.kept}, func(b *backedUp) bool { return strings.Contains(item.GetName(), b.backup) }) {
			names = append(names, item.GetName())
		}
	}
	return names, err
}

// startPlan returns once the plan has fired, without which its silence would show nothing.
func (r *orphansRun) startPlan(ctx context.Context) error {
	if err := r.Do(ctx, sdk.OpPlan, r.planArgs()); err != nil {
		return err
	}
	return sdk.Inconclusive(sdk.Await(ctx, "the plan to fire while its database is there", sdk.Patience, func(ctx context.Context) error {
		fired, err := r.scheduled(ctx)
		if err == nil && len(fired) == 0 {
			err = errors.New("it has made no backup resource")
		}
		return err
	}))
}

func (r *orphansRun) awaitPlanStopped(ctx context.Context) (err error) {
	if err := r.Do(ctx, sdk.OpPlanStopped, r.planArgs()); err != nil {
		return err
	}
	if r.plan.fired, err = r.scheduled(ctx); err != nil {
		return err
	}
	r.plan.keys, err = r.source.Keys(ctx)
	return err
}

func (r *orphansRun) judgePlan(ctx context.Context) (string, error) {
	if r.plan.err != nil {
		return "", r.plan.err
	}
	if r.plan.recreatedAt.IsZero() {
		return "", errors.New("no recreated database came up and was backed up, for the plan to ignore")
	}
	err := sdk.Await(ctx, "the plan to miss its times", sdk.Patience, func(ctx context.Context) error {
		watched := time.Since(r.plan.recreatedAt)
		fired, err := r.scheduled(ctx)
		keys, listErr := r.source.Keys(ctx)
		// Where keys go by name, the recreated database's own backup is among the source's.
		before := slices.Concat(r.plan.fired, r.plan.keys, r.recreated.stored.SortedKeys())
		if news := slices.DeleteFunc(slices.Concat(fired, keys), func(name string) bool { return slices.Contains(before, name) }); len(news) > 0 {
			return sdk.Violation("after the plan said that it had stopped, there came %v", news)
		}
		// A resource that was there when the plan stopped is excused, but not its use on the recreated database.
		taken, takenErr := r.recreated.Keys(ctx)
		for _, key := range slices.Concat(taken, r.recreated.stored.SortedKeys()) {
			if slices.ContainsFunc(r.plan.fired, func(name string) bool { return strings.Contains(key, name) }) {
				return sdk.Violation("after the plan said that it had stopped, one of its backups stored the recreated database's %s", key)
			}
		}
		if err := errors.Join(err, listErr, takenErr); err != nil || watched >= planSilence {
			return err
		}
		return fmt.Errorf("it has been watched for %s", watched)
	})
	if err != nil {
		return "", sdk.Inconclusive(err)
	}
	return fmt.Sprintf("it fired while its database was there, then said that it had stopped, and made no resource and no object in %.0f s beside a recreated database, at one every %d s",
		time.Since(r.plan.recreatedAt).Seconds(), planSeconds), r.Do(ctx, sdk.OpPlanStopped, r.planArgs())
}
