package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	logFile     = "cluster/logs/db-0 é.log"
	clusterFile = "cluster" + scenarioSuffix
	passedFile  = "standalone" + scenarioSuffix
)

// edit changes a copy of a run.
type edit func(t *testing.T, dir string)

func write(path, text string) edit {
	return func(t *testing.T, dir string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
	}
}

func remove(path string) edit {
	return func(t *testing.T, dir string) { require.NoError(t, os.RemoveAll(filepath.Join(dir, path))) }
}

func replace(path, old, replacement string) edit {
	return func(t *testing.T, dir string) {
		text := string(readFile(t, dir, path))
		require.Contains(t, text, old)
		write(path, strings.Replace(text, old, replacement, 1))(t, dir)
	}
}

func keepLines(path string, from, to int) edit {
	return func(t *testing.T, dir string) {
		write(path, strings.Join(strings.SplitAfter(string(readFile(t, dir, path)), "\n")[from:to], ""))(t, dir)
	}
}

// linkOut moves path out of the run and leaves a link to it, so that its content still matches.
func linkOut(path string) edit {
	return func(t *testing.T, dir string) {
		outside := filepath.Join(t.TempDir(), "moved")
		require.NoError(t, os.Rename(filepath.Join(dir, path), outside))
		require.NoError(t, os.Symlink(outside, filepath.Join(dir, path)))
	}
}

func change[T any](path string, apply func(*T)) edit {
	return func(t *testing.T, dir string) {
		var value T
		require.NoError(t, json.Unmarshal(readFile(t, dir, path), &value))
		apply(&value)
		data, err := json.Marshal(value)
		require.NoError(t, err)
		write(path, string(data))(t, dir)
	}
}

func changeRun(apply func(*Run)) edit { return change(runFile, apply) }

func filesIn(t *testing.T, dir string, except ...string) []File {
	var files []File
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(except, path) {
			files = append(files, fileOf(path, readFile(t, dir, path)))
		}
		return err
	}))
	return files
}

func resum(t *testing.T, dir string) {
	write(sumsFile, string(formatSums(filesIn(t, dir, sumsFile))))(t, dir)
}

func rehash(t *testing.T, dir string) {
	changeRun(func(r *Run) { r.Files = filesIn(t, dir, sumsFile, runFile) })(t, dir)
	resum(t, dir)
}

func copyOf(t *testing.T, run string) string {
	dir := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(dir, os.DirFS(run)))
	return dir
}

