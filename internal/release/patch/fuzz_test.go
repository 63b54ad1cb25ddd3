package patch

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/testkit/fuzztest"
)

// FuzzFile holds that a patch file that is accepted pins its base, and reaches nothing outside its checkout.
func FuzzFile(f *testing.F) {
	sample := []byte(`apiVersion: assay.internal/v1alpha1
kind: Patch
source: {checkout: upstream, commit: 0123456789abcdef0123456789abcdef01234567, module: a/b}
patches: [fix.patch]
regression: {package: ./pkg/c, run: ^TestD$, files: {pkg/c/d_test.go: d.txt}}
build: {package: ./cmd/manager, tags: [netgo]}
image: {base: "base.tar@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", replace: /manager}
`)
	fuzztest.Run(f, [][]byte{sample}, func(t *testing.T, data []byte) {
		p := Plan{dir: t.TempDir()}
		if strictyaml.Decode(data, &p.File) != nil || p.validate() != nil {
			require.NotEqual(t, sample, data)
			return
		}
		_, digest := p.base()
		require.Regexp(t, "^sha256:[0-9a-f]{64}$", digest)
		paths := []string{p.Build.Package, p.Regression.Package}
		for name := range p.Regression.Files {
			paths = append(paths, name)
		}
		for _, name := range paths {
			require.True(t, filepath.IsLocal(filepath.Join(p.Source.Module, name)), name)
		}
	})
}
