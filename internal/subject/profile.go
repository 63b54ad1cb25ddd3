// Package subject reads a profile: all that the harness knows about an operator, apart from its image.
package subject

import (
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/subject/workload"
)

// The type of a profile.
const (
	APIVersion = version.API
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
	Operations map[string]Operation `yaml:"operations" json:"operations" jsonschema:"What the harness can ask of the operator, by name. A check whose operation is missing is skipped. A name of your own is for a workload or a scenario of your own."`

	Extends   string            `yaml:"extends" json:"extends,omitempty" jsonschema:"Another profile, relative to this one, of which this one changes only what it gives."`
	Variables map[string]string `yaml:"variables" json:"variables,omitempty" jsonschema:"Values for templates, as .Vars.NAME. --set NAME=VALUE replaces one."`

	Suite    int               `yaml:"suite" json:"suite,omitempty" jsonschema:"The suite of scenarios and checks to run. The default is 1."`
	Sizes    []int             `yaml:"sizes" json:"sizes,omitempty" jsonschema:"The sizes that the scenario scaling goes through. The default is 3, 5, 7, 3."`
	Nodes    int               `yaml:"nodes" json:"nodes,omitempty" jsonschema:"The number of nodes of a cluster that the run makes. The default is 2."`
	Declares map[string]string `yaml:"declares" json:"declares,omitempty" jsonschema:"What the operator promises in place of a check's default, by name, each with the reason. Reports and the gate repeat them."`

	Kubernetes     string            `yaml:"kubernetes" json:"kubernetes,omitempty" jsonschema:"The version of a lab that the run starts, such as 1.31. The default is the newest."`
	LongestPause   string            `yaml:"longestPause" json:"longestPause,omitempty" jsonschema:"How long the operator may do nothing in the middle of a step, such as 15s. assay explore waits that long before it takes a step to be over. The default is 6s."`
	RealContainers map[string]string `yaml:"realContainers" json:"realContainers,omitempty" jsonschema:"With standIns: the containers that run a real image, by name, each with the role of that image."`

	MaxWriteOutage string `yaml:"maxWriteOutage" json:"maxWriteOutage,omitempty" jsonschema:"The longest time for which planned work may stop writes to a set of three or more members, such as 10s. The default is 30s."`

	Engine        string `yaml:"engine" json:"engine,omitempty" jsonschema:"The kind of database: mongodb or postgres. The default is mongodb."`
	MaxLostWrites *int   `yaml:"maxLostWrites" json:"maxLostWrites,omitempty" jsonschema:"With the declaration asynchronous-replication: how many confirmed writes the failovers of one scenario may lose."`

	Previous *Previous `yaml:"previous" json:"previous,omitempty" jsonschema:"The release that the scenario upgrade starts from."`

	Workloads []workload.Workload `yaml:"workloads" json:"workloads,omitempty" jsonschema:"Sequences of operations for assay explore, beside recreate and resize."`
}

// Install says how to run the operator.
type Install struct {
	Manifests   []string            `yaml:"manifests" json:"manifests,omitempty" jsonschema:"Install manifests or folders of them, relative to the profile, or builtin:operator."`
	Chart       *Chart              `yaml:"chart" json:"chart,omitempty" jsonschema:"A Helm chart to render, beside or in place of manifests."`
	Kustomize   []string            `yaml:"kustomize" json:"kustomize,omitempty" jsonschema:"Folders with a kustomization to build, relative to the profile, beside or in place of manifests."`
	Deployment  string              `yaml:"deployment" json:"deployment" jsonschema:"The name of the operator's Deployment in those manifests."`
	Container   string              `yaml:"container" json:"container" jsonschema:"The container of that Deployment that gets the operator image."`
	Env         map[string]Template `yaml:"env" json:"env,omitempty" jsonschema:"Environment variables to set in that container."`
	Args        []Template          `yaml:"args" json:"args,omitempty" jsonschema:"Arguments that replace those of that container."`
	Namespaced  bool                `yaml:"namespaced" json:"namespaced,omitempty" jsonschema:"True when env, args or shareNamespace confines the operator to one namespace, so that scenarios can run side by side."`
	PodSecurity string              `yaml:"podSecurity" json:"podSecurity,omitempty" jsonschema:"The pod security level to enforce where the databases run."`

	Namespace      string   `yaml:"namespace" json:"namespace,omitempty" jsonschema:"The operator's namespace, for one that cannot be moved to another. It must not exist yet, and scenarios take turns."`
	ShareNamespace bool     `yaml:"shareNamespace" json:"shareNamespace,omitempty" jsonschema:"True when the operator must run in the namespace of its databases."`
	ServingSecrets []string `yaml:"servingSecrets" json:"servingSecrets,omitempty" jsonschema:"Secrets to make with a certificate for the Services of the manifests, which the webhooks then trust. Those of cert-manager Certificates in the manifests need not be named."`

	Needs          []Need `yaml:"needs" json:"needs,omitempty" jsonschema:"Kinds that the operator asks for, and that not every version of Kubernetes serves. A lab without one is refused before the run starts."`
	ParallelTrials bool   `yaml:"parallelTrials" json:"parallelTrials,omitempty" jsonschema:"For an operator that watches all namespaces: true to let assay explore run several copies, from each of which the API proxy hides the objects of the others."`

	// converts says that a definition has a conversion webhook, which only one instance can serve.
	converts bool
}

// Operation is one thing that the harness can ask of the operator. Its manifests are applied, patched
// and deleted in that order, and the first object among them is the one that Done judges.
type Operation struct {
	Apply   Template `yaml:"apply" json:"apply,omitempty" jsonschema:"Manifests to apply."`
	Patch   Template `yaml:"patch" json:"patch,omitempty" jsonschema:"JSON merge patches, each with the apiVersion, kind and name of its object."`
	Delete  Template `yaml:"delete" json:"delete,omitempty" jsonschema:"Manifests whose objects to delete."`
	Done    string   `yaml:"done" json:"done" jsonschema:"A CEL expression over self, the first object (null once it is gone), members and readyPods, that is true when the operation is done."`
	Timeout string   `yaml:"timeout" json:"timeout,omitempty" jsonschema:"How long the operation may go without progress, such as 90s. The default is 2m."`

	With map[string]Reference `yaml:"with" json:"with,omitempty" jsonschema:"Further objects that done and refused can see, each under its name here, and null while it does not exist."`

	IdleTimeout string `yaml:"idleTimeout" json:"idleTimeout,omitempty" jsonschema:"A shorter timeout for when every pod is ready, so that only the operator can be what is waited for. The default is timeout."`

	Refused map[string]string `yaml:"refused" json:"refused,omitempty" jsonschema:"CEL expressions over self that are true once the operator has given up, by reason: not-empty, damaged or other."`
}

// Reference names an object in the database's namespace.
type Reference struct {
	APIVersion string   `yaml:"apiVersion" json:"apiVersion"`
	Kind       string   `yaml:"kind" json:"kind"`
	Name       Template `yaml:"name" json:"name"`
}
