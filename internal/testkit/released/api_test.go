package released

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
)

const module = "github.com/assay/assay/"

var public = []string{
	"evidence", "fixtures", "harness", "operator", "operator/api/v1alpha1", "operator/deploy", "scenarios", "scenarios/e2eframework",
}

func TestTheGoAPIIsCompatible(t *testing.T) {
	imports := compiled(t)
	for _, name := range public {
		t.Run(name, func(t *testing.T) {
			current, err := imports.Import(module + name)
			require.NoError(t, err)
			source, err := declarations(current, nil)
			require.NoError(t, err)
			was := snapshot(t, "testdata/api/"+path.Base(name)+".txt", source)
			assert.Empty(t, apiBreaks(t, was, current, imports))
		})
	}
}

func TestAChangedTypeIsABreakAlsoBehindAnAlias(t *testing.T) {
	const api = `
		const Pass Verdict = "pass"
		type Verdict string
		type Check struct { ID string; Verdict Verdict }
		func (*Check) Fail(why string)
		type Fault interface { End() error }
		type Fixture interface { Do(Check) Fault }
		func Run(Fixture) Verdict`
	const aliases = `import "sdk"
		const Pass = sdk.Pass
		type (Verdict = sdk.Verdict; Check = sdk.Check; Fault = sdk.Fault; Fixture = sdk.Fixture)
		func Run(sdk.Fixture) Verdict`
	was, err := declarations(typeCheck(t, "scenarios", "package scenarios\n"+api, nil), nil)
	require.NoError(t, err)

	for _, tc := range []struct{ from, to, want string }{
		{"", "", ""},
		{"ID string", "ID, Title string", ""},
		{"Do(Check) Fault", "Do(Check) Fault; Name() string", ""},
		{"Do(Check) Fault", "Do(Check) error", "Fixture.Do: changed from func(Check) Fault to func(Check) error"},
		{"End() error", "End() error; Name() string", "Fault.Name: added"},
		{"ID string", "ID int", "Check.ID: changed from string to int"},
		{"ID string", "Name string", "Check.ID: removed"},
		{"ID string", "ID string; notes []string", "Check: old is comparable, new is not"},
		{"Fail(why string)", "Fail(why error)", "(*Check).Fail: changed from func(string) to func(error)"},
		{"Fail(", "fail(", "(*Check).Fail: removed"},
		{`"pass"`, `"ok"`, `Pass: value changed from "pass" to "ok"`},
	} {
		changed := strings.Replace(api, tc.from, tc.to, 1)
		imports := onePackage{typeCheck(t, "sdk", "package sdk\n"+changed, nil)}
		for _, source := range []string{changed, aliases} {
			current := typeCheck(t, "scenarios", "package scenarios\n"+source, imports)
			assert.Equal(t, tc.want, strings.Join(apiBreaks(t, was, current, imports), "\n"), source)
		}
	}
}

// apiBreaks compares a package with its released declarations.
func apiBreaks(t *testing.T, released string, current *types.Package, imports types.Importer) (breaks []string) {
	old := typeCheck(t, current.Path(), released, imports)
	defined := slices.DeleteFunc(old.Scope().Names(), func(name string) bool {
		typeName, ok := old.Scope().Lookup(name).(*types.TypeName)
		return !ok || typeName.IsAlias()
	})
	source, err := declarations(current, defined)
	require.NoError(t, err)
	for _, change := range apidiff.Changes(old, typeCheck(t, current.Path(), source, imports)).Changes {
		// Fixture's documentation reserves the right to add methods.
		reserved := current.Name() == "scenarios" && strings.HasPrefix(change.Message, "Fixture.") && strings.HasSuffix(change.Message, ": added")
		if !change.Compatible && !reserved {
			breaks = append(breaks, change.Message)
		}
	}
	return breaks
}

func typeCheck(t *testing.T, path, source string, imports types.Importer) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	require.NoError(t, err)
	pkg, err := (&types.Config{Importer: imports}).Check(path, files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return pkg
}

// compiled imports from the build cache, which the other tests fill anyway.
func compiled(t *testing.T) types.Importer {
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}
	for _, name := range public {
		args = append(args, module+name)
	}
	var stderr strings.Builder
	list := exec.Command("go", args...)
	list.Stderr = &stderr
	listing, err := list.Output()
	require.NoError(t, err, stderr.String())
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		columns := strings.Split(strings.TrimSpace(line), "\t")
		exports[columns[0]] = columns[1]
		if strings.HasPrefix(columns[0], module) {
			// go test reuses a result until something changes that the test itself has read.
			_, err := os.ReadDir(columns[2])
			require.NoError(t, err)
		}
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}

type onePackage struct{ *types.Package }

func (p onePackage) Import(string) (*types.Package, error) { return p.Package, nil }
