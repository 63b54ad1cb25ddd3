package trace

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATraceWithoutEntriesIsNoEmptyFile(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, Trace{}.Write(&file))
	require.NotZero(t, file.Len())
	again, err := Read(&file)
	require.NoError(t, err)
	require.Empty(t, again)
}
