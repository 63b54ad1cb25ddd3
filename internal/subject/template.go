package subject

import (
	"cmp"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Template is a Go text template over Values.
type Template string

// DefaultClusterDomain is that of the lab, and of most clusters.
const DefaultClusterDomain = "cluster.local"

// Values are what a template can use.
type Values struct {
	// Namespace holds the databases, and Companion the operator.
	Namespace, Companion string
	// Images are pullable references by role, each pinned by digest.
	Images map[string]string
	// StorageClass is the name of the cluster's default class.
	StorageClass string
	// ClusterDomain ends the DNS names of Services. Render fills in the usual one, unless it is given.
	ClusterDomain string
	// PullSecret, if set, names the Secret in each of the two namespaces with which the images are pulled.
	PullSecret string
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
	// Vars are the profile's variables. Render fills them in, unless they are given.
	Vars map[string]string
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
	if v.Vars == nil {
		v.Vars = s.Variables
	}
	v.ClusterDomain = cmp.Or(v.ClusterDomain, DefaultClusterDomain)
	return s.execute(t, v)
}

func (s *Subject) execute(t Template, values any) (string, error) {
	var out rendering
	parsed, err := s.parse(t, &out)
	if err != nil {
		return "", err
	}
	return out.run(parsed, values)
}

// Objects renders a template of manifests.
func (s *Subject) Objects(t Template, v Values) ([]*unstructured.Unstructured, error) {
	text, err := s.Render(t, v)
	if err != nil {
		return nil, err
	}
	return ParseManifests([]byte(text))
}

func (s *Subject) parse(t Template, out *rendering) (*template.Template, error) {
	out.budget = s.budget
	if err := s.budget.spend((len(t) + len(s.Database.Resource)) / 64); err != nil {
		return nil, err
	}
	root := template.New("profile").Option("missingkey=error").Funcs(out.functions())
	if _, err := root.New("resource").Parse(string(s.Database.Resource)); err != nil {
		return nil, err
	}
	return root.Parse(string(t))
}
