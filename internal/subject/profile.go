// Package subject reads a profile: all that the harness knows about an operator, apart from its image.
package subject

import "github.com/assay/assay/internal/explore/plan"

// The type of a profile.
const (
	APIVersion = "assay.internal/v1alpha1"
	Kind       = "Subject"
)

// Profile is the content of a profile's file.
type Profile struct {
	APIVersion string               `yaml:"apiVersion" json:"apiVersion" jsonschema:"Always assay.internal/v1alpha1."`
	Kind       string               `yaml:"kind" json:"kind" jsonschema:"Always Subject."`
	Name       string               `yaml:"name" json:"name" jsonschema:"What evidence and reports call the subject."`
	Images     map[string]string    `yaml:"images" json:"images" jsonschema:"Images by role; operator is required, and so is database unless standIns is true. Each is a registry reference, an OCI layout or archive, or builtin:NAME."`
	StandIns   bool                 `yaml:"standIns" json:"standIns,omitempty" jsonschema:"True to run a sleeper in place of every container that the operator starts, where the database's images cannot be had. Checks of data are then skipped."`
	Install    Install              `yaml:"install" json:"install"`
	Database   Database             `yaml:"database" json:"database"`
	Operations map[string]Operation `yaml:"operations" json:"operations" jsonschema:"What the harness can ask of the operator, by name. A check whose operation is missing is skipped."`

	Workloads []plan.Workload `yaml:"workloads" json:"workloads,omitempty" jsonschema:"Sequences of operations for assay explore, beside recreate and resize."`
}

// Install says how to run the operator.
type Install struct {
	Manifests   []string            `yaml:"manifests" json:"manifests" jsonschema:"Install manifests or folders of them, relative to the profile, or builtin:operator."`
	Deployment  string              `yaml:"deployment" json:"deployment" jsonschema:"The name of the operator's Deployment in those manifests."`
	Container   string              `yaml:"container" json:"container" jsonschema:"The container of that Deployment that gets the operator image."`
	Env         map[string]Template `yaml:"env" json:"env,omitempty" jsonschema:"Environment variables to set in that container."`
	Args        []Template          `yaml:"args" json:"args,omitempty" jsonschema:"Arguments that replace those of that container."`
	Namespaced  bool                `yaml:"namespaced" json:"namespaced,omitempty" jsonschema:"True when env, args or shareNamespace confines the operator to one namespace, so that scenarios can run side by side."`
	PodSecurity string              `yaml:"podSecurity" json:"podSecurity,omitempty" jsonschema:"The pod security level to enforce where the databases run."`

	Namespace      string   `yaml:"namespace" json:"namespace,omitempty" jsonschema:"The operator's namespace, for one that cannot be moved to another. It must not exist yet, and scenarios take turns."`
	ShareNamespace bool     `yaml:"shareNamespace" json:"shareNamespace,omitempty" jsonschema:"True when the operator must run in the namespace of its databases."`
	ServingSecrets []string `yaml:"servingSecrets" json:"servingSecrets,omitempty" jsonschema:"Secrets to make with a certificate for the Services of the manifests, which the webhooks then trust. Those of cert-manager Certificates in the manifests need not be named."`

	// converts says that a definition has a conversion webhook, which only one instance can serve.
	converts bool
}

// Database says what a database of this operator looks like. Only Resource is required.
type Database struct {
	Resource    Template `yaml:"resource" json:"resource" jsonschema:"The custom resource. Other templates include it as the template named resource."`
	Pod         Template `yaml:"pod" json:"pod,omitempty" jsonschema:"The name of the pod of member .Ordinal."`
	Container   string   `yaml:"container" json:"container,omitempty" jsonschema:"The container that runs the database."`
	Host        Template `yaml:"host" json:"host,omitempty" jsonschema:"Host and port of member .Ordinal, as the replica set names it."`
	ReplicaSet  Template `yaml:"replicaSet" json:"replicaSet,omitempty" jsonschema:"The name of the replica set."`
	Name        Template `yaml:"name" json:"name,omitempty" jsonschema:"The application's database."`
	CA          Key      `yaml:"ca" json:"ca,omitzero" jsonschema:"The PEM bundle that clients are told to trust."`
	Application Account  `yaml:"application" json:"application,omitzero" jsonschema:"The account that applications get."`
	Admin       Account  `yaml:"admin" json:"admin,omitzero" jsonschema:"An account that may read the replica set's status and configuration."`
	Metrics     *Metrics `yaml:"metrics" json:"metrics,omitempty"`

	BindingSecret Template `yaml:"bindingSecret" json:"bindingSecret,omitempty" jsonschema:"The Secret that the operation bind makes for .Params.binding, with the entries type, uri, and certificates or ca.crt."`
}

// Key is one value of a Secret in the database's namespace.
type Key struct {
	Secret Template `yaml:"secret" json:"secret"`
	Key    string   `yaml:"key" json:"key"`
}

// Account says where a SCRAM account's credentials are.
type Account struct {
	Secret      Template `yaml:"secret" json:"secret"`
	UsernameKey string   `yaml:"usernameKey" json:"usernameKey"`
	PasswordKey string   `yaml:"passwordKey" json:"passwordKey"`
	AuthSource  Template `yaml:"authSource" json:"authSource" jsonschema:"The database in which the account is defined."`
}

// Metrics says where a member's Prometheus metrics are.
type Metrics struct {
	URL     Template          `yaml:"url" json:"url" jsonschema:"The metrics of member .Ordinal."`
	Inserts []string          `yaml:"inserts" json:"inserts" jsonschema:"Counters whose sum grows with each document that the member inserts or replicates."`
	Labels  map[string]string `yaml:"labels" json:"labels,omitempty" jsonschema:"Labels that a series must have to count."`
}

// Operation is one thing that the harness can ask of the operator. Its manifests are applied, patched
// and deleted in that order, and the first object among them is the one that Done judges.
type Operation struct {
	Apply   Template `yaml:"apply" json:"apply,omitempty" jsonschema:"Manifests to apply."`
	Patch   Template `yaml:"patch" json:"patch,omitempty" jsonschema:"JSON merge patches, each with the apiVersion, kind and name of its object."`
	Delete  Template `yaml:"delete" json:"delete,omitempty" jsonschema:"Manifests whose objects to delete."`
	Done    string   `yaml:"done" json:"done" jsonschema:"A CEL expression over self, the first object (null once it is gone), members and readyPods, that is true when the operation is done."`
	Timeout string   `yaml:"timeout" json:"timeout,omitempty" jsonschema:"How long the operation may go without progress, such as 90s. The default is 2m."`

	IdleTimeout string `yaml:"idleTimeout" json:"idleTimeout,omitempty" jsonschema:"A shorter timeout for when every pod is ready, so that only the operator can be what is waited for. The default is timeout."`

	Refused map[string]string `yaml:"refused" json:"refused,omitempty" jsonschema:"CEL expressions over self that are true once the operator has given up, by reason: not-empty, damaged or other."`
}
