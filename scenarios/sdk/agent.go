package sdk

import (
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Agent describes a pod that runs one of assay-agent's commands.
type Agent struct {
	Name string
	// Role says what the pod is there for, and names its container.
	Role   string
	Args   []string
	Labels map[string]string
	// Secret, if given, is mounted as servicebinding.io has it, at /bindings/NAME.
	Secret string
	// InCompanion puts the pod beside the operator, and not beside the databases.
	InCompanion bool
}

// AgentPod is a running Agent.
type AgentPod struct {
	IP string
	// Dialer connects from inside the pod, and so reaches its loopback too.
	Dialer options.ContextDialer
}

// LabelApplication is on each application pod, with the name of the binding that is to select it.
const LabelApplication = "assay.internal/application"
