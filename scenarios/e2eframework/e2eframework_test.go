package e2eframework

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/assay/assay/harness"
)

func TestWhereAFeatureRuns(t *testing.T) {
	labs.Store("ours", &Lab{name: "provided", binDir: "bin"})
	defer labs.Delete("ours")
	ours, theirs := envconf.NewWithKubeConfig("ours"), envconf.NewWithKubeConfig("theirs")
	attach := harness.Options{Flags: []string{"--keep", "--cluster", "attach", "--context=staging"}}
	for name, tc := range map[string]struct {
		cfg         *envconf.Config
		given, want harness.Options
	}{
		"no cluster":          {envconf.New(), harness.Options{}, harness.Options{}},
		"the provider's lab":  {ours, harness.Options{}, harness.Options{Lab: "provided", BinDir: "bin"}},
		"a named lab":         {ours, harness.Options{Lab: "other"}, harness.Options{Lab: "other"}},
		"a named context":     {envconf.New(), attach, attach},
		"a context of theirs": {theirs, attach, harness.Options{Flags: append([]string{"--kubeconfig=theirs"}, attach.Flags...)}},
	} {
		got, err := onClusterOf(tc.cfg, tc.given)
		require.NoError(t, err, name)
		assert.Equal(t, tc.want, got, name)
	}
	for _, cfg := range []*envconf.Config{theirs, envconf.New().WithKubeContext("production")} {
		_, err := onClusterOf(cfg, harness.Options{Flags: []string{"--seed=1"}})
		assert.ErrorContains(t, err, "--cluster=attach")
	}
}

func TestTheLabRefusesWhatItCannotDo(t *testing.T) {
	l, ctx := NewLab(), t.Context()
	_, err := l.Create(ctx, "--image", "kindest/node")
	assert.ErrorContains(t, err, "takes no arguments")
	_, err = l.CreateWithConfig(ctx, "kind.yaml")
	assert.ErrorContains(t, err, "no configuration file")
	_, err = l.WithPath("nowhere").Create(ctx)
	assert.ErrorContains(t, err, "nowhere/assay-agent")
	_, err = l.Import(ctx, "builtin:agent")
	assert.ErrorIs(t, err, errNotRunning)
	assert.ErrorIs(t, l.ExportLogs(ctx, t.TempDir()), errNotRunning)
	assert.NoError(t, l.Destroy(ctx))

	for asked, want := range map[string]bool{"v1.34.3": true, "1.34": true, "v1.3": false, "v1.34.30": false, "v1.33": false} {
		assert.Equal(t, want, isVersion("v1.34.3", asked), asked)
	}
}
