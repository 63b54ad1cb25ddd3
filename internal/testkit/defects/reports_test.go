package defects

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	reportRow = regexp.MustCompile(`(?m)^\| \[[^]]+\]\((\S+)\) (?:\|.*)?\| ([^|]+) \|$`)
	planted   = regexp.MustCompile("`([a-z0-9-]+)`, caught by `([^`]+)`")
	sameKind  = regexp.MustCompile("^Same kind as `([a-z0-9-]+)`, not planted")
)

func TestThePageOfReportsAgreesWithThePatches(t *testing.T) {
	all, err := All("../../..")
	require.NoError(t, err)
	page, err := os.ReadFile("../../../docs/reference/reports.md")
	require.NoError(t, err)

	reportOf := map[string]string{}
	for _, row := range reportRow.FindAllStringSubmatch(string(page), -1) {
		report, result := row[1], row[2]
		catches := planted.FindAllStringSubmatch(result, -1)
		for _, m := range catches {
			reportOf[m[1]] = report
			assert.True(t, slices.ContainsFunc(all, func(d Defect) bool { return d.Name == m[1] && d.Report == report && d.Check == m[2] }),
				"no patch %s.patch names the report %s and the check %s", m[1], report, m[2])
		}
		if m := sameKind.FindStringSubmatch(result); m != nil {
			assert.True(t, slices.ContainsFunc(all, func(d Defect) bool { return d.Name == m[1] }), "%s: there is no defect %s", report, m[1])
		} else if len(catches) == 0 {
			assert.True(t, strings.HasPrefix(result, "Not covered"), "%s: %q is none of the three results", report, result)
		}
	}
	for _, d := range all {
		assert.Equal(t, d.Report, reportOf[d.Name], "docs/reference/reports.md needs a row for the report of %s", d.Name)
	}
}
