package subject

import (
	"fmt"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const maxRendered = 16 << 20

// Template is a Go text template over Values.
type Template string

// Values are what a template can use.
type Values struct {
	// Namespace holds the databases, and Companion the operator.
	Namespace, Companion string
	// Images are pullable references by role, each pinned by digest.
	Images map[string]string
	// Name is the database that the template is about.
	Name    string
	Members int
	Ordinal int
	// Pod is the pod of the member that the template is about.
	Pod Pod
	// Serial is greater with each operation of a scenario, for requests that must differ from the last.
	Serial int
	// DeleteVolumes asks for the policy under which volumes go with their database or member.
	DeleteVolumes bool
	// Store, if it has a name, is where the database's backups go.
	Store Store
	// DeleteBackups asks for the policy under which backups go with their database.
	DeleteBackups bool
	// Params are what only one operation needs.
	Params map[string]string
}

// Pod is what a template can know of a member's pod. It has only its name while the pod is missing.
type Pod struct {
	Name, IP string
	Labels   map[string]string
}

func (p Pod) String() string { return p.Name }

// Store is a bucket on a scenario's S3 server.
type Store struct {
	Name                         string
	Endpoint, Bucket, Region     string
	AccessKeyID, SecretAccessKey string
}

// Render fills in a template of this profile.
func (s *Subject) Render(t Template, v Values) (string, error) {
	parsed, err := s.parse(t)
	if err != nil {
		return "", err
	}
	var text boundedText
	if err := parsed.Execute(&text, v); err != nil {
		return "", err
	}
	return text.String(), nil
}

// boundedText stops a template that loops or includes itself before it fills the memory.
type boundedText struct{ strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxRendered {
		return 0, fmt.Errorf("the template expands to more than the limit of %d MiB", maxRendered>>20)
	}
	return b.Builder.Write(p)
}

// Objects renders a template of manifests.
func (s *Subject) Objects(t Template, v Values) ([]*unstructured.Unstructured, error) {
	text, err := s.Render(t, v)
	if err != nil {
		return nil, err
	}
	return ParseManifests([]byte(text))
}

func (s *Subject) parse(t Template) (*template.Template, error) {
	root := template.New("profile").Option("missingkey=error")
	if _, err := root.New("resource").Parse(string(s.Database.Resource)); err != nil {
		return nil, err
	}
	return root.Parse(string(t))
}
