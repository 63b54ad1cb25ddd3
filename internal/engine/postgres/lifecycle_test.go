package postgres

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/scenarios/sdk"
)

func TestOnlyAReplacedPrimaryMayHaveOtherFiles(t *testing.T) {
	type marks = map[string]string
	before := marks{"a": "1 primary", "b": "2", "c": "3"}
	for name, tc := range map[string]struct {
		now           marks
		excused, lost string
	}{
		"unchanged":                     {before, "[]", ""},
		"a failover":                    {marks{"a": "1", "b": "2 primary", "c": "3"}, "[]", ""},
		"the old primary is a copy":     {marks{"a": "9", "b": "2 primary", "c": "3"}, "[a]", ""},
		"the primary is a copy":         {marks{"a": "9 primary", "b": "2", "c": "3"}, "[]", "a"},
		"a replica is a copy":           {marks{"a": "1 primary", "b": "2", "c": "9"}, "[]", "c"},
		"a copy that keeps the times":   {marks{"a": "1 primary", "b": "2", "c": "1"}, "[]", "c"},
		"new names on the old files":    {marks{"d": "3", "e": "1", "f": "2 primary"}, "[]", ""},
		"a new name for the primary":    {marks{"b": "2 primary", "c": "3", "d": "9"}, "[d]", ""},
		"a new name for a replica":      {marks{"a": "1 primary", "b": "2", "d": "9"}, "[]", "d"},
		"one excuse for two new copies": {marks{"b": "2 primary", "d": "8", "e": "9"}, "[d]", "e"},
	} {
		var members []sdk.Member
		for _, host := range slices.Sorted(maps.Keys(tc.now)) {
			members = append(members, sdk.Member{Host: host, Pod: host})
		}
		excused, err := judgeFiles(members, before, tc.now)
		assert.Equal(t, tc.excused, fmt.Sprint(excused), name)
		if assert.Equal(t, tc.lost != "", sdk.IsViolation(err), name) && err != nil {
			assert.ErrorContains(t, err, tc.lost+": it lost its data", name)
		}
	}
}
