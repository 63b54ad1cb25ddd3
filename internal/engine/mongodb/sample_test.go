package mongodb

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/scenarios/sdk"
)

func TestTheOldDataMustBeWhole(t *testing.T) {
	whole, err := sampleData()
	require.NoError(t, err)
	indexes := []mongo.IndexSpecification{{Name: sampleIndex}}
	require.NoError(t, judgeSample(whole, indexes))
	changed := slices.Clone(whole)
	changed[7] = changed[8]
	for _, err := range []error{judgeSample(nil, nil), judgeSample(whole[1:], indexes), judgeSample(changed, indexes), judgeSample(whole, nil)} {
		assert.True(t, sdk.IsViolation(err), err)
	}
}
