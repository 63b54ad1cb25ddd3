package verify

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestARunIsFoundInAnArchive(t *testing.T) {
	out := t.TempDir()
	passed, failed := et.Seal(t, et.Run{Out: out}), et.Seal(t, et.Run{Out: out, EditHistory: et.LoseWrite})
	passedID, failedID := filepath.Base(passed), filepath.Base(failed)
	whole, one := et.Entries(t, out, "out/"), et.Entries(t, passed, "out/"+passedID+"/")
	with := func(entries ...et.Entry) []et.Entry { return slices.Concat(one, entries) }
	copied := et.Entries(t, passed, "out/latest/")
	for name, tc := range map[string]struct {
		entries []et.Entry
		inside  string
		// want is in the verdict and the folder, in the damage, or in the error. @ stands for the archive.
		want string
	}{
		"at the root":      {et.Entries(t, passed, ""), "", "pass in @."},
		"after ./":         {et.Entries(t, passed, "./"), "", "pass in @."},
		"beside others":    {with(et.Entry{Name: "bin/assay", Text: "x"}, et.Entry{Name: "bin/l", Link: "/etc"}), "", "pass in @/out/" + passedID},
		"named after it":   {et.Entries(t, passed, passedID+"/evidence/"), "", "pass in @/" + passedID + "/evidence"},
		"latest is a link": {with(et.Entry{Name: "out/latest", Link: passedID}), "", "pass in @/out/" + passedID},
		"latest is a copy": {with(copied...), "", "pass in @/out/" + passedID},
		"by its id":        {whole, "/out/" + passedID + "/", "pass in @/out/" + passedID},
		"by the link":      {whole, "/out/latest", "fail in @/out/" + failedID},

		"a damaged copy":    {with(copied[1:]...), "", copied[0].Name[len("out/latest/"):] + ": is missing"},
		"a link in the run": {with(et.Entry{Name: "out/" + passedID + "/l", Link: "run.json"}), "", "l: is a link"},

		"two runs":             {whole, "", "@ holds more than one run; give one of these:\n  @/out/latest (a link to " + failedID + ")\n  @/out/2"},
		"two runs in a folder": {whole, "/out", "\n  @/out/" + passedID},
		"latest is another":    {with(et.Entries(t, failed, "out/latest/")...), "", "more than one run"},
		"an unfinished run":    {with(et.Entry{Name: "out/x/UNFINISHED/reserve"}), "", "more than one run"},
		"an aborted run":       {with(et.Entry{Name: "out/" + failedID + "/inputs/profile.yaml"}), "", "more than one run"},
		"latest is absent":     {with(et.Entry{Name: "out/latest", Link: failedID}), "", "@ lacks its latest run, out/" + failedID},
		"a link out":           {with(et.Entry{Name: "l", Link: passed}), "/l", "which is no run in the archive"},
		"a mistyped folder":    {one, "/uot", "@ holds no folder uot; give one of these:\n  @/out/" + passedID},
		"no run":               {[]et.Entry{{Name: "README"}}, "", "@ holds no run: no folder in it has a run.json"},
		"an archive within":    {[]et.Entry{{Name: "run.tar.gz"}}, "", "but another archive, run.tar.gz"},
	} {
		for kind, pack := range et.Packers {
			file := et.Download(t, pack(t, tc.entries...))
			r, err := Run(file + tc.inside)
			got := fmt.Sprint(err, r.Damage)
			if err == nil && r.Intact() {
				got = fmt.Sprintf("%s in %s.", r.Run.Verdict, r.Dir)
				assert.NotZero(t, r.Rejudged)
				_, err := fs.ReadFile(r.Files(), evidence.ReportHTML)
				assert.NoError(t, err)
			}
			assert.Contains(t, strings.ReplaceAll(got, file, "@"), tc.want, "%s, %s", name, kind)
			assert.NoError(t, r.Close())
		}
	}
}

// Callers check the signature of the one copy that they get.
func TestEveryCopyOfARunHasTheSameSignature(t *testing.T) {
	private, _ := et.Keys(t)
	dir := et.Seal(t, et.Run{Key: private})
	genuine, err := os.ReadFile(filepath.Join(dir, evidence.AttestationFile))
	require.NoError(t, err)
	forged := regexp.MustCompile(`"sig":"[^"]*"`).ReplaceAll(genuine, []byte(`"sig":"AAAA"`))
	sum := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	forge := strings.NewReplacer(string(genuine), string(forged), sum(genuine), sum(forged))
	entries := et.Entries(t, dir, "latest/")
	for i := range entries {
		entries[i].Text = forge.Replace(entries[i].Text)
	}
	r, err := Run(et.Download(t, et.Zip(t, append(entries, et.Entries(t, dir, "first/")...)...)))
	require.NoError(t, err)
	require.Len(t, r.Damage, 1)
	assert.Contains(t, r.Damage[0].String(), "attestation.json: differs from that of the run's copy")
}

func TestAChangeInTransitHidesNoForgedVerdict(t *testing.T) {
	forged := et.Seal(t, et.Run{EditHistory: et.LoseWrite, EditScenario: et.Judged(check.NoLostWritesID, evidence.Pass)})
	entries := et.Entries(t, forged, "")
	for i := range entries {
		entries[i].Text = strings.ReplaceAll(entries[i].Text, "\n", "\r\n")
	}
	r, err := Run(et.Download(t, et.Zip(t, entries...)))
	require.NoError(t, err)
	require.Len(t, r.Damage, 2)
	assert.Contains(t, r.Damage[0].Problem, "converted line ends")
	assert.Contains(t, r.Damage[1].Problem, "is recorded as pass, but checking history.jsonl")
}
