package scenarios

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/assay/assay/evidence"
)

// sparse is the fixture of a profile that has no operations, and whose Secret is missing at first.
type sparse struct {
	Fixture
	missing int
}

func (*sparse) Supports(string) bool { return false }

func (s *sparse) Database(context.Context, Args) (*Database, error) {
	if s.missing--; s.missing >= 0 {
		return nil, errors.Join(apierrors.NewNotFound(corev1.Resource("secrets"), "db-app"))
	}
	return &Database{}, nil
}

func TestASecretMayComeAfterTheStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := awaitDatabase(t.Context(), &sparse{missing: 5}, Args{})
		require.NoError(t, err)
		require.NotNil(t, db)

		_, err = awaitDatabase(t.Context(), &sparse{missing: 1000}, Args{})
		require.ErrorContains(t, err, "db-app")
		require.Equal(t, evidence.Inconclusive, verdictFor(t, err))
	})
}

func TestNoFenceIsOwedWithoutInspection(t *testing.T) {
	st := &T{Fixture: &sparse{}, Recorder: NewRecorder("s", &weather{}, func(string) {})}
	w := &fenceWatch{t: st, tries: []fenceTry{{loaded: true, fresh: []login{{who: "a read"}}}}}
	w.record(t.Context(), nil)
	fenced := st.Finish(nil).Checks[0]
	require.Equal(t, checkFenced, fenced.ID)
	require.Equal(t, evidence.Skipped, fenced.Verdict)
}

func TestAnAccountThatBothHadIsNotTheSources(t *testing.T) {
	admin, app := options.Credential{Username: "admin", Password: "a"}, options.Credential{Username: "app", Password: "b"}
	source := &Database{Admin: admin, Application: app}
	target := &Database{Admin: admin, Application: options.Credential{Username: "app", Password: "c"}}
	require.Equal(t, []options.Credential{app}, onlyOf(source, target))
}
