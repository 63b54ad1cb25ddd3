// Package app runs a pod that plays a user's application, and judges what its requests meet.
package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// Pod is a pod in which the MongoDB driver runs, with nothing but the mounted binding, if it has one.
type Pod struct {
	Name string
	// Secret is the name of its binding's Secret.
	Secret string
	IP     string
	Client *application.Client
}

// PodName returns the name of its pod.
func (a *Pod) PodName() string { return "app-" + a.Name }

// Args returns the arguments of the operations bind and unbind.
func Args(database sdk.Args, name string) sdk.Args {
	database.Params = map[string]string{"binding": name}
	return database
}

// Bind binds a new application to a database, and returns it once its pod runs.
func Bind(ctx context.Context, t *sdk.T, database sdk.Args, name string) (*Pod, error) {
	args := Args(database, name)
	if err := t.Do(ctx, sdk.OpBind, args); err != nil {
		return nil, err
	}
	secret, err := t.BindingSecret(args)
	if err != nil {
		return nil, err
	}
	return Start(ctx, t, name, secret)
}

// Start runs an application that mounts the Secret, if one is named.
func Start(ctx context.Context, t *sdk.T, name, secret string, flags ...string) (*Pod, error) {
	return start(ctx, t, &Pod{Name: name, Secret: secret}, name, flags)
}

// Another runs a second pod of the application, which mounts the Secret as it is now.
func (a *Pod) Another(ctx context.Context, t *sdk.T) (*Pod, error) {
	return start(ctx, t, &Pod{Name: a.Name + "-2", Secret: a.Secret}, a.Name, nil)
}

func start(ctx context.Context, t *sdk.T, a *Pod, name string, flags []string) (*Pod, error) {
	pod, err := t.StartAgent(ctx, sdk.Agent{
		Name: a.PodName(), Role: "application", Args: append([]string{"application"}, flags...),
		Labels: map[string]string{sdk.LabelApplication: name}, Secret: a.Secret,
	})
	if err != nil {
		return nil, err
	}
	a.IP, a.Client = pod.IP, application.NewClient(pod.Dialer.DialContext)
	return a, sdk.Inconclusive(sdk.Await(ctx, "the application "+name+" to start", sdk.Patience, func(ctx context.Context) error {
		_, err := a.Reach(ctx)
		return err
	}))
}

// VolumeRefresh is how long a kubelet that ignores RefreshVolumes may take to update a mounted Secret.
const VolumeRefresh = 150 * time.Second

// RefreshVolumes changes the pod, which makes its kubelet refresh its volumes at once.
func (a *Pod) RefreshVolumes(ctx context.Context, t *sdk.T) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace(), Name: a.PodName()}}
	hint := fmt.Appendf(nil, `{"metadata":{"annotations":{"assay.internal/refresh":"%d"}}}`, time.Now().Unix())
	return t.Client().Patch(ctx, pod, client.RawPatch(types.MergePatchType, hint))
}

// Ask returns the application's failure as the driver would have, had it run here.
func (a *Pod) Ask(ctx context.Context, verb application.Verb, request application.Request) (application.Reply, error) {
	reply, err := a.Client.Ask(ctx, verb, request)
	if err == nil {
		err = driverError(reply.Failure)
	}
	return reply, err
}

func driverError(f *application.Failure) error {
	switch {
	case f == nil:
		return nil
	case f.Cause == application.Refused:
		return mongo.CommandError{Code: f.Code, Message: f.Message}
	case f.Cause == application.Absent:
		return mongo.ErrNoDocuments
	}
	return f
}

// HasCause returns a test for one cause of an application's failure.
func HasCause(cause application.Cause) func(error) bool {
	return func(err error) bool {
		f, ok := errors.AsType[*application.Failure](err)
		return ok && f.Cause == cause
	}
}

// Write inserts a document with a new client.
func (a *Pod) Write(ctx context.Context, collection string, doc bson.Raw) error {
	_, err := a.Ask(ctx, application.Write, application.Request{Collection: collection, Document: doc})
	return err
}

// Read finds a document with a new client.
func (a *Pod) Read(ctx context.Context, collection, id string) (bson.Raw, error) {
	reply, err := a.Ask(ctx, application.Read, application.Request{Collection: collection, ID: id})
	return reply.Document, err
}

// TryAccount reads with the account in uri, or with the application's own if that is empty.
func (a *Pod) TryAccount(ctx context.Context, uri string) error {
	_, err := a.Ask(ctx, application.Read, application.Request{Collection: "probe", URI: uri})
	if errors.Is(err, mongo.ErrNoDocuments) {
		return nil
	}
	return err
}

// AwaitAccess waits for a request to work, as a network grant takes effect some time after it is made.
func (a *Pod) AwaitAccess(ctx context.Context) error {
	return sdk.Await(ctx, "the application "+a.Name+" to get in", sdk.Patience, func(ctx context.Context) error { return a.TryAccount(ctx, "") })
}

// Reach tries a TCP connection to each address.
func (a *Pod) Reach(ctx context.Context, addresses ...string) ([]application.Answer, error) {
	reply, err := a.Ask(ctx, application.Reach, application.Request{Addresses: addresses})
	return reply.Answers, err
}

// Hold opens a connection to each member, which is never replaced by a new one. A new account need
// not have reached every member yet, hence the wait.
func (a *Pod) Hold(ctx context.Context) error {
	return sdk.Await(ctx, "the application "+a.Name+" to connect to each member", sdk.Patience, func(ctx context.Context) error {
		_, err := a.Ask(ctx, application.Hold, application.Request{})
		return err
	})
}

// UseHeld reads over each held connection.
func (a *Pod) UseHeld(ctx context.Context) ([]application.Answer, error) {
	reply, err := a.Ask(ctx, application.UseHeld, application.Request{})
	return reply.Answers, err
}

// JudgeAlive is for controls: it returns nil if every request succeeded, and never a Violation.
func JudgeAlive(answers []application.Answer) error {
	return judgeEach(answers, func(_ string, err error) error { return err })
}

// JudgeDead returns nil if each held connection was unauthorized or cut off.
func JudgeDead(answers []application.Answer) error {
	return judgeEach(answers, func(address string, err error) error {
		return sdk.JudgeRefusal("a read over the open connection to "+address, err, func(err error) bool {
			return mongoclient.HasCode(mongoclient.CodeUnauthorized)(err) || HasCause(application.CutOff)(err)
		})
	})
}

// JudgeBlocked returns nil if the network let no connection through.
func JudgeBlocked(answers []application.Answer) error {
	return judgeEach(answers, func(address string, err error) error {
		return sdk.JudgeRefusal("a connection to "+address, err, HasCause(application.CutOff))
	})
}

func judgeEach(answers []application.Answer, judge func(address string, err error) error) error {
	if len(answers) == 0 {
		return errors.New("nothing was tried")
	}
	errs := make([]error, len(answers))
	for i, a := range answers {
		err := driverError(a.Failure)
		if err != nil {
			err = fmt.Errorf("%s: %w", a.Address, err)
		}
		errs[i] = judge(a.Address, err)
	}
	return errors.Join(errs...)
}
