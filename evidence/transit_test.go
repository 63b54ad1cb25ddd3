package evidence

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func convertAll(convert conversion) edit {
	return func(t *testing.T, dir string) {
		for _, file := range filesIn(t, dir, "cluster/windows.log") {
			write(file.Path, string(convert(readFile(t, dir, file.Path))))(t, dir)
		}
	}
}

func requireDamage(t *testing.T, v Verification, want ...string) {
	t.Helper()
	require.Len(t, v.Damage, len(want), "%v", v.Damage)
	for i := range want {
		assert.Contains(t, v.Damage[i].String(), want[i])
	}
}

func TestAChangeInTransitIsOneDamage(t *testing.T) {
	w := begin(t, t.TempDir(), "cluster")
	for path, text := range map[string]string{
		// With CRLF, a line end of this log lies across two reads.
		logFile: strings.Repeat("a", 64<<10-1) + "\nb\n", "cluster/windows.log": "a\r\n", "cluster/1.log": "", "cluster/2.log": "", "inputs/._sealed": "x",
	} {
		require.NoError(t, w.WriteFile(path, []byte(text)))
	}
	require.NoError(t, w.WriteScenario(scenarioWith("cluster", Fail)))
	seal(t, w)

	const converted, dropped, littered = "SHA256SUMS: has converted line ends (like ", "cluster/1.log: was sealed empty and is missing (like 1 more)", "added by macOS or Windows"
	git := convertAll(toCRLF)
	drop := []edit{remove("cluster/1.log"), remove("cluster/2.log")}
	litter := []edit{write(".DS_Store", "x"), write("._"+clusterFile, "x"), write("cluster/Thumbs.db", "x"), write("inputs/desktop.ini", "x")}
	for name, tc := range map[string]struct {
		edits    []edit
		want     []string
		tampered bool
	}{
		"CRLF":         {edits: []edit{git}, want: []string{converted + "4 more)"}},
		"LF":           {edits: []edit{write("cluster/windows.log", "a\n")}, want: []string{"cluster/windows.log: has converted line ends, "}},
		"empty files":  {edits: drop, want: []string{dropped}},
		"litter":       {edits: litter, want: []string{".DS_Store: was not sealed with the run (like 3 more)"}},
		"all together": {edits: slices.Concat([]edit{git}, drop, litter), want: []string{converted, dropped, littered}},

		"CRLF and an edit":       {[]edit{replace(logFile, "b", "c"), git}, []string{converted + "3 more)", logFile + ": has changed"}, true},
		"CRLF and a new verdict": {[]edit{replace(runFile, `"fail"`, `"pass"`), git}, []string{converted, "run.json: has changed", "run.json: has the verdict pass"}, true},
		"some line ends":         {[]edit{replace(logFile, "b", "b\r\r")}, []string{logFile + ": has changed"}, true},
		"a full file dropped":    {append(drop, remove(logFile)), []string{dropped, logFile + ": is missing"}, true},
		"an empty file filled":   {[]edit{write("cluster/1.log", "\n")}, []string{"cluster/1.log: has changed"}, true},
		"litter and an extra":    {append(litter, write("x", "")), []string{littered, "x: is an extra file"}, true},
		"a sealed ._ file":       {[]edit{write("inputs/._sealed", "y")}, []string{"inputs/._sealed: has changed"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, w.Dir())
			for _, apply := range tc.edits {
				apply(t, dir)
			}
			v, err := Verify(dir)
			require.NoError(t, err)
			requireDamage(t, v, tc.want...)
			require.False(t, v.Intact())
			require.Equal(t, !tc.tampered, v.WholeOnceMended())
			for _, file := range v.Run.Files {
				_, err := fs.ReadFile(v.Files(), file.Path)
				assert.True(t, tc.tampered || err == nil, "%v", err)
			}
		})
	}
}

// denying refuses to open the paths with a prefix, as permissions would for anyone but root.
type denying struct {
	fs.FS
	prefix string
}

func (d denying) Open(path string) (fs.File, error) {
	if strings.HasPrefix(path, d.prefix) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}
	}
	return d.FS.Open(path)
}

func TestWhatLacksAPermissionIsOneDamage(t *testing.T) {
	dir := failedRun(t, t.TempDir())
	write(ReportMarkdown, "pass")(t, dir)
	for prefix, want := range map[string]string{
		"inputs":  "inputs: cannot be read for lack of permission, so",
		"inputs/": "inputs/attempts.jsonl: cannot be read for lack of permission (like 1 more)",
		"cluster": "cluster: cannot be read for lack of permission (like 1 more)",
	} {
		v, err := VerifyFS("copy", denying{os.DirFS(dir), prefix})
		require.NoError(t, err)
		requireDamage(t, v, want, "report.md: has changed")
		assert.False(t, v.WholeOnceMended())
	}
}
