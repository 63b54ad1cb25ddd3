package subject

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAnImageThatBackupsAloneUseIsForTheStore(t *testing.T) {
	s, err := Load("")
	require.NoError(t, err)
	for role := range s.Sources() {
		require.Equal(t, role == "tools", s.OnlyForStore(role), role)
	}
	s.Database.Resource += `# {{ index .Images "tools" }}`
	require.False(t, s.OnlyForStore("tools"))
}
