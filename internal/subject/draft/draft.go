// Package draft works out an operator's first profile from its install manifests and a sample resource.
package draft

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject"
)

// Options are the inputs, and the user's answers to what could be read in several ways.
type Options struct {
	// Manifests are files, folders, kustomize folders and a Helm chart, whose files of values are Values. Sample is a file.
	Manifests, Values []string
	Sample            string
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
	// Images are further images by role, and Real the images of containers that are not to be stand-ins, by name.
	Images, Real map[string]string
	// Kubernetes is the version that the lab must have, if any.
	Kubernetes string
	// WillConfirm says that Confirm or Unconfirmed follows, so that a doubt which a lab can settle is not yet an error.
	WillConfirm bool
}

// Note is something about a field of the profile that its user should know.
type Note struct {
	Field string `json:"field"`
	Text  string `json:"text"`
}

// Draft is a profile that is not yet written.
type Draft struct {
	subject.Profile
	Notes

	options Options
	// hasSecrets says that the sample's Secrets are written out in the profile.
	hasSecrets bool
	// container is the operator's, and home the namespace that its manifests name.
	container corev1.Container
	home      string
	shape     shape
	// memberCandidates may be the number of members, the likeliest first. doubt is set if several are as likely.
	memberCandidates []path
	doubt            error
	// policies are the fields that seem to say whether volumes go with their database.
	policies []path
	notesOn  map[topic][]Note
}

// Notes are what a draft's user should know.
type Notes struct {
	// NotConfirmed is why no lab has confirmed anything.
	NotConfirmed string `json:"notConfirmed,omitempty"`
	// Confirmed is what the operator was seen to do. Guesses may be wrong, and ToDo is what nothing has said.
	Confirmed []Note `json:"confirmed"`
	Guesses   []Note `json:"guesses"`
	ToDo      []Note `json:"toDo"`
	// Dropped are the workloads and steps that the operator did not carry out, and Lacking is what the lab cannot give it.
	Dropped []Note `json:"dropped"`
	Lacking []Note `json:"lacking"`
}

// Section is the notes of one kind.
type Section struct {
	Label string
	Notes []Note
}

// Sections returns them in the order in which they are shown.
func (n Notes) Sections() []Section {
	return []Section{{"Confirmed", n.Confirmed}, {"Guessed", n.Guesses}, {"Dropped", n.Dropped}, {"Not in a lab", n.Lacking}, {"To do", n.ToDo}}
}

// topic is what one kind of experiment settles.
type topic int

const (
	placement topic = iota
	size
	volumes
	readinessTopic
)

// about remembers the notes that do adds, so that an experiment can take them back.
func (d *Draft) about(t topic, do func()) {
	guesses, toDo := len(d.Guesses), len(d.ToDo)
	do()
	d.notesOn[t] = slices.Concat(d.notesOn[t], d.Guesses[guesses:], d.ToDo[toDo:])
}

// New reads the inputs. Each error is a fault of theirs, or names the option that would settle a doubt.
func New(o Options) (*Draft, error) {
	d := &Draft{
		options: o, notesOn: map[topic][]Note{},
		Notes: Notes{Confirmed: []Note{}, Guesses: []Note{}, ToDo: []Note{}, Dropped: []Note{}, Lacking: []Note{}},
		Profile: subject.Profile{
			APIVersion: subject.APIVersion, Kind: subject.Kind, Suite: catalog.NewestSuite, StandIns: true, Kubernetes: o.Kubernetes,
			Operations: map[string]subject.Operation{},
		},
	}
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
	if d.doubt != nil && !o.WillConfirm {
		return nil, d.doubt
	}
	return d, nil
}

func (d *Draft) guess(field, format string, args ...any) {
	d.Guesses = append(d.Guesses, Note{field, fmt.Sprintf(format, args...)})
}

func (d *Draft) toDo(field, format string, args ...any) {
	d.ToDo = append(d.ToDo, Note{field, fmt.Sprintf(format, args...)})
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
