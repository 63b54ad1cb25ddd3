package borders_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var public = []string{"evidence", "harness", "scenarios", "scenarios/sdk", "scenarios/e2eframework"}

func TestThePublicAPIHasNoInternalType(t *testing.T) {
	// The last is the control: its API does have internal types.
	const control = "internal/fixture"
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", module + control}
	for _, name := range public {
		args = append(args, module+name)
	}
	listing, err := exec.Command("go", args...).Output()
	require.NoError(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	leaksOf := func(name string) []string {
		p, err := compiled.Import(module + name)
		require.NoError(t, err)
		return leaks(p)
	}
	for _, name := range public {
		assert.Empty(t, leaksOf(name), name)
	}
	assert.NotEmpty(t, leaksOf(control))
}

// leaks returns the exported names, fields and methods whose type names another, internal package.
func leaks(p *types.Package) (found []string) {
	judge := func(o types.Object, of types.Type) {
		text := types.TypeString(of, types.RelativeTo(p))
		if strings.Contains(text, module+"internal/") || strings.Contains(text, module+"scenarios/internal/") {
			found = append(found, o.Name()+" "+text)
		}
	}
	for _, name := range p.Scope().Names() {
		o := p.Scope().Lookup(name)
		if !o.Exported() {
			continue
		}
		judge(o, types.Unalias(o.Type()))
		if _, isType := o.(*types.TypeName); !isType {
			continue
		}
		for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
			if method.Obj().Exported() {
				judge(method.Obj(), method.Type())
			}
		}
		fields, isStruct := o.Type().Underlying().(*types.Struct)
		if !isStruct {
			judge(o, o.Type().Underlying())
			continue
		}
		for field := range fields.Fields() {
			if field.Exported() || field.Embedded() {
				judge(field, field.Type())
			}
		}
	}
	return found
}

// A workspace stands in for a requirement on a release, and shares the build cache.
func TestTheExamplesCompileInAnotherModule(t *testing.T) {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples/go"))))
	inDir := func(args ...string) {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK="+filepath.Join(dir, "go.work"))
		printed, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", printed)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.test/mine\n\ngo 1.26\n"), 0o644))
	inDir("work", "init", ".", root)
	// This compiles the tests too, and links nothing.
	inDir("list", "-export", "-test", "-tags", "e2e", "./...")
}
