package trial

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check/oracle"
)

func TestADeletedDatabaseThatComesBack(t *testing.T) {
	key := oracle.Key{Resource: "things", Name: "db"}
	history := []oracle.Change{
		{Key: key, UID: "old", Version: 1}, {Key: key, UID: "old", Version: 2, Deleting: true}, {Key: key, UID: "old", Version: 3, Gone: true},
		{Key: oracle.Key{Resource: "pods", Name: "db"}, UID: "pod", Version: 4},
		{Key: key, UID: "new", Version: 5}, {Key: key, UID: "new", Version: 6}, {Key: key, UID: "new", Version: 7, Deleting: true},
	}
	for seen, want := range []uint64{0, 0, 0, 0, 0, 5, 5, 0} {
		again, found := cameBack(history[:seen], oracle.Step{Target: key, Requested: 2})
		require.Equal(t, want, again.Version, seen)
		require.Equal(t, want > 0, found, seen)
	}
}
