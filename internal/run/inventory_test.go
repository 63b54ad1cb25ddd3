package run

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/subject"
)

func TestTheProfilesHashCoversItsManifests(t *testing.T) {
	with := func(manifest string) string {
		return profileHash(&subject.Subject{Files: []subject.File{{Data: []byte("profile")}, {Data: []byte(manifest)}}}, nil)
	}
	require.Equal(t, hash([]byte(hash([]byte("profile"))+"\n"+hash([]byte("a"))+"\n")), with("a"))
	require.NotEqual(t, with("a"), with("b"))
}