func TestDamageIsNamed(t *testing.T) {
	original := failedRun(t, t.TempDir())
	claimPass := changeRun(func(r *Run) { r.Verdict, r.Scenarios[1].Verdict = Pass, Pass })
	dropCluster := changeRun(func(r *Run) { r.Verdict, r.Scenarios = Pass, r.Scenarios[:1] })
	listPath := func(path string) edit {
		return changeRun(func(r *Run) { r.Files = append(r.Files, File{Path: path}) })
	}
	zeros := strings.Repeat("0", 64)
	for name, tc := range map[string]struct {
		edits []edit
		// want has the start of each piece of damage, and there is no other.
		want []string
	}{
		"hashes recomputed, no change": {[]edit{rehash}, nil},
		"changed log":                  {[]edit{replace(logFile, "a", "b")}, []string{logFile + ": has changed"}},
		"emptied report":               {[]edit{write(ReportMarkdown, "")}, []string{"report.md: has changed"}},
		"changed run.json":             {[]edit{replace(runFile, "registry", "Registry")}, []string{"run.json: has changed"}},
		"missing log":                  {[]edit{remove(logFile)}, []string{logFile + ": is missing"}},
		"missing scenario":             {[]edit{remove(clusterFile)}, []string{clusterFile + ": is missing"}},
		"missing run.json":             {[]edit{remove(runFile)}, []string{"run.json: is missing"}},
		"missing SHA256SUMS":           {[]edit{remove(sumsFile)}, []string{"SHA256SUMS: is missing"}},
		"extra hidden file":            {[]edit{write("cluster/.x", "")}, []string{"cluster/.x: is an extra file"}},
		"all at once": {
			[]edit{write(logFile, ""), remove("inputs/profile.yaml"), write("x", "")},
			[]string{"inputs/profile.yaml: is missing", "x: is an extra file", logFile + ": has changed"},
		},
		"linked file":     {[]edit{linkOut(logFile)}, []string{logFile + ": is a link"}},
		"linked run.json": {[]edit{linkOut(runFile)}, []string{"run.json: is a link"}},
		"linked folder":   {[]edit{linkOut("cluster")}, []string{"cluster: is a link", logFile + ": is missing"}},
		"named pipe": {[]edit{remove(clusterFile), func(t *testing.T, dir string) {
			require.NoError(t, syscall.Mkfifo(filepath.Join(dir, clusterFile), 0o644))
		}}, []string{clusterFile + ": is not a regular file"}},

		"dot-dot in run.json":     {[]edit{listPath("../x"), resum}, []string{`run.json: has a bad path: "../x"`}},
		"absolute path":           {[]edit{listPath("/x"), resum}, []string{`run.json: has a bad path: "/x"`}},
		"file listed twice":       {[]edit{listPath(logFile), resum}, []string{"run.json: lists " + logFile + " twice"}},
		"dot-dot in SHA256SUMS":   {[]edit{replace(sumsFile, "\n", "\n"+zeros+"  a/../../x\n")}, []string{"SHA256SUMS: has a bad path"}},
		"malformed SHA256SUMS":    {[]edit{replace(sumsFile, "\n", "\nx\n")}, []string{"SHA256SUMS: line 2 is not"}},
		"SHA256SUMS cut short":    {[]edit{keepLines(sumsFile, 0, 5)}, []string{passedFile + ": is listed in run.json but not", "SHA256SUMS: does not list run.json"}},
		"added to SHA256SUMS":     {[]edit{write("x", ""), resum}, []string{"x: is listed in SHA256SUMS but not in run.json"}},
		"only SHA256SUMS updated": {[]edit{write(logFile, ""), resum}, []string{logFile + ": has one hash in run.json and another", logFile + ": has changed"}},
		"wrong size":              {[]edit{changeRun(func(r *Run) { r.Files[1].Size++ }), resum}, []string{logFile + ": has 7 bytes, but run.json says 8"}},

		"run claims a pass":     {[]edit{changeRun(func(r *Run) { r.Verdict = Pass }), rehash}, []string{"run.json: has the verdict pass, but its content supports fail"}},
		"summary claims a pass": {[]edit{claimPass, rehash}, []string{"run.json: gives pass after 1.5 s, but " + clusterFile + " gives fail"}},
		"scenario claims a pass": {
			[]edit{claimPass, replace(clusterFile, `"fail"`, `"pass"`), rehash},
			[]string{clusterFile + ": has the verdict pass, but its checks support fail"},
		},
		"failed check dropped": {
			[]edit{claimPass, change(clusterFile, func(s *Scenario) { s.Verdict, s.Checks = Pass, s.Checks[1:] }), rehash},
			[]string{clusterFile + ": has the verdict pass, but its checks support inconclusive"},
		},
		"inventory changed": {
			[]edit{change(passedFile, func(s *Scenario) { s.Inputs.After[0].SHA256 = zeros }), rehash},
			[]string{passedFile + ": has the verdict pass, but its checks support inconclusive (the inventories"},
		},
		"another scenario's evidence": {
			[]edit{claimPass, write(clusterFile, string(readFile(t, original, passedFile))), rehash},
			[]string{clusterFile + ": holds the evidence of another scenario"},
		},
		"summary dropped":  {[]edit{dropCluster, rehash}, []string{"run.json: leaves out the scenario", clusterFile + ": was dropped"}},
		"scenario dropped": {[]edit{dropCluster, remove(clusterFile), remove("cluster"), rehash}, []string{clusterFile + ": was dropped"}},
		"summary repeated": {
			[]edit{changeRun(func(r *Run) { r.Scenarios = append(r.Scenarios, r.Scenarios[0]) }), rehash},
			[]string{"run.json: lists the scenario standalone twice"},
		},
		"another image":          {[]edit{replace(runFile, testImage, "sha256:b"), rehash}, []string{"run.json: the attempt began for the operator image"}},
		"another id":             {[]edit{changeRun(func(r *Run) { r.ID = "x" }), rehash}, []string{chainCopy + ": has no start record"}},
		"earlier attempt hidden": {[]edit{changeRun(func(r *Run) { r.Earlier = nil }), rehash}, []string{"run.json: does not list the earlier attempts"}},
		"chain dropped":          {[]edit{remove(chainCopy), rehash}, []string{chainCopy + ": is missing"}},
		"chain's head cut":       {[]edit{keepLines(chainCopy, 2, 3), rehash}, []string{chainCopy + ": line 1 breaks the chain"}},
		"chain's tail cut":       {[]edit{keepLines(chainCopy, 0, 2), rehash}, []string{chainCopy + ": has no start record"}},
		"chain edited":           {[]edit{replace(chainCopy, "inconclusive", "pass"), rehash}, []string{chainCopy + ": line 3 breaks the chain"}},
		"record made to look torn": {
			[]edit{replace(chainCopy, `"no lab"}`, `"no`), rehash}, []string{chainCopy + ": line 3 breaks the chain"},
		},

		"duplicate key":   {[]edit{replace(runFile, `"verdict"`, `"verdict":"pass","ver\u0064ict"`), resum}, []string{`run.json: has the duplicate key "verdict"`}},
		"key in capitals": {[]edit{replace(clusterFile, `"seconds"`, `"VERDICT":"pass","seconds"`), rehash}, []string{clusterFile + ": does not follow the schema"}},
		"missing key":     {[]edit{replace(clusterFile, `"seconds": 1.5,`, ""), rehash}, []string{clusterFile + ": does not follow the schema"}},
		"unknown verdict": {[]edit{replace(runFile, `"fail"`, `"fine"`), resum}, []string{"run.json: does not follow the schema"}},
		"trailing JSON":   {[]edit{replace(runFile, "\n}\n", "\n}{}"), resum}, []string{"run.json: is not the expected JSON"}},
		"invalid UTF-8":   {[]edit{replace(clusterFile, "some", "\xff"), rehash}, []string{clusterFile + ": is not valid UTF-8"}},
		"deep nesting": {
			[]edit{replace(clusterFile, "[]", strings.Repeat("[", 99)+strings.Repeat("]", 99)), rehash}, []string{clusterFile + ": is nested deeper"},
		},
		"oversized":     {[]edit{write(runFile, strings.Repeat(" ", maxDocumentSize+1)), resum}, []string{"run.json: is larger than the limit of 16 MiB"}},
		"format 0":      {[]edit{changeRun(func(r *Run) { r.FormatVersion = 0 }), resum}, []string{"run.json: does not follow the schema"}},
		"newer version": {[]edit{write(runFile, `{"formatVersion":2,"new":1}`), write("new", "")}, []string{"run.json: has format version 2, and this assay reads up to version 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, original)
			for _, apply := range tc.edits {
				apply(t, dir)
			}
			v, err := Verify(dir)
			require.NoError(t, err)
			require.Len(t, v.Damage, len(tc.want), "%v", v.Damage)
			for i, want := range tc.want {
				assert.True(t, strings.HasPrefix(v.Damage[i].String(), want), "got %q, want %q", v.Damage[i], want)
			}
		})
	}
}

