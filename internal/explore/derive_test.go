package explore

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/oracle/oracletest"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/subject/workload"
)

// derived returns the plans in the order in which they would be tried.
func derived(t *testing.T, runs ...*oracle.Trial) (kept []string, pruned map[string]string) {
	pruned = map[string]string{}
	all := derive([]workload.Workload{planfile.Workload(runs[0].Plan)}, map[string]oracle.Baseline{"w": runs})
	for _, c := range all {
		require.NoError(t, planfile.Validate(c.Plan, []string{"create", "delete", "shrink", "grow"}))
		pruned[c.Plan.Name] = c.Pruned
	}
	for {
		c := nextOf(all, func(*candidate) bool { return true })
		if c == nil {
			return kept, pruned
		}
		c.begun, kept = true, append(kept, c.Plan.Name)
	}
}

func TestPlansOfARecreation(t *testing.T) {
	kept, pruned := derived(t, oracletest.Recreate(plan.Fault{}).End(), oracletest.Recreate(plan.Fault{}).End())
	require.Equal(t, []string{"w-stale-restart-things.example.com-2-requested", "w-stale-restart-things.example.com-2-done"}, kept[:2])
	require.Subset(t, kept, []string{
		"w-stale-restart-persistentvolumeclaims-2-done", "w-stale-lag-persistentvolumeclaims-2-done",
		"w-stale-restart-statefulsets.apps-2-done", "w-stale-lag-statefulsets.apps-2-done", "w-stale-restart-things.example.com-1-done",
		"w-crash-1-create-secrets-db", "w-crash-1-create-statefulsets.apps-db", "w-crash-2-delete-statefulsets.apps-db",
		"w-server-error-1-create-secrets-db", "w-lost-answer-2-delete-persistentvolumeclaims-data-db-0",
	})
	require.Len(t, kept, 20)
	for _, turn := range []string{"-crash-", "-stale-lag-", "-server-error-", "-lost-answer-", "-1-", "-2-"} {
		require.Contains(t, fmt.Sprint(kept[2:7]), turn, "kinds and steps take turns")
	}
	for name, why := range map[string]string{
		"w-stale-lag-things.example.com-2-requested":        "only from the watch that would lag",
		"w-stale-lag-secrets-2-done":                        "no event of it led to that",
		"w-crash-1-create-persistentvolumeclaims-data-db-0": "writes no more after it",
		"w-crash-3-create-secrets-db":                       "the same point as in w-crash-1-create-secrets-db",
		"w-missed-events-things.example.com-2-before":       "a finalizer keeps the state",
	} {
		require.Contains(t, pruned[name], why, name)
	}
}

func TestPlansOfAResize(t *testing.T) {
	resize := func(job string) *oracle.Trial {
		s := oracletest.Begin(plan.Fault{}).Step("create").Create("configmaps", job).Create("statefulsets.apps", "db").Settle()
		s.Step("shrink").Set("statefulsets.apps", "db", "spec.replicas", "0")
		s.Trace[len(s.Trace)-1].Preconditions.ResourceVersion = "1"
		s.Pause().Create("secrets", "late").Settle()
		return s.Step("grow").Set("statefulsets.apps", "db", "spec.replicas", "1").Settle().End()
	}
	kept, pruned := derived(t, resize("x"), resize("y"))
	require.Equal(t, []string{"w-stale-restart-things.example.com-2-requested", "w-stale-restart-things.example.com-2-done"}, kept[:2])
	require.Subset(t, kept, []string{
		"w-stale-restart-statefulsets.apps-2-done", "w-stale-lag-statefulsets.apps-2-done", "w-stale-restart-things.example.com-1-done",
		"w-missed-events-things.example.com-2-before", "w-conflict-2-update-statefulsets.apps-db",
	})
	require.NotContains(t, pruned, "w-conflict-3-update-statefulsets.apps-db", "that write names no version")
	require.Contains(t, pruned["w-crash-1-create-configmaps-x"], "not make this write in every run")
	require.Contains(t, pruned["w-crash-2-update-statefulsets.apps-db"], "writes no more after it")
}

func TestAnObjectThatIsDeletedAndMadeAgainInOneStep(t *testing.T) {
	grow := func() *oracle.Trial {
		s := oracletest.Begin(plan.Fault{}).Step("create").Create("secrets", "db").Create("statefulsets.apps", "db").Settle()
		return s.Step("grow").Delete("statefulsets.apps", "db").Pause().Create("statefulsets.apps", "db").Settle().End()
	}
	kept, _ := derived(t, grow(), grow())
	require.ElementsMatch(t, []string{"w-stale-restart-things.example.com-1-done", "w-crash-2-delete-statefulsets.apps-db"}, kept[:2])
}

func TestEachPlanIsInOneShard(t *testing.T) {
	kept, _ := derived(t, oracletest.Recreate(plan.Fault{}).End(), oracletest.Recreate(plan.Fault{}).End())
	shardsOf, used := map[string]int{}, map[int]bool{}
	for index := 1; index <= 3; index++ {
		e := explorer{Options: Options{Shard: &evidence.Shard{Index: index, Count: 3}}}
		for _, name := range kept {
			if !e.inOtherShard(&candidate{Attempt: oracle.Attempt{Plan: plan.Plan{Name: name}}}) {
				shardsOf[name]++
				used[index] = true
			}
		}
	}
	for _, name := range kept {
		require.Equal(t, 1, shardsOf[name], name)
	}
	require.Greater(t, len(used), 1)
}
