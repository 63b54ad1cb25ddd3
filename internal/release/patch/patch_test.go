package patch

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
)

var (
	theFix = tree{"size/size.go": mended}
	digest = regexp.MustCompile(`sha256:\w+`)
)

func TestPatchIsRecordedAndReproducible(t *testing.T) {
	// This test puts a file into the program's package, which must not reach the build.
	planting := strings.NewReplacer(`import "testing"`, `import ("os"; "testing")`,
		"\tfor _, c", `os.WriteFile("planted.go", []byte("not Go"), 0o644)`+"\n\tfor _, c").Replace(tests)
	newOne := func() *upstream {
		u := newUpstream(t, nil, theFix)
		u.write(".", tree{"regression.txt": planting})
		return u
	}
	u := newOne()
	record, err := u.run()
	require.NoError(t, err)

	assert.Equal(t, u.commit, record.Commit)
	assert.Equal(t, runtime.Version(), record.GoVersion)
	assert.Equal(t, []evidence.RegressionCase{
		{Name: "TestNext/three", Before: evidence.Pass, After: evidence.Pass},
		{Name: "TestNext/five", Before: evidence.Fail, After: evidence.Pass},
	}, record.Regression.Cases)
	assert.Equal(t, []evidence.File{must(describeFile("fix.patch", filepath.Join(u.dir, "fix.patch")))}, record.Patches)
	assert.Equal(t, must(describeFile(ArchiveFile, u.out(ArchiveFile))), record.Archive)
	assert.Equal(t, record, must(evidence.ReadProvenance(u.out(ProvenanceFile))))
	base := must(image.Resolve(t.Context(), filepath.Join(u.dir, "base.tar")))
	assert.Equal(t, base.Manifest, record.Base.Manifest)
	pin, err := image.Verify(t.Context(), u.out(ArchiveFile), image.VerifyOptions{Base: base, Replaced: "/assay-operator", SHA256: record.Binary.SHA256})
	require.NoError(t, err)
	assert.Equal(t, pin.Manifest, record.Manifest)
	assert.Len(t, must(os.ReadDir(u.out())), 2)
	assert.Empty(t, u.git("status", "--porcelain", "--ignored"), "the checkout is untouched")

	_, err = u.run()
	require.ErrorContains(t, err, "may have been qualified")

	// Each of these settings would change or break the build.
	elsewhere := newOne()
	elsewhere.write(".", tree{
		"go.env": "GOFLAGS=-gcflags=-N\nGOAMD64=v3\n", "go.work": "not a workspace", "gitconfig": "[core]\nautocrlf = true\n",
	})
	for name, value := range map[string]string{
		"GOFLAGS": "-tags=other -run=Nothing", "GOWORK": filepath.Join(elsewhere.dir, "go.work"), "GOARCH": "arm64", "CGO_ENABLED": "1",
		"GOENV": filepath.Join(elsewhere.dir, "go.env"), "GIT_CONFIG_GLOBAL": filepath.Join(elsewhere.dir, "gitconfig"), "GIT_DIR": u.dir,
	} {
		t.Setenv(name, value)
	}
	again, err := elsewhere.run()
	require.NoError(t, err)
	assert.Equal(t, record, again)
}

func TestATestThatComesWithThePatchRunsBeforeItToo(t *testing.T) {
	t.Parallel()
	inFolder := tree{"go.mod": "module example.test/outer\n"}
	for name, content := range original {
		inFolder["sub/"+name] = content
	}
	u := newUpstream(t, inFolder, tree{"sub/size/size.go": mended, "sub/size/size_test.go": tests})
	u.withoutTestFiles()
	u.edit("checkout: checkout", "checkout: checkout, module: sub")
	record, err := u.run()
	require.NoError(t, err)
	assert.Equal(t, 1, record.Regression.Fixed())
}

