package subject

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/strictyaml"
	"github.com/assay/assay/operator/deploy"
)

// BuiltinPrefix starts the name of an image or of manifests that come with Assay.
const BuiltinPrefix = "builtin:"

// The roles of the images that the harness knows by their place.
const (
	RoleOperator = "operator"
	RoleDatabase = "database"
)

const (
	maxProfile  = 1 << 20
	maxManifest = 64 << 20
)

// Subject is a valid profile with its install manifests.
type Subject struct {
	Profile
	// Files are the profile and then its manifests, as they were read.
	Files []File
	// Manifests are the objects that install the operator. Copy one before changing it.
	Manifests []*unstructured.Unstructured
	// Secrets are those that the manifests and the operations write out.
	Secrets []*corev1.Secret

	dir string
}

// File is one input of a subject.
type File struct {
	// Name is its place in the evidence's inputs folder.
	Name string
	Data []byte
	// path is empty for what is embedded in the harness.
	path string
}

// Current reads the file again.
func (f File) Current() ([]byte, error) {
	if f.path == "" {
		return f.Data, nil
	}
	return strictyaml.ReadFile(f.path, maxManifest)
}

// Load reads the profile at path, or the built-in one when path is empty.
func Load(path string) (*Subject, error) {
	file := File{Name: "profile.yaml", Data: fixtures.BuiltinProfile, path: path}
	label := "the built-in profile"
	if path != "" {
		var err error
		if file.Data, err = strictyaml.ReadFile(path, maxProfile); err != nil {
			return nil, fmt.Errorf("reading the profile: %w", err)
		}
		label = path
	}
	s := &Subject{Files: []File{file}, dir: filepath.Dir(path)}
	if err := s.load(); err != nil {
		return nil, fmt.Errorf("%s: %s", label, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	return s, nil
}

func (s *Subject) load() error {
	if err := strictyaml.DecodeKind(s.Files[0].Data, APIVersion, Kind, &s.Profile); err != nil {
		return err
	}
	for _, name := range s.Install.Manifests {
		if err := s.addManifests(name); err != nil {
			return fmt.Errorf("install.manifests: %s: %w", name, err)
		}
	}
	s.noteConversions()
	return s.validate()
}

func (s *Subject) addManifests(name string) error {
	if name == BuiltinPrefix+"operator" {
		return s.addFile(File{Data: slices.Concat(deploy.CRDs(), []byte("\n---\n"), deploy.Install())})
	}
	paths, err := ManifestFiles(s.Path(name))
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := s.addFile(File{path: path}); err != nil && path != s.Path(name) {
			return fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *Subject) addFile(file File) (err error) {
	file.Name = fmt.Sprintf("manifests/%02d.yaml", len(s.Files))
	if file.Data, err = file.Current(); err != nil {
		return err
	}
	objects, err := parseInstall(file.Data)
	s.Files = append(s.Files, file)
	s.Manifests = append(s.Manifests, objects...)
	return err
}

// Path resolves a path that the profile gives against the profile's folder.
func (s *Subject) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}
