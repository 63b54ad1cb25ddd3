package subject

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/strictyaml"
)

// Previous is how the last release differs from the candidate.
type Previous struct {
	Images    map[string]string `yaml:"images" json:"images,omitempty" jsonschema:"Its images by role, where they are not the candidate's. --previous-image replaces operator, without which no upgrade is tested."`
	Manifests []string          `yaml:"manifests" json:"manifests,omitempty" jsonschema:"Its install manifests or folders of them, relative to the profile. The default is the candidate's."`
	Chart     *Chart            `yaml:"chart" json:"chart,omitempty" jsonschema:"Its Helm chart. With this, kustomize or manifests, nothing of the candidate's three is used."`
	Kustomize []string          `yaml:"kustomize" json:"kustomize,omitempty" jsonschema:"Its kustomize folders, relative to the profile."`
	Variables map[string]string `yaml:"variables" json:"variables,omitempty" jsonschema:"Other values of the profile's variables, which templates see until the upgrade."`
}

// loadPrevious reads the previous manifests, and fills the variables into its images and values.
func (s *Subject) loadPrevious() error {
	if s.Previous == nil {
		return nil
	}
	images, badImages := s.renderEach("previous.images", s.Previous.Images)
	variables, badVariables := s.renderEach("previous.variables", s.Previous.Variables)
	if err := errors.Join(badImages, badVariables); err != nil {
		return err
	}
	s.Previous = new(*s.Previous)
	s.Previous.Images, s.Previous.Variables = images, variables

	release := &Subject{Profile: s.Profile, chain: s.chain}
	if err := release.addSources(s.Previous.sources()); err != nil {
		return err
	}
	release.noteConversions()
	for i, file := range release.Files {
		file.Name = fmt.Sprintf("%s%02d.yaml", evidence.PreviousFolder, i+1)
		s.Files = append(s.Files, file)
	}
	s.previousManifests, s.Secrets = release.Manifests, append(s.Secrets, release.Secrets...)
	return nil
}

// PreviousRelease returns the subject with the manifests, images and variables of the previous release.
func (s *Subject) PreviousRelease() *Subject {
	release := *s
	if p := s.Previous; p != nil {
		release.Images, release.Variables = overlaid(s.Images, p.Images), overlaid(s.Variables, p.Variables)
		if p.sources().given() {
			release.Manifests = s.previousManifests
		}
	}
	return &release
}

func overlaid(base, changes map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, changes)
	return all
}

// SetPreviousImage replaces the profile's image of the previous operator.
func (s *Subject) SetPreviousImage(source string) { s.previousImage = source }

// HasPrevious says whether there is a release to upgrade from.
func (s *Subject) HasPrevious() bool {
	return s.previousImage != "" || s.Previous != nil && s.Previous.Images[RoleOperator] != ""
}

// PreviousSources returns where the images are that the previous release does not share with the
// candidate, by their role in a run. Its operator is always among them.
func (s *Subject) PreviousSources() map[string]string {
	sources, shared := map[string]string{}, s.Sources()
	for role, source := range s.PreviousRelease().Sources() {
		if source == shared[role] && role != RoleOperator {
			continue
		}
		place := "previous.manifests"
		if s.Previous != nil && s.Previous.Images[role] != "" {
			place = "previous.images." + role
		}
		if _, err := os.Stat(s.resolve(place, source)); err == nil {
			source = s.resolve(place, source)
		}
		sources[evidence.PreviousPrefix+role] = source
	}
	if s.previousImage != "" {
		sources[evidence.RolePrevious] = s.previousImage
	}
	return sources
}

// PreviousCRDs returns the previous release's definitions that the candidate has changed or dropped.
func (s *Subject) PreviousCRDs() []*unstructured.Unstructured {
	return slices.DeleteFunc(s.PreviousRelease().CRDs(), func(old *unstructured.Unstructured) bool {
		return slices.ContainsFunc(s.CRDs(), func(now *unstructured.Unstructured) bool {
			return now.GetName() == old.GetName() && reflect.DeepEqual(now.Object["spec"], old.Object["spec"])
		})
	})
}

func (v *validator) previous() {
	for _, role := range slices.Sorted(maps.Keys(v.Images)) {
		if strings.HasPrefix(role, evidence.PreviousPrefix) {
			v.note("images."+role, errors.New("give the previous release's images under previous.images"))
		}
	}
	if v.Previous == nil {
		return
	}
	release := v.PreviousRelease()
	_, err := release.OperatorDeployment()
	if v.Previous.sources().given() {
		v.note("previous.manifests", err)
		v.secrets("previous.manifests", release.Manifests)
	}
	release.Images = v.Images
	v.known("previous.images", v.Previous.Images, overlaid(release.Sources(), v.Images))
	v.known("previous.variables", v.Previous.Variables, v.Variables)
	if _, broken := v.Objects(v.Database.Resource, v.sample); broken == nil {
		_, err = release.Objects(v.Database.Resource, v.sample)
		v.note("previous.variables", err)
	}
}

// known refuses a key that replaces nothing, since the previous release would quietly get the candidate's value.
func (v *validator) known(place string, changes, base map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		switch _, ok := base[name]; {
		case ok:
		case len(base) == 0:
			v.note(place+"."+name, errors.New("the profile has none of that name"))
		default:
			v.note(place+"."+name, fmt.Errorf("the profile has none of that name; did you mean %q?", strictyaml.Nearest(name, slices.Sorted(maps.Keys(base)))))
		}
	}
}
