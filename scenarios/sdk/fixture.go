package sdk

import (
	"context"
	"net"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
)

// Fixture is one scenario's share of a cluster: two fresh namespaces and a running operator. Assay
// implements it and may add methods, so embed it rather than implementing it.
type Fixture interface {
	// Namespace is where the databases go.
	Namespace() string
	// Companion is the namespace of the operator and of the servers that it uses. It is deleted last.
	Companion() string
	// SharesNamespace says that the operator runs in Namespace instead, as its profile demands.
	SharesNamespace() bool
	// StandIns says that the pods which the operator starts run a sleeper, and no database.
	StandIns() bool
	// Engine is the kind of database that the operator runs, such as evidence.EngineMongoDB.
	Engine() string
	// Promise is what the profile says that a failover may do to confirmed writes.
	Promise() evidence.Promise
	// Client is an administrator's client that reads past any cache.
	Client() client.WithWatch
	// Image returns the pinned reference of a role's image, or nothing when the run has no such role.
	Image(role string) string
	// DialContext connects from the address of a pod in Namespace, and resolves names as it does.
	DialContext(ctx context.Context, network, address string) (net.Conn, error)

	// Sibling opens another fixture for this scenario, with an operator of its own, which the checks
	// that every scenario gets cover too. The error wraps errors.ErrUnsupported when the operator
	// cannot be confined to one namespace.
	Sibling(ctx context.Context) (Fixture, error)

	// StartOperator asks for the operator's pod, and StopOperator waits until it is gone.
	StartOperator(ctx context.Context) error
	StopOperator(ctx context.Context) error
	// RemoveOperator deletes Companion and waits until it is gone. RestoreOperator brings it back with
	// the operator and what the profile put there, as the clean-up otherwise does.
	RemoveOperator(ctx context.Context) error
	RestoreOperator(ctx context.Context) error
	// UpgradeOperator is for a scenario with NeedsPrevious. It applies the candidate's manifests over the previous
	// release's, and waits until only the candidate's pods are left and ready. A refused manifest is a Violation.
	UpgradeOperator(ctx context.Context) error

	// Supports says whether the profile has an operation.
	Supports(operation string) bool
	// Start asks the operator for one of the profile's operations. The error wraps
	// errors.ErrUnsupported when the profile lacks it.
	Start(ctx context.Context, operation string, args Args) (Operation, error)
	// Database reads the present members and credentials of the database args.Name, which is
	// expected to have args.Members members. The error wraps errors.ErrUnsupported when the pods are
	// stand-ins, or the profile does not say how to reach the database. It may wrap a *Miscount.
	Database(ctx context.Context, args Args) (*Database, error)

	// CanDeleteVolumes says whether the profile makes use of Args.DeleteVolumes.
	CanDeleteVolumes() bool
	// Faults returns the means to inject faults. Those that still hold are healed when ctx ends.
	Faults(ctx context.Context) Faults
	// KillMembers sends SIGKILL to all members' containers at the same moment, and returns a fault for each.
	KillMembers(ctx context.Context, db *Database) ([]Fault, error)
	// Isolate cuts a member's pod off as the loss of its node would, until it is healed or ctx ends: from the other
	// members, the operator, the apiserver and every client but the one in spared. The kubelet's probes go on, and
	// may restart the container. After NodeGrace the pod is marked as not ready.
	Isolate(ctx context.Context, db *Database, m Member, spared *AgentPod) (Fault, error)
	// Evict asks the Eviction API once to remove a member's pod. A refusal, such as a disruption budget's
	// 429, is the apiserver's error and no fault. The pod need not be running. Heal records the fault.
	Evict(ctx context.Context, db *Database, m Member) (Fault, error)
	// StaleView starts the operator, or restarts it, behind an API proxy that can show it an out-of-date
	// view of its databases. A scenario may have one view for each value of the options. A fixture's
	// second view finishes the first, and waits until that one's database has been deleted.
	StaleView(ctx context.Context, options StaleOptions) (StaleView, error)

	// StartAgent returns a pod of the agent's image once it runs. The clean-up removes it.
	StartAgent(ctx context.Context, agent Agent) (*AgentPod, error)
	// BindingSecret names the Secret that the operation bind makes when given args.
	BindingSecret(args Args) (string, error)

	// StartS3 asks for an S3 server in Companion, and does not wait for it: see T.OpenBucket.
	StartS3(ctx context.Context) (Store, error)
	// FollowBackups shows see each state, in order, of every resource of the kind that the operation backup
	// makes. It returns when ctx ends or the watch breaks. The error wraps errors.ErrUnsupported when
	// those resources are not named after their backups.
	FollowBackups(ctx context.Context, args Args, see func(Backup)) error
	// BackupWorkers returns the containers that may be taking the backup which args ask for. The error
	// wraps errors.ErrUnsupported when the profile does not say where they run.
	BackupWorkers(args Args) ([]BackupWorker, error)
	// KillBackupWorker sends SIGKILL to every process of a container that takes a backup. Healing waits for no replacement.
	KillBackupWorker(ctx context.Context, w BackupWorker) (Fault, error)

	// CanDeleteBackups says whether the profile makes use of Args.DeleteBackups.
	CanDeleteBackups() bool
	// ObjectOf returns the manifest of the object by which an operation is judged, and sends nothing.
	ObjectOf(operation string, args Args) (*unstructured.Unstructured, error)
	// DeleteNamespace deletes Namespace and waits until it is gone, with its volumes, or returns a *Stall.
	// The error wraps errors.ErrUnsupported when the operator shares it.
	DeleteNamespace(ctx context.Context) error

	// Save adds a recording to the scenario's folder of the evidence, with secrets redacted. Empty data makes no file.
	Save(name string, data []byte) error
}

