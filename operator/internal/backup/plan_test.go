package backup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/job"
)

const day = 24 * time.Hour

func TestSchedules(t *testing.T) {
	after := time.Date(2030, time.July, 1, 12, 0, 0, 0, time.UTC)
	for schedule, want := range map[string]time.Duration{
		"30 2 * * *": 14*time.Hour + 30*time.Minute, "@daily": 12 * time.Hour, "@every 6h": 6 * time.Hour, "CRON_TZ=Europe/Paris 0 15 * * *": time.Hour,
	} {
		next, err := nextRun(schedule, after.In(time.FixedZone("elsewhere", 3600)))
		require.NoError(t, err)
		require.Equal(t, want, next.Sub(after), schedule)
	}
	for _, schedule := range []string{" ", "daily", "* * * *", "61 * * * *", "0 0 30 2 *", "@every -1h", "CRON_TZ=UTC", "TZ=Nowhere/Land @daily"} {
		_, err := nextRun(schedule, after)
		require.Error(t, err, schedule)
	}
}

func (w *world) plan(keep int32) *v1alpha1.MongoDBBackupPlan {
	p := &v1alpha1.MongoDBBackupPlan{ObjectMeta: named("p"), Spec: v1alpha1.MongoDBBackupPlanSpec{Database: "db", Schedule: "@daily", Keep: keep}}
	p.CreationTimestamp = metav1.NewTime(w.now)
	w.add(p)
	return p
}

// planned returns the day of the month of each backup, once those that were deleted have gone.
func (w *world) planned() (days []int) {
	var list v1alpha1.MongoDBBackupList
	require.NoError(w.t, w.List(w.t.Context(), &list))
	for _, b := range list.Items {
		if b.DeletionTimestamp.IsZero() {
			days = append(days, b.CreationTimestamp.UTC().Day())
		} else {
			w.settle(&b)
		}
	}
	return days
}

// nextDay lets the plan fire, and has each job of that backup end for the given reason.
func (w *world) nextDay(p *v1alpha1.MongoDBBackupPlan, reason string) *v1alpha1.MongoDBBackup {
	w.now = w.now.Add(day)
	w.settle(p)
	b := &v1alpha1.MongoDBBackup{ObjectMeta: named("p-" + w.now.Format("20060102") + "-000000")}
	for require.True(w.t, w.fresh(b)); !b.Status.Phase.Final(); {
		w.attempt(b, reason)
	}
	return b
}

func TestAPlanFiresOnceHoweverManyTimesItMissed(t *testing.T) {
	for crashAt := range 3 {
		w := newWorld(t)
		p := w.plan(7)
		w.now = w.now.Add(day - time.Minute)
		require.Equal(t, time.Minute, w.pass(p).RequeueAfter)
		require.Empty(t, w.planned())

		w.now, w.writes, w.crashAt = w.now.Add(3*day), 0, crashAt
		w.settle(p)
		require.Equal(t, []int{4}, w.planned())
		w.now = w.now.Add(day)
		w.settle(p)
		require.Equal(t, []int{4}, w.planned(), "the first is unfinished")
	}
}

func TestAPlanPrunesByCountAndAgeButNeverTheLastGoodBackup(t *testing.T) {
	w := newWorld(t)
	p := w.plan(2)
	for range 3 {
		w.nextDay(p, "")
	}
	w.settle(p)
	require.Equal(t, []int{3, 4}, w.planned())
	require.Len(t, w.keys(""), 4)

	p.Spec.MaxAge = &metav1.Duration{Duration: day + time.Minute}
	require.NoError(t, w.Update(t.Context(), p))
	require.Equal(t, time.Minute, w.pass(p).RequeueAfter)
	require.Equal(t, []int{3, 4}, w.planned())

	for range keptFailures + 1 {
		w.nextDay(p, job.ReasonJobFailed)
	}
	w.settle(p)
	require.Equal(t, []int{4, 6, 7, 8}, w.planned())
	require.Len(t, w.keys(""), 2)
	require.Equal(t, "p-20300304-000000", p.Status.LastGoodBackup)
	require.Equal(t, reasonBackupTrouble, reasonOf(p.Status.Conditions))
}

func TestNothingIsPrunedWhenTheNewestArchiveIsGone(t *testing.T) {
	w := newWorld(t)
	p := w.plan(1)
	w.nextDay(p, "")
	w.objects.Delete(w.nextDay(p, "").Status.Location.Path + "archive.gz")
	w.settle(p)
	require.Equal(t, []int{2, 3}, w.planned())
	require.Equal(t, "LastBackupLost", reasonOf(p.Status.Conditions))
}

func TestAPlanStopsWithItsDatabase(t *testing.T) {
	w := newWorld(t)
	p := w.plan(1)
	w.pass(p)
	namesake := w.db()
	require.NoError(t, w.Delete(t.Context(), namesake))
	namesake.UID, namesake.ResourceVersion = "another", ""
	w.add(namesake)
	w.now = w.now.Add(day)
	w.settle(p)
	require.Empty(t, w.planned())
	require.True(t, meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionOrphaned))
}
