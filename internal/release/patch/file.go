package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/image"
)

// The type of a patch file.
const (
	APIVersion = version.API
	Kind       = "Patch"
)

const (
	maxFile  = 1 << 20
	maxInput = 64 << 20
)

// File is the content of a patch file.
type File struct {
	APIVersion string     `yaml:"apiVersion" json:"apiVersion" jsonschema:"Always assay.internal/v1alpha1."`
	Kind       string     `yaml:"kind" json:"kind" jsonschema:"Always Patch."`
	Source     Source     `yaml:"source" json:"source"`
	Patches    []string   `yaml:"patches" json:"patches" jsonschema:"Files for git apply, relative to this file, in order."`
	Regression Regression `yaml:"regression" json:"regression"`
	Build      Build      `yaml:"build" json:"build"`
	Image      Image      `yaml:"image" json:"image"`
}

// Source is the upstream code.
type Source struct {
	Checkout   string `yaml:"checkout" json:"checkout" jsonschema:"A clean git checkout, relative to this file."`
	Commit     string `yaml:"commit" json:"commit" jsonschema:"The full id of the commit that is checked out there."`
	Module     string `yaml:"module" json:"module,omitempty" jsonschema:"The folder of go.mod, if it is not the checkout's root. Packages are relative to it."`
	Repository string `yaml:"repository" json:"repository,omitempty" jsonschema:"Where the source is published. It is recorded, and not contacted."`
}

// Regression is the test that must fail before the patches and pass after them.
type Regression struct {
	Package string            `yaml:"package" json:"package" jsonschema:"One package, such as ./pkg/controller."`
	Run     string            `yaml:"run" json:"run" jsonschema:"The pattern for go test -run."`
	Files   map[string]string `yaml:"files" json:"files,omitempty" jsonschema:"Test files to add: each key is a path in the checkout, and each value a file relative to this one."`
}

// Build says how the program is built.
type Build struct {
	Package string   `yaml:"package" json:"package" jsonschema:"The main package, such as ./cmd/manager."`
	Tags    []string `yaml:"tags" json:"tags,omitempty" jsonschema:"Build tags, for the program and the test."`
	LDFlags string   `yaml:"ldflags" json:"ldflags,omitempty" jsonschema:"Flags for the linker. The default is -s -w."`
}

// Image says where the program goes.
type Image struct {
	Base    string `yaml:"base" json:"base" jsonschema:"A registry reference, or a layout or archive relative to this file, followed by @sha256: and its digest."`
	Replace string `yaml:"replace" json:"replace" jsonschema:"The absolute path of the program in the base."`
}

// Plan is a patch file with the files that it names, which are read once.
type Plan struct {
	File
	dir       string
	patches   []input
	testFiles []input
}

type input struct {
	name string
	data []byte
}

// Load reads a patch file, and reports all that is wrong with it.
func Load(file string) (*Plan, error) {
	data, err := strictyaml.ReadFile(file, maxFile)
	if err != nil {
		return nil, InputError{err}
	}
	p := &Plan{}
	if p.dir, err = filepath.Abs(filepath.Dir(file)); err != nil {
		return nil, err
	}
	if err = strictyaml.DecodeKind(data, APIVersion, Kind, &p.File); err == nil {
		err = errors.Join(p.validate(), p.readInputs())
	}
	if err != nil {
		return nil, InputError{fmt.Errorf("%s: %w", file, err)}
	}
	return p, nil
}

var (
	commitID   = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	withDigest = regexp.MustCompile(`^\S.*@sha256:[0-9a-f]{64}$`)
	buildTag   = regexp.MustCompile(`^[\w.]+$`)
	withLogin  = regexp.MustCompile(`^https?://[^/]*@`)
)

func (f File) validate() error {
	var errs []error
	need := func(ok bool, key, value, remedy string) {
		if !ok {
			errs = append(errs, fmt.Errorf("%s is %q; %s", key, value, remedy))
		}
	}
	need(f.Source.Checkout != "", "source.checkout", "", "give the folder of the git checkout")
	need(commitID.MatchString(f.Source.Commit), "source.commit", f.Source.Commit, "give the full id, as `git rev-parse HEAD` prints it")
	need(f.Source.Module == "" || filepath.IsLocal(f.Source.Module), "source.module", f.Source.Module, "give a folder inside the checkout")
	need(onePackage(f.Regression.Package), "regression.package", f.Regression.Package, "give one package of the module, such as ./pkg/controller")
	need(f.Regression.Run != "", "regression.run", "", "give the pattern of the test's name, such as ^TestScaleUp$")
	need(onePackage(f.Build.Package), "build.package", f.Build.Package, "give one package of the module, such as ./cmd/manager")
	need(withDigest.MatchString(f.Image.Base), "image.base", f.Image.Base, "end it with @sha256: and the digest that `assay image verify` prints")
	for _, tag := range f.Build.Tags {
		need(buildTag.MatchString(tag), "one of build.tags", tag, "list each tag by itself")
	}
	for _, name := range slices.Sorted(maps.Keys(f.Regression.Files)) {
		need(fs.ValidPath(name) && isTest(name) && !strings.HasPrefix(name, ".git/"), "a key of regression.files", name,
			"give a path in the checkout that ends in _test.go or lies in a testdata folder")
	}
	if withLogin.MatchString(f.Source.Repository) {
		errs = append(errs, errors.New("source.repository holds a login, which would be published; take it out"))
	}
	if len(f.Patches) == 0 {
		errs = append(errs, errors.New("patches is empty; list at least one file"))
	}
	if err := image.CheckPath(f.Image.Replace); err != nil {
		errs = append(errs, fmt.Errorf("image.replace: %w", err))
	}
	return errors.Join(errs...)
}

func onePackage(name string) bool {
	return (name == "." || strings.HasPrefix(name, "./")) && filepath.IsLocal(name) && !strings.Contains(name, "...")
}

// isTest reports whether a path belongs to the tests, and so is the same before and after the patches.
func isTest(name string) bool {
	return strings.HasSuffix(name, "_test.go") || slices.Contains(strings.Split(path.Dir(name), "/"), "testdata")
}

func (p *Plan) readInputs() error {
	var errs []error
	read := func(key, name, file string) input {
		data, err := strictyaml.ReadFile(p.path(file), maxInput)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		return input{name, data}
	}
	for _, file := range p.Patches {
		p.patches = append(p.patches, read("patches", filepath.Base(file), file))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Regression.Files)) {
		p.testFiles = append(p.testFiles, read("regression.files", name, p.Regression.Files[name]))
	}
	return errors.Join(errs...)
}

// path resolves a name that is relative to the patch file.
func (p *Plan) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}

// base returns what to open for the base image, and the digest that it must have.
func (p *Plan) base() (source, digest string) {
	at := strings.LastIndex(p.Image.Base, "@")
	name, digest := p.Image.Base[:at], p.Image.Base[at+1:]
	if _, err := os.Stat(p.path(name)); err == nil || image.LooksLikePath(name) {
		return p.path(name), digest
	}
	return p.Image.Base, digest
}
