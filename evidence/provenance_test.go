package evidence

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func provenanceOf(image Image) Provenance {
	file := File{Path: "file", Size: 1, SHA256: hashOf([]byte("x"))}
	return Provenance{
		FormatVersion: FormatVersion, Commit: strings.Repeat("a", 40), BuildFlags: []string{},
		Patches: []File{file}, Binary: file, Archive: file, Manifest: image.Manifest, Config: image.Config,
		Regression: Regression{Files: []File{}, Cases: []RegressionCase{{"TestA", Fail, Pass}, {"TestB", Pass, Pass}}},
	}
}

func TestARecordThatPatchWouldNotWriteIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Provenance){
		"not a full commit id":      func(p *Provenance) { p.Commit = "abc1234" },
		"names no patch":            func(p *Provenance) { p.Patches = []File{} },
		"no regression case":        func(p *Provenance) { p.Regression.Cases[0].Before = Pass },
		`"TestB", which did not`:    func(p *Provenance) { p.Regression.Cases[1].After = Skipped },
		"which is not a SHA-256":    func(p *Provenance) { p.Binary.SHA256 = "" },
		"has format version 2, and": func(p *Provenance) { p.FormatVersion = 2 },
	} {
		p := provenanceOf(Image{})
		spoil(&p)
		data, _ := p.Encode()
		_, err := decodeProvenance(data)
		require.ErrorContains(t, err, want)
	}
}

func TestProvenanceIsSealedWithItsImage(t *testing.T) {
	image := Image{Role: RoleOperator, Manifest: "sha256:aa", Config: "sha256:bb"}
	record := provenanceOf(image)
	data, err := record.Encode()
	require.NoError(t, err)
	w, err := Begin(t.TempDir(), Attempt{})
	require.NoError(t, err)
	require.NoError(t, w.WriteFile(ProvenanceFile, data))
	_, err = w.Seal(Run{Images: []Image{image}, Provenance: &record}, nil)
	require.NoError(t, err)
	require.Equal(t, &record, intact(t, w.Dir()).Run.Provenance)

	for want, tamper := range map[string]edit{
		"gives another provenance":      changeRun(func(r *Run) { r.Provenance.Commit = strings.Repeat("b", 40) }),
		"leaves out the provenance":     changeRun(func(r *Run) { r.Provenance = nil }),
		"but this one is sha256:cc":     changeRun(func(r *Run) { r.Images[0].Manifest = "sha256:cc" }),
		ProvenanceFile + ": is missing": remove(ProvenanceFile),
	} {
		dir := copyOf(t, w.Dir())
		tamper(t, dir)
		rehash(t, dir)
		v, err := Verify(dir)
		require.NoError(t, err)
		require.Contains(t, fmt.Sprint(v.Damage), want)
	}
}
