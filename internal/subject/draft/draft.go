// Package draft works out an operator's first profile from its install manifests and a sample resource.
package draft

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject"
)

// Options are the inputs, and the user's answers to what could be read in several ways.
type Options struct {
	// Manifests are files and folders, and Sample is a file.
	Manifests []string
	Sample    string
	// Out is where the profile goes.
	Out string

	Name, Deployment, Container, OperatorImage string
	// NamespaceEnv is the variable that confines the operator to a namespace.
	NamespaceEnv string
	// Resource is KIND or KIND/NAME among the sample's objects.
	Resource string
	// Members is the field with the number of members, such as spec.groups[0].size.
	Members string
	// Done is the expression that says when a database is up.
	Done string
}

// Note is something about a field of the profile that its user should know.
type Note struct {
	Field string `json:"field"`
	Text  string `json:"text"`
}

// Draft is a profile that is not yet written.
type Draft struct {
	subject.Profile
	// Guesses may be wrong, and ToDo is what the inputs did not say.
	Guesses, ToDo []Note

	options Options
	// hasSecrets says that the sample's Secrets are written out in the profile.
	hasSecrets bool
}

// New reads the inputs. Each error is a fault of theirs, or names the option that would settle a doubt.
func New(o Options) (*Draft, error) {
	d := &Draft{options: o, Guesses: []Note{}, ToDo: []Note{}, Profile: subject.Profile{
		APIVersion: subject.APIVersion, Kind: subject.Kind, Suite: catalog.NewestSuite, StandIns: true, Operations: map[string]subject.Operation{},
	}}
	manifests, err := d.readManifests()
	if err != nil {
		return nil, err
	}
	if err := d.findOperator(manifests); err != nil {
		return nil, err
	}
	s, err := readSample(o, manifests)
	if err != nil {
		return nil, err
	}
	if err := d.describeDatabase(s); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Draft) guess(field, format string, args ...any) {
	d.Guesses = append(d.Guesses, Note{field, fmt.Sprintf(format, args...)})
}

func (d *Draft) toDo(field, format string, args ...any) {
	d.ToDo = append(d.ToDo, Note{field, fmt.Sprintf(format, args...)})
}

// readManifests names each file of a folder in the profile, so that one added later installs nothing unasked.
func (d *Draft) readManifests() (all []*unstructured.Unstructured, err error) {
	origin := map[string]string{}
	for _, path := range d.options.Manifests {
		files, err := subject.ManifestFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if file != path && (sameFile(file, d.options.Sample) || sameFile(file, d.options.Out)) {
				continue
			}
			objects, err := subject.ReadManifests(file)
			if err != nil {
				return nil, err
			}
			for _, o := range objects {
				id := describe(o) + " in " + o.GetNamespace() + " of " + o.GroupVersionKind().Group
				if first, again := origin[id]; again {
					return nil, fmt.Errorf("the %s is in %s and again in %s; give only the files that you would apply together", describe(o), first, file)
				}
				origin[id] = file
			}
			if file, err = d.fromProfile(file); err != nil {
				return nil, err
			}
			all, d.Install.Manifests = append(all, objects...), append(d.Install.Manifests, file)
		}
	}
	return all, nil
}

// fromProfile returns a path as the profile names it. An absolute one stays so.
func (d *Draft) fromProfile(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := filepath.Abs(filepath.Dir(d.options.Out))
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.Rel(dir, path)
}

func describe(o *unstructured.Unstructured) string { return o.GetKind() + " " + o.GetName() }

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(t T) bool { return !keep(t) })
}

func ofKind(objects []*unstructured.Unstructured, kinds ...string) []*unstructured.Unstructured {
	return filter(objects, func(o *unstructured.Unstructured) bool { return slices.Contains(kinds, o.GetKind()) })
}

func list[T any](all []T, name func(T) string) string {
	names := make([]string, len(all))
	for i, t := range all {
		names[i] = name(t)
	}
	return strings.Join(names, ", ")
}
