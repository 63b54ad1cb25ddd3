package verify

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestRunJSONMustRepeatWhatTheProfilesSay(t *testing.T) {
	const declares, standIns, child = "declares: {tls-optional: the manual}", "standIns: true", "extends: base.yaml\n"
	recorded := func(r *evidence.Run) {
		r.Declarations = []evidence.Declaration{{Name: "tls-optional", Checks: []string{}}}
	}
	for name, tc := range map[string]struct {
		run  et.Run
		want string
	}{
		"recorded":             {et.Run{Profile: declares, Edit: recorded}, "[]"},
		"left out":             {et.Run{Profile: declares}, "leaves out the declaration tls-optional, which inputs/profile.yaml makes"},
		"one of two left out":  {et.Run{Profile: "declares: {restore-in-place: x}", Extends: []string{declares}, Edit: recorded}, "restore-in-place"},
		"inherited":            {et.Run{Profile: child, Extends: []string{child, declares}}, "which inputs/extends/02.yaml makes"},
		"removed":              {et.Run{Profile: "declares: {tls-optional: null}", Extends: []string{declares}}, "[]"},
		"all removed":          {et.Run{Profile: child, Extends: []string{"declares: ~", declares}}, "[]"},
		"behind the illegible": {et.Run{Profile: "a: [REDACTED]b", Extends: []string{declares}}, "[]"},

		"stand-ins inherited":  {et.Run{Profile: child, Extends: []string{standIns}}, "but inputs/extends/01.yaml does"},
		"stand-ins turned off": {et.Run{Profile: "standIns: false", Extends: []string{standIns}}, "[]"},
		"stand-ins removed":    {et.Run{Profile: "standIns: null", Extends: []string{standIns}}, "[]"},
	} {
		r, err := Run(et.Seal(t, tc.run))
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(r.Damage), tc.want, name)
	}
}