func TestWhatDoesNotShowAFixIsRejected(t *testing.T) {
	t.Parallel()
	test := func(body string) func(*upstream) {
		return func(u *upstream) {
			u.write(".", tree{"regression.txt": "package size\nimport (\"os\"; \"testing\")\nvar _ = os.Exit\n" + body})
		}
	}
	for title, c := range map[string]struct {
		upstream, fix tree
		prepare       func(*upstream)
		cause         string
	}{
		"passes before": {upstream: theFix, fix: tree{"size/size.go": mended + "// more\n"}, cause: "does not fail before"},
		"a compile error": {
			fix: tree{"size/size.go": mended + "const New = 1\n"}, prepare: test("func TestNext(*testing.T) { _ = New }"), cause: "undefined: New",
		},
		"dies outside a case": {fix: theFix, prepare: test("func TestMain(*testing.M) { os.Exit(1) }"), cause: "no test case did"},
		"no such test":        {fix: theFix, prepare: func(u *upstream) { u.edit("^TestNext$", "^TestNxet$") }, cause: "matches no test"},
		"fails after":         {fix: tree{"size/size.go": broken + "// more\n"}, cause: "does not pass after"},
		"the patch weakens the test": {
			upstream: tree{"size/size_test.go": tests},
			fix:      tree{"size/size.go": broken + "// more\n", "size/size_test.go": strings.Replace(tests, "5, 7", "5, 5", 1)},
			prepare:  (*upstream).withoutTestFiles, cause: "does not fail before",
		},
		"skipped after": {
			fix: theFix, prepare: test("func TestNext(t *testing.T) { if Next(5) == 7 { t.Skip() }; t.Fail() }"), cause: "TestNext: fail before, skipped after",
		},
		"the program lacks the fix": {upstream: tree{"main.go": "package main\nfunc main() {}\n"}, fix: theFix, cause: "would not have the fix"},
		"another base": {
			fix: theFix, cause: "base.tar has the digest",
			prepare: func(u *upstream) { u.yaml = digest.ReplaceAllString(u.yaml, "sha256:"+strings.Repeat("0", 64)) },
		},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			u := newUpstream(t, c.upstream, c.fix)
			if c.prepare != nil {
				c.prepare(u)
			}
			_, err := u.run()
			require.ErrorContains(t, err, c.cause)
			assert.True(t, errors.As(err, new(Rejection)))
			assert.Empty(t, must(os.ReadDir(u.out())))
		})
	}
}

func TestBadInputIsNamed(t *testing.T) {
	t.Parallel()
	edit := func(old, replacement string) func(*upstream) { return func(u *upstream) { u.edit(old, replacement) } }
	for cause, spoil := range map[string]func(*upstream){
		"check that one out":            (*upstream).commitAll,
		"M main.go":                     func(u *upstream) { u.write("checkout", tree{"main.go": ""}) },
		"?? new.go":                     func(u *upstream) { u.write("checkout", tree{"new.go": ""}) },
		"give the full id":              func(u *upstream) { u.edit(u.commit, u.commit[:12]) },
		"fix.patch does not apply":      func(u *upstream) { u.write(".", tree{"fix.patch": "text"}) },
		"is not a git checkout":         edit("checkout: checkout", "checkout: gone"),
		"that folder as source.module":  edit("checkout: checkout", "checkout: checkout/size"),
		"has no size/go.mod":            edit("checkout: checkout", "checkout: checkout, module: size"),
		"holds a login":                 edit("checkout: checkout", "checkout: checkout, repository: 'https://me:word@example.test/a'"),
		`did you mean "patches"`:        edit("patches:", "patchs:"),
		"gone.patch: no such file":      edit("fix.patch", "gone.patch"),
		"give one package":              edit("./size", "./..."),
		"ends in _test.go":              edit("size/size_test.go", "size/extra.go"),
		"end it with @sha256:":          edit("base.tar@sha256:", "base.tar:"),
		"gone.tar: no such file":        edit("base.tar", "gone.tar"),
		"the base has no file /manager": edit("/assay-operator", "/manager"),
		"absolute path of a file":       edit("/assay-operator", "manager"),
	} {
		u := newUpstream(t, nil, theFix)
		spoil(u)
		_, err := u.run()
		require.ErrorContains(t, err, cause)
		assert.True(t, errors.As(err, new(InputError)) || errors.As(err, new(image.SourceError)), cause)
	}

	_, err := newUpstream(t, nil, tree{"size/size_test.go": tests}).run()
	require.ErrorContains(t, err, "nothing but tests")

	outside := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "go.mod"), []byte("module example.test/lib\n"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(outside, "lib.go"), []byte("package lib\n"), 0o644))
	_, err = newUpstream(t, tree{
		"go.mod": original["go.mod"] + "require example.test/lib v0.0.0\nreplace example.test/lib => " + outside + "\n",
		"lib.go": "package main\nimport _ \"example.test/lib\"\n",
	}, theFix).run()
	require.ErrorContains(t, err, "no part of the commit")
}

func TestCasesAreComparedOneByOne(t *testing.T) {
	run := func(endings ...string) testRun {
		var events strings.Builder
		for _, ending := range endings {
			name, action, _ := strings.Cut(ending, " ")
			events.WriteString(`{"Action":"run","Test":"` + name + `"}` + "\n" + `{"Action":"` + action + `","Test":"` + name + `"}` + "\n")
		}
		return readEvents(events.String())
	}
	_, err := judgeAfter(run("T fail", "T/a fail", "T/b pass"), run("T pass", "T/b pass"))
	require.ErrorContains(t, err, "T/a: fail before, inconclusive after")

	cases, err := judgeAfter(run("T fail", "T/a skip"), run("T pass", "T/a skip", "T/b pass"))
	require.NoError(t, err)
	assert.Equal(t, []evidence.RegressionCase{
		{Name: "T", Before: evidence.Fail, After: evidence.Pass},
		{Name: "T/a", Before: evidence.Skipped, After: evidence.Skipped},
		{Name: "T/b", Before: evidence.Inconclusive, After: evidence.Pass},
	}, cases)

	require.ErrorContains(t, judgeBefore(readEvents("FAIL\texample.test/size [build failed]\n")), "does not compile")
}
