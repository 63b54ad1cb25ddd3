package subject

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/subject/render"
	"github.com/assay/assay/operator/deploy"
)

// Chart is a Helm chart, and how to render it.
type Chart struct {
	Path    string   `yaml:"path" json:"path" jsonschema:"The chart's folder or .tgz file, relative to the profile."`
	Values  []string `yaml:"values" json:"values,omitempty" jsonschema:"Files of values, relative to the profile. A later one overrides an earlier one."`
	Release string   `yaml:"release" json:"release,omitempty" jsonschema:"The release's name. The default is operator."`
}

// sources are where a release's manifests come from. section is the part of the profile that gives them.
type sources struct {
	section              string
	chart                *Chart
	kustomize, manifests []string
}

func (in Install) sources() sources { return sources{"install", in.Chart, in.Kustomize, in.Manifests} }
func (p Previous) sources() sources { return sources{"previous", p.Chart, p.Kustomize, p.Manifests} }

func (from sources) given() bool {
	return from.chart != nil || len(from.kustomize)+len(from.manifests) > 0
}

func (s *Subject) addSources(from sources) error {
	failed := func(field, name string, err error) error {
		return fmt.Errorf("%s: %s: %w", s.Describe(from.section+"."+field), name, err)
	}
	if from.chart != nil {
		if err := s.addChart(from.section+".chart", *from.chart); err != nil {
			return failed("chart", from.chart.Path, err)
		}
	}
	for _, name := range from.kustomize {
		folder := s.resolve(from.section+".kustomize", name)
		build := func() ([]byte, error) { return render.Kustomization(folder) }
		data, err := build()
		if err == nil {
			err = s.addFile(File{Data: data, again: build})
		}
		if err != nil {
			return failed("kustomize", name, err)
		}
	}
	for _, name := range from.manifests {
		if err := s.addManifests(from.section+".manifests", name); err != nil {
			return failed("manifests", name, err)
		}
	}
	return nil
}

func (s *Subject) addChart(place string, chart Chart) error {
	var values []string
	for _, name := range chart.Values {
		values = append(values, s.resolve(place+".values", name))
	}
	path := s.resolve(place+".path", chart.Path)
	file := File{again: func() ([]byte, error) { return render.ChartSums(path, values, chart.Release) }}
	var err error
	if file.Data, err = render.Chart(path, values, chart.Release, s.Kubernetes); err != nil {
		return err
	}
	if file.chart, err = file.again(); err != nil {
		return err
	}
	err = s.addFile(file)
	for _, o := range s.Manifests {
		if render.LeftOut(o) && o.GetKind() == "Secret" {
			secret, _ := StoredSecret(o) // no run sends it, but the evidence holds its text
			s.Secrets = append(s.Secrets, secret)
		}
	}
	s.Manifests = slices.DeleteFunc(s.Manifests, render.LeftOut)
	return err
}

func (s *Subject) addManifests(place, name string) error {
	if name == BuiltinPrefix+"operator" {
		return s.addFile(File{Data: slices.Concat(deploy.CRDs(), []byte("\n---\n"), deploy.Install())})
	}
	given := s.resolve(place, name)
	paths, err := ManifestFiles(given)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := s.addFile(File{path: path}); err != nil && path != given {
			return fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *Subject) addFile(file File) (err error) {
	file.Name = fmt.Sprintf("manifests/%02d.yaml", len(s.Files)-len(s.chain)+1)
	if file.path != "" {
		if file.Data, err = file.Current(); err != nil {
			return err
		}
	}
	file.piped = isPipe(file.path)
	objects, err := ParseInstall(file.Data)
	s.Files = append(s.Files, file)
	s.Manifests = append(s.Manifests, objects...)
	return err
}

// Rehome puts a namespace wherever a chart wrote that of its release.
func Rehome(objects []*unstructured.Unstructured, namespace string) {
	for _, o := range objects {
		// It was decoded from JSON, and both names are plain words.
		if text, _ := o.MarshalJSON(); bytes.Contains(text, []byte(render.Namespace)) {
			_ = o.UnmarshalJSON([]byte(strings.ReplaceAll(string(text), render.Namespace, namespace)))
		}
	}
}
