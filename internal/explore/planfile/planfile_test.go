package planfile

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/testkit/fuzztest"
	"github.com/assay/assay/internal/testkit/schematest"
)

//go:generate go test -run TestSchemaIsCurrent . -update

var (
	operations = []string{"bind", "create"}
	steps      = []plan.Step{{Operation: "create", Members: 3}, {Operation: "bind", Params: map[string]string{"binding": "app"}}, {Operation: "create"}}
)

func TestTheFirstFormatOpens(t *testing.T) {
	p, err := Read("testdata/v1alpha1.yaml", operations)
	require.NoError(t, err)
	require.Equal(t, plan.Plan{Name: "rebind-stale-restart", Steps: steps, Fault: plan.Fault{Kind: plan.StaleRestart, Resource: "secrets", Step: 2, Moment: plan.Done, Until: 3}}, p)
	require.Equal(t, 3, Workload(p).Members(3))
	require.Equal(t, 1, Workload(p).Members(0))
}

func TestWhatIsSavedIsRead(t *testing.T) {
	for _, f := range []plan.Fault{
		{Kind: plan.Crash, Step: 1, After: trace.Signature{Verb: trace.Update, Resource: "statefulsets.apps", Subresource: "scale", Name: "db"}},
		{Kind: plan.Crash, Step: 1, After: trace.Signature{Verb: trace.Create, Resource: "roles.rbac.authorization.k8s.io", Name: "A:" + strings.Repeat("b-", 120)}},
		{Kind: plan.Conflict, Step: 1, Write: trace.Signature{Verb: trace.Update, Resource: "secrets", Name: "db"}},
		{Kind: plan.LostAnswer, Step: 3, Write: trace.Signature{Verb: trace.Create, Resource: "pods"}},
		{Kind: plan.None},
		{Kind: plan.MissedEvents, Resource: "pods", Step: 2, Moment: plan.Before, Until: 2},
	} {
		saved := plan.Plan{Name: "w-" + f.Name(), Steps: steps, Fault: f}
		data, err := Marshal(saved, "Steps:\n\n1. create\n")
		require.NoError(t, err)
		read, err := parse(data, operations)
		require.NoError(t, err, "%s", data)
		require.Equal(t, saved, read)
	}
}

func TestBadPlansNameTheCause(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1alpha1.yaml")
	require.NoError(t, err)
	for _, c := range []struct{ old, new, want string }{
		{"v1alpha1", "v2", "this release reads assay.internal/v1alpha1 and Plan"},
		{"kind: Plan", "kind: Subject\nimages: {}", `kind is "Subject"`},
		{"moment:", "momnet:", `line 16: unknown key "momnet"; did you mean "moment"?`},
		{"name: rebind", "name: ../rebind", "must be 1 to 200 lower-case letters"},
		{"operation: bind", "operation: bnd", `step 2: the profile has no operation "bnd"; did you mean "bind"?`},
		{"members: 3", "members: -3", "step 1: members is -3"},
		{"step: 2", "step: 4", "fault.step is 4; give 1 to 3"},
		{"until: 3", "until: 2", "fault.until is 2; give a step from 3 on"},
		{"moment: done", "moment: later", `fault.moment is "later"`},
		{"  resource: secrets\n", "", "fault.resource is missing"},
		{"kind: stale-restart", "kind: crash", "takes no resource, moment or until"},
		{"kind: stale-restart", "kind: server-error", "fault.write.resource is missing"},
		{"kind: stale-restart", "kind: none", "takes no other field"},
		{"kind: stale-restart", "kind: flood", `fault.kind is "flood"`},
	} {
		_, err := parse([]byte(strings.Replace(string(sample), c.old, c.new, 1)), operations)
		require.ErrorContains(t, err, c.want)
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1alpha1.yaml")
	require.NoError(t, err)
	schematest.Current[file](t, "../../../fixtures/defects/plans/plan.schema.json", "Assay plan", sample)
}

// FuzzPlan holds that a plan is refused, or else can be saved and read again.
func FuzzPlan(f *testing.F) {
	sample, err := os.ReadFile("testdata/v1alpha1.yaml")
	require.NoError(f, err)
	fuzztest.Run(f, [][]byte{sample}, func(t *testing.T, data []byte) {
		p, err := parse(data, operations)
		if err != nil {
			return
		}
		saved, err := Marshal(p, "")
		require.NoError(t, err)
		again, err := parse(saved, operations)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(p), fmt.Sprint(again))
	})
}