func TestAnyFlippedBitIsRejected(t *testing.T) {
	dir := copyOf(t, "testdata/v1")
	rng := rand.New(rand.NewPCG(1, 2))
	for _, file := range filesIn(t, dir) {
		original := readFile(t, dir, file.Path)
		for range 10 {
			flipped, at := bytes.Clone(original), rng.IntN(len(original))
			flipped[at] ^= 1 << rng.IntN(8)
			write(file.Path, string(flipped))(t, dir)
			v, err := Verify(dir)
			require.NoError(t, err)
			require.Contains(t, fmt.Sprint(v.Damage), file.Path, "byte %d", at)
		}
		write(file.Path, string(original))(t, dir)
	}
}

func TestRunThatNeverFinished(t *testing.T) {
	w := begin(t, t.TempDir(), "a")
	require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
	v, err := Verify(w.Dir())
	require.NoError(t, err)
	require.Len(t, v.Damage, 1)
	assert.Contains(t, v.Damage[0].Problem, "never finished")

	// It died after the last file, and before it could take the mark away.
	seal(t, w)
	require.NoError(t, os.Mkdir(w.path(unfinishedDir), 0o755))
	again, err := Verify(w.Dir())
	require.NoError(t, err)
	assert.Equal(t, v.Damage, again.Damage)
}

func TestPathThatIsNoRun(t *testing.T) {
	out := t.TempDir()
	dir := failedRun(t, out)
	for path, want := range map[string]string{
		filepath.Join(out, "absent"): "no such file",
		filepath.Join(dir, runFile):  "it is a file",
		t.TempDir():                  "it has no run.json",
		out:                          `its link "latest"`,
	} {
		_, err := Verify(path)
		require.ErrorIs(t, err, ErrNotRun)
		assert.ErrorContains(t, err, want)
	}
}

func BenchmarkVerify(b *testing.B) {
	const files, size = 16, 64 << 20
	w := begin(b, b.TempDir())
	for i := range files {
		file, err := w.Create(fmt.Sprintf("logs/%d", i))
		require.NoError(b, err)
		_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
		require.NoError(b, err)
		require.NoError(b, file.Close())
	}
	seal(b, w)
	b.SetBytes(files * size)
	b.ReportAllocs()
	for b.Loop() {
		intact(b, w.Dir())
	}
}
