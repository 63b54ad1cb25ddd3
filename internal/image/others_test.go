package image

import (
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOthers(t *testing.T) {
	with := func(index v1.ImageIndex, entry mutate.Appendable, platform string) v1.ImageIndex {
		add := mutate.IndexAddendum{Add: entry}
		if platform != "" {
			add.Platform = must(v1.ParsePlatform(platform))
		}
		return mutate.AppendManifests(index, add)
	}
	other := func(entry mutate.Appendable, platform string) Other {
		return Other{Digest: must(entry.Digest()).String(), Platform: platform}
	}
	othersOf := func(source string) []Other { return must(must(Resolve(t.Context(), source)).Others(t.Context())) }
	tested, arm, v3, power := imageFor("amd64"), imageFor("arm64"), imageFor("amd64"), imageFor("ppc64le")
	attested := with(indexOf(tested), imageFor("unknown"), "unknown/unknown")
	aside := indexOf(power, arm)
	whole := with(with(with(indexOf(arm), with(attested, v3, "linux/amd64/v3"), ""), aside, "linux/ppc64le"), arm, "linux/arm64/v8")
	want := []Other{other(arm, "linux/arm64"), other(v3, "linux/amd64/v3"), other(power, "linux/ppc64le")}

	registry := newRegistry(t)
	assert.Empty(t, othersOf(registry.push(t, "alone", tested)))
	assert.Empty(t, othersOf(registry.push(t, "attested", attested)))
	assert.Equal(t, want, othersOf(registry.push(t, "whole", whole)))
	assert.Equal(t, want[:1], othersOf(layoutOf(t, indexOf(tested, arm))), "index.json lists the platforms itself")

	dir := layoutOf(t, with(empty.Index, whole, ""))
	assert.Equal(t, want, othersOf(dir))
	require.NoError(t, os.Remove(filepath.Join(dir, layoutPath(must(aside.Digest())))))
	unread := other(aside, "linux/ppc64le")
	unread.Unread = true
	assert.Equal(t, []Other{want[0], unread, want[1]}, othersOf(dir))
}
