package verify

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/release/archive"
)

const mostChoices = 20

var (
	// runID names a run's folder, even one that ended before it held anything else to know it by.
	runID       = regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{8}$`)
	archiveName = regexp.MustCompile(`\.(zip|tgz|tar\.gz)$`)
)

// runIn verifies the one run at or below a path in an archive. Where the archive holds it more than
// once, as when latest was uploaded as a copy, every copy must be intact. They must have the same
// signature too, since the caller checks only that of the result.
func runIn(a *archive.Archive, inside string) (r Result, err error) {
	copies, err := findRun(a, inside)
	if err != nil {
		return r, err
	}
	for _, dir := range slices.Backward(copies) {
		folder, err := fs.Sub(a, dir)
		if err != nil {
			return r, err
		}
		other := r
		if r, err = judgeAgain(evidence.VerifyFS(a.Name(dir), folder)); err != nil || !r.Intact() {
			return r, err
		}
		if file := differingSignature(r, other); other.Dir != "" && file != "" {
			r.Damage = append(r.Damage, evidence.Damage{Path: file, Problem: "differs from that of the run's copy in " + other.Dir})
			return r, nil
		}
	}
	return r, nil
}

func differingSignature(a, b Result) (file string) {
	switch {
	case !bytes.Equal(a.Attestation, b.Attestation):
		return evidence.AttestationFile
	case !bytes.Equal(a.Bundle, b.Bundle):
		return evidence.BundleFile
	}
	return ""
}

// findRun returns the folders that hold the run. It never chooses among runs, since the one that it
// passed over might have failed.
func findRun(a *archive.Archive, inside string) ([]string, error) {
	if target, isLink := a.Target(inside); isLink {
		if !isRun(a, target) {
			return nil, fmt.Errorf("%s is a link to %s, which is no run in the archive", a.Name(inside), target)
		}
		inside = target
	}
	if _, err := a.ReadDir(inside); err != nil {
		return nil, fmt.Errorf("%s holds no folder %s%s", a.Path, inside, survey(a, ".").choices(a))
	}
	found := survey(a, inside)
	switch {
	case len(found.runs) == 0 && found.nested != "":
		return nil, fmt.Errorf("%s holds no run, but another archive, %s: unpack that one and give it", a.Name(inside), found.nested)
	case len(found.runs) == 0:
		return nil, fmt.Errorf("%s holds no run: no folder in it has a run.json", a.Name(inside))
	case !sameRun(a, found.runs):
		return nil, fmt.Errorf("%s holds more than one run%s", a.Name(inside), found.choices(a))
	}
	for _, link := range found.latest {
		if target, _ := a.Target(link); !slices.Contains(found.runs, target) {
			return nil, fmt.Errorf("%s lacks its latest run, %s%s", a.Name(inside), target, found.choices(a))
		}
	}
	return found.runs, nil
}

// contents is what a folder of an archive holds, outside any run.
type contents struct {
	// runs are folders, and latest are links of that name.
	runs, latest []string
	nested       string
}

func survey(a *archive.Archive, top string) (c contents) {
	// Listing an open archive cannot fail.
	_ = fs.WalkDir(a, top, func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry.IsDir() && isRun(a, name):
			c.runs = append(c.runs, name)
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink && entry.Name() == "latest":
			c.latest = append(c.latest, name)
		case archiveName.MatchString(name):
			c.nested = name
		}
		return nil
	})
	return c
}

func isRun(a *archive.Archive, dir string) bool {
	if _, err := a.ReadDir(dir); err != nil {
		return false
	}
	folder, err := fs.Sub(a, dir)
	if err == nil && evidence.Recognize(folder) == nil {
		return true
	}
	// A folder that is named after a run may also merely hold it.
	_, err = a.ReadDir(path.Join(dir, "inputs"))
	return err == nil && runID.MatchString(path.Base(dir))
}

// sameRun goes by run.json, which has the hash of every other file but the signatures.
func sameRun(a *archive.Archive, dirs []string) bool {
	if len(dirs) == 1 {
		return true
	}
	sums := map[[sha256.Size]byte]bool{}
	for _, dir := range dirs {
		data, err := check.ReadRecording(a, path.Join(dir, "run.json"))
		if sums[sha256.Sum256(data)] = true; err != nil || len(sums) > 1 {
			return false
		}
	}
	return true
}

// choices ends an error with the paths that can be given instead, a line each.
func (c contents) choices(a *archive.Archive) string {
	var lines []string
	for _, link := range c.latest {
		if target, _ := a.Target(link); isRun(a, target) {
			lines = append(lines, fmt.Sprintf("%s (a link to %s)", a.Name(link), path.Base(target)))
		}
	}
	for _, dir := range slices.Backward(c.runs) {
		lines = append(lines, a.Name(dir))
	}
	if len(lines) == 0 {
		return ""
	}
	if len(lines) > mostChoices {
		lines = append(lines[:mostChoices], fmt.Sprintf("and %d more", len(lines)-mostChoices))
	}
	return "; give one of these:\n  " + strings.Join(lines, "\n  ")
}
