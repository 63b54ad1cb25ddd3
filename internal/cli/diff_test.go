package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/release/diff"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestDiff(t *testing.T) {
	passed, failed := et.Seal(t, et.Run{}), et.Seal(t, et.Run{EditHistory: et.LoseWrite})
	zipped := et.Download(t, et.Zip(t, et.Entries(t, passed, "")...))
	for format, want := range map[string]string{"text": `scaling +history.no-lost-writes +pass +fail`, "markdown": `^### Assay: pass → fail\n`} {
		code, stdout, _ := onEvidence("diff", zipped, failed, "-o", format)
		assert.Zero(t, code)
		assert.Regexp(t, want, stdout)
	}
	code, stdout, _ := onEvidence("diff", zipped, failed, "-o", "json")
	assert.Zero(t, code)
	var d diff.Diff
	require.NoError(t, json.Unmarshal([]byte(stdout), &d))
	assert.Equal(t, filepath.Base(failed), d.After.ID)
	assert.Contains(t, stdout, `"images": []`)

	for _, args := range [][]string{{passed}, {passed, t.TempDir()}, {passed, failed, "-o", "html"}, {passed, failed, "-o", "json", "-o", "text"}} {
		code, _, _ := onEvidence(append([]string{"diff"}, args...)...)
		assert.Equal(t, exitUsage, code, args)
	}

	require.NoError(t, os.Remove(filepath.Join(failed, "report.md")))
	for _, runs := range [][]string{{passed, failed}, {failed, passed}} {
		code, stdout, stderr := onEvidence("diff", runs[0], runs[1], "-o", "json")
		assert.Equal(t, exitRejected, code)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, failed+"\n  - report.md: is missing")
	}
}
