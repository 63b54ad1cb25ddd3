package check

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

const module = "github.com/assay/assay/"

// The version does not cover evidence, so a checker may take from it only types without code, and constants.
var (
	evidenceTypes = []reflect.Type{
		reflect.TypeFor[evidence.Check](), reflect.TypeFor[evidence.Verdict](), reflect.TypeFor[evidence.Measurement](),
		reflect.TypeFor[evidence.Image](), reflect.TypeFor[evidence.Inputs](), reflect.TypeFor[evidence.Input](),
	}
	evidenceConstants = []string{"Pass", "Fail", "Inconclusive", "Skipped", "RoleOperator", "PreviousPrefix", "Asynchronous", "LostAtFailover"}
)

// checkerFiles parses the files that the version covers.
func checkerFiles(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	require.NoError(t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
			files[name], err = parser.ParseFile(token.NewFileSet(), name, nil, 0)
		}
		return err
	}))
	return files
}

func TestTheVersionCoversEveryPackageOfCheckers(t *testing.T) {
	files := checkerFiles(t)
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if name == "catalog" || name == "oracle/oracletest" {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			assert.NotNil(t, files[name], "add %s to the go:embed line of version.go", name)
		}
		return err
	}))
}

func TestTheVersionCoversWhatCheckersImport(t *testing.T) {
	files := checkerFiles(t)
	covered := []string{module + "evidence", strings.Fields(libraries)[0]}
	for name := range files {
		covered = append(covered, path.Join(module, "internal/check", path.Dir(name)))
	}
	for name, file := range files {
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			host, _, _ := strings.Cut(imported, "/")
			if strings.Contains(host, ".") && (name != "version.go" || imported != module+"internal/host/version") {
				assert.Contains(t, covered, imported, "%s imports code that the version does not cover", name)
				assert.Nil(t, spec.Name, "%s renames an import, which hides its uses from these tests", name)
			}
		}
	}
	required, err := os.ReadFile("../../go.mod")
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(required), "\t"+libraries+"\n"), "libraries in version.go differs from go.mod")
}

func TestCheckersRunNoCodeOfEvidence(t *testing.T) {
	// The one exception only fills in a Check.
	require.Equal(t, 1, reflect.TypeFor[*evidence.Definition]().NumMethod())
	for _, v := range []evidence.Verdict{evidence.Pass, evidence.Fail, evidence.Inconclusive, evidence.Skipped} {
		assert.Equal(t, evidence.Check{ID: "id", Verdict: v, Observed: "seen"}, evidence.Definition{ID: "id"}.Result(v, "seen"))
	}
	allowed := append(slices.Clone(evidenceConstants), "Definition", "Promise")
	for _, data := range evidenceTypes {
		assert.Zero(t, reflect.PointerTo(data).NumMethod(), "%s has methods", data)
		allowed = append(allowed, data.Name())
	}
	for name, file := range checkerFiles(t) {
		for node := range ast.Preorder(file) {
			if use, ok := node.(*ast.SelectorExpr); ok {
				_, isCode := reflect.TypeFor[*evidence.Promise]().MethodByName(use.Sel.Name)
				assert.False(t, isCode, "%s calls a method of evidence.Promise", name)
				if from, ok := use.X.(*ast.Ident); ok && from.Name == "evidence" {
					assert.Contains(t, allowed, use.Sel.Name, name)
				}
			}
		}
	}
}
