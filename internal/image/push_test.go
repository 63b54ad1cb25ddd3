package image

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPushedImageKeepsItsDigests(t *testing.T) {
	s, r := newStore(t), newRegistry(t)
	pin := must(s.Import(t.Context(), layoutOf(t, indexOf(imageFor("amd64"), imageFor("arm64")))))
	for range 2 {
		pushed := must(s.Push(t.Context(), pin, must(RepositoryUnder(r.host+"/team/", "operator"))))
		require.Equal(t, Pin{Reference: r.host + "/team/operator@" + pin.Manifest, Index: pin.Index, Manifest: pin.Manifest, Config: pin.Config}, pushed)
		require.Equal(t, pin.Config, must(newStore(t).Import(t.Context(), pushed.Reference)).Config)
	}

	_, err := s.Push(t.Context(), pin, must(RepositoryUnder(serve(t, newStore(t).Registry()), "operator")))
	require.ErrorContains(t, err, "pushing to")
	require.NotErrorAs(t, err, new(Rejection), "a registry that takes nothing says nothing about the image")
}