// Args are what a scenario tells an operation.
type Args struct {
	// Name is the database that the operation is about.
	Name    string
	Members int
	// Image, if set, is what the templates get as .Images.database.
	Image string
	// DeleteVolumes asks for the policy under which volumes go with their database or member.
	DeleteVolumes bool
	// Store, if it has a name, is where the database's backups go.
	Store Store
	// DeleteBackups asks for the policy under which backups go with their database.
	DeleteBackups bool
	// Params are what only one operation needs.
	Params map[string]string
}

// Operation is a request that the operator is working on.
type Operation interface {
	// Wait returns once the profile says that the operation is done, a *Refusal once it says that
	// the operator has turned it down, or a *Stall.
	Wait(ctx context.Context) error
}

// The operations that the built-in scenarios ask for.
const (
	OpCreate   = "create"
	OpDelete   = "delete"
	OpScale    = "scale"
	OpRenew    = "renew"
	OpRotateCA = "rotate-ca"
	OpBind     = "bind"
	OpUnbind   = "unbind"

	OpChangeImage        = "change-image"
	OpChangeCPU          = "change-cpu"
	OpRaiseCompatibility = "raise-compatibility"
	OpGrowVolumes        = "grow-volumes"

	OpStore   = "store"
	OpBackup  = "backup"
	OpRestore = "restore"
	OpInspect = "inspect"

	OpBackupRetrying = "backup-retrying"
	OpPlanKeeping    = "plan-keeping"
	OpPlanSuspend    = "plan-suspend"

	OpPlan           = "plan"
	OpPlanStopped    = "plan-stopped"
	OpBackupOrphaned = "backup-orphaned"
	OpObstruct       = "obstruct"
	OpUnobstruct     = "unobstruct"
	OpCreateFailing  = "create-failing"
	OpCreateRetrying = "create-retrying"
	OpDeleteFailing  = "delete-failing"

	OpCreateRetained      = "create-retained"
	OpCreateShortLived    = "create-short-lived"
	OpChangePassword      = "change-password"
	OpChangeAdminPassword = "change-admin-password"

	OpPublish   = "publish"
	OpUnpublish = "unpublish"

	OpAfterUpgrade = "after-upgrade"
)

// Do starts an operation and waits until it is done.
func (t *T) Do(ctx context.Context, operation string, args Args) error {
	op, err := t.Start(ctx, operation, args)
	if err != nil {
		return err
	}
	return op.Wait(ctx)
}

// Provide does an operation that leaves a running database, such as create or scale, and returns it.
func (t *T) Provide(ctx context.Context, operation string, args Args) (*Database, error) {
	if err := t.Do(ctx, operation, args); err != nil {
		return nil, err
	}
	return AwaitDatabase(ctx, t, args)
}

// Environment tells a recorder whether to blame the subject for what went wrong.
type Environment interface {
	// Disturbed returns why nothing seen from now on can be held against the subject, or nil.
	Disturbed(ctx context.Context) error
	// Healthy returns nil when independent probes show that cluster and host worked from since until now.
	Healthy(ctx context.Context, since time.Time) error
}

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
