package subject

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/testkit/fuzztest"
	"github.com/assay/assay/operator/deploy"
)

// FuzzProfile holds that a profile is refused by name, or else is one that also loads as JSON.
func FuzzProfile(f *testing.F) {
	// Without the CRDs, whose parsing would take most of the time.
	sample := strings.Replace(string(fixtures.BuiltinProfile), "[builtin:operator]", "[install.yaml]", 1)
	dir := f.TempDir()
	require.NoError(f, os.WriteFile(filepath.Join(dir, "install.yaml"), deploy.Install(), 0o600))
	read := func(t require.TestingT, data []byte) (*Subject, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "profile.yaml"), data, 0o600))
		return Load(filepath.Join(dir, "profile.yaml"))
	}
	_, err := read(f, []byte(sample))
	require.NoError(f, err)
	fuzztest.Run(f, [][]byte{[]byte(sample)}, func(t *testing.T, data []byte) {
		s, err := read(t, data)
		if err != nil {
			require.ErrorContains(t, err, "profile.yaml")
			return
		}
		want, err := json.Marshal(s.Profile)
		require.NoError(t, err)
		var again Profile
		require.NoError(t, strictyaml.Decode(want, &again))
		got, err := json.Marshal(again)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}

func TestATemplateThatLoopsIsStopped(t *testing.T) {
	_, err := new(Subject).Render(`{{ range 1000000000 }}{{ printf "%99999d" 1 }}{{ end }}`, Values{})
	require.ErrorContains(t, err, "expands to more than the limit of 16 MiB")
}

// FuzzParseManifests holds that each object that is accepted can be addressed.
func FuzzParseManifests(f *testing.F) {
	list := []byte("apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: a}}\n")
	fuzztest.Run(f, [][]byte{list, deploy.Install()}, func(t *testing.T, data []byte) {
		objects, err := ParseManifests(data)
		if err != nil {
			return
		}
		for _, o := range objects {
			require.NotContains(t, []string{o.GetAPIVersion(), o.GetKind(), o.GetName()}, "")
			require.Equal(t, o, o.DeepCopy())
		}
	})
}
