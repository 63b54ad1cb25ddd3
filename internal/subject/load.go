package subject

import (
	"cmp"
	"fmt"
	"os"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/host/strictyaml"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// BuiltinPrefix starts the name of an image or of manifests that come with Assay.
const BuiltinPrefix = "builtin:"

// The roles of the images that the harness knows by their place.
const (
	RoleOperator = evidence.RoleOperator
	RoleDatabase = evidence.RoleDatabase
)

const profileFile = "profile.yaml"

const (
	maxProfile  = 1 << 20
	maxManifest = 64 << 20
)

// Subject is a valid profile with its install manifests.
type Subject struct {
	Profile
	// Set are the NAME=VALUE that replaced defaults in Variables, in order. A value may be a secret.
	Set []string
	// Files are the profile, those that it extends, its manifests and then the previous ones, as they were read.
	Files []File
	// Manifests are the objects that install the operator. Copy one before changing it.
	Manifests []*unstructured.Unstructured
	// Secrets are those that the files write out, in force or not.
	Secrets []*corev1.Secret

	chain chain
	// budget is set only while the profile is loaded or searched for warnings.
	budget *budget
	// previousImage is from the command line.
	previousImage     string
	previousManifests []*unstructured.Unstructured
}

// File is one input of a subject.
type File struct {
	// Name is its place in the evidence's inputs folder.
	Name string
	Data []byte
	// path is empty for what is embedded in the harness.
	path  string
	piped bool
	// chart is what a chart was rendered from. It stands for the result, which may differ by version or by chance.
	chart []byte
	// again does the work anew for what is not one file.
	again func() ([]byte, error)
}

// Source returns what identifies the input.
func (f File) Source() []byte {
	if f.chart != nil {
		return f.chart
	}
	return f.Data
}

// Current reads the source again. A pipe has nothing more to give, and to open it could block for ever.
func (f File) Current() ([]byte, error) {
	if f.again != nil {
		return f.again()
	}
	if f.path == "" || f.piped {
		return f.Data, nil
	}
	return strictyaml.ReadFile(f.path, maxManifest)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// Load reads the profile at path, or the built-in one when path is empty. Each of set is NAME=VALUE,
// and replaces the default of a variable.
func Load(path string, set ...string) (*Subject, error) { return LoadFor("", path, set...) }

// LoadFor is Load with a version of Kubernetes in place of the profile's, unless that is empty.
func LoadFor(kubernetes, path string, set ...string) (*Subject, error) {
	l, err := readLayer(path, profileFile)
	if err != nil {
		return nil, fmt.Errorf("reading the profile: %w", err)
	}
	return l.load(kubernetes, set)
}

// LoadUnwritten is Load for a profile that is yet to be written to path.
func LoadUnwritten(path string, data []byte) (*Subject, error) {
	if len(data) > maxProfile {
		return nil, fmt.Errorf("the profile is larger than the limit of %d MiB", maxProfile>>20)
	}
	return (&layer{file: File{Name: profileFile, Data: data, path: path}}).load("", nil)
}

func (l *layer) load(kubernetes string, set []string) (*Subject, error) {
	c, err := readChain(l)
	if err != nil {
		return nil, err
	}
	s := &Subject{Profile: c[0].profile, chain: c, budget: &budget{}}
	s.Kubernetes = cmp.Or(kubernetes, s.Kubernetes)
	for _, l := range c {
		s.Files = append(s.Files, l.file)
	}
	err = s.load(set)
	// This comes first, since all that is rendered after it fails too, and the search for secrets would pass over that.
	if s.budget.exhausted() {
		err = errOverBudget
	}
	if err != nil {
		return nil, c[0].named(err)
	}
	s.budget = nil
	return s, nil
}

func (s *Subject) load(set []string) (err error) {
	if err := s.setVariables(set); err != nil {
		return err
	}
	if s.Images, err = s.renderEach("images", s.Images); err != nil {
		return err
	}
	if s.Kubernetes != "" {
		if err := kubeversion.Check(s.Kubernetes); err != nil {
			return fmt.Errorf("%s: %w", s.Describe("kubernetes"), err)
		}
	}
	if err := s.addSources(s.Install.sources()); err != nil {
		return err
	}
	s.noteConversions()
	if err := s.loadPrevious(); err != nil {
		return err
	}
	if err := s.validate(); err != nil {
		return err
	}
	s.addUnusedSecrets()
	return nil
}

// resolve takes a path as relative to the file that gives a place of the profile.
func (s *Subject) resolve(place, name string) string {
	if len(s.chain) == 0 {
		return name
	}
	from, _ := s.chain.origin(place)
	return from.resolve(name)
}
