package scenarios

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/agent/application"
)

const (
	// LabelApplication is on each application pod, with the name of the binding that is to select it.
	LabelApplication = "assay.internal/application"

	codeAuthenticationFailed = 18
)

// app is a pod in which the MongoDB driver runs, with nothing but the mounted binding, if it has one.
type app struct {
	name string
	// secret is the name of its binding's Secret.
	secret string
	ip     string
	client *application.Client
}

func (a *app) pod() string { return "app-" + a.name }

func bindingArgs(database Args, name string) Args {
	database.Params = map[string]string{"binding": name}
	return database
}

// bindApplication binds a new application to a database, and returns it once its pod runs.
func bindApplication(ctx context.Context, t *T, database Args, name string) (*app, error) {
	args := bindingArgs(database, name)
	if err := t.Do(ctx, OpBind, args); err != nil {
		return nil, err
	}
	secret, err := t.BindingSecret(args)
	if err != nil {
		return nil, err
	}
	return startApplication(ctx, t, name, secret)
}

func startApplication(ctx context.Context, t *T, name, secret string, flags ...string) (*app, error) {
	a := &app{name: name, secret: secret}
	pod, err := t.StartAgent(ctx, Agent{
		Name: a.pod(), Role: "application", Args: append([]string{"application"}, flags...),
		Labels: map[string]string{LabelApplication: name}, Secret: secret,
	})
	if err != nil {
		return nil, err
	}
	a.ip, a.client = pod.IP, application.NewClient(pod.Dialer.DialContext)
	return a, notTheSubjects(Await(ctx, "the application "+name+" to start", patience, func(ctx context.Context) error {
		_, err := a.reach(ctx)
		return err
	}))
}

// notTheSubjects keeps a wait for something that the operator has no part in from failing a check.
func notTheSubjects(err error) error {
	if errors.As(err, new(*Stall)) {
		return errors.New(err.Error())
	}
	return err
}

// ask returns the application's failure as the driver would have, had it run here.
func (a *app) ask(ctx context.Context, verb application.Verb, request application.Request) (application.Reply, error) {
	reply, err := a.client.Ask(ctx, verb, request)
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

func hasCause(cause application.Cause) func(error) bool {
	return func(err error) bool {
		f, ok := errors.AsType[*application.Failure](err)
		return ok && f.Cause == cause
	}
}

// write inserts a document with a new client.
func (a *app) write(ctx context.Context, collection string, doc bson.Raw) error {
	_, err := a.ask(ctx, application.Write, application.Request{Collection: collection, Document: doc})
	return err
}

// read finds a document with a new client.
func (a *app) read(ctx context.Context, collection, id string) (bson.Raw, error) {
	reply, err := a.ask(ctx, application.Read, application.Request{Collection: collection, ID: id})
	return reply.Document, err
}

// tryAccount reads with the account in uri, or with the application's own if that is empty.
func (a *app) tryAccount(ctx context.Context, uri string) error {
	_, err := a.ask(ctx, application.Read, application.Request{Collection: "probe", URI: uri})
	if errors.Is(err, mongo.ErrNoDocuments) {
		return nil
	}
	return err
}

// awaitAccess waits for a request to work, as a network grant takes effect some time after it is made.
func (a *app) awaitAccess(ctx context.Context) error {
	return Await(ctx, "the application "+a.name+" to get in", patience, func(ctx context.Context) error { return a.tryAccount(ctx, "") })
}

// reach tries a TCP connection to each address.
func (a *app) reach(ctx context.Context, addresses ...string) ([]application.Answer, error) {
	reply, err := a.ask(ctx, application.Reach, application.Request{Addresses: addresses})
	return reply.Answers, err
}

// hold opens a connection to each member, which is never replaced by a new one. A new account need
// not have reached every member yet, hence the wait.
func (a *app) hold(ctx context.Context) error {
	return Await(ctx, "the application "+a.name+" to connect to each member", patience, func(ctx context.Context) error {
		_, err := a.ask(ctx, application.Hold, application.Request{})
		return err
	})
}

// useHeld reads over each held connection.
func (a *app) useHeld(ctx context.Context) ([]application.Answer, error) {
	reply, err := a.ask(ctx, application.UseHeld, application.Request{})
	return reply.Answers, err
}

// judgeAlive is for controls: it returns nil if every request succeeded, and never a Violation.
func judgeAlive(answers []application.Answer) error {
	return judgeEach(answers, func(_ string, err error) error { return err })
}

// judgeDead returns nil if each held connection was unauthorized or cut off.
func judgeDead(answers []application.Answer) error {
	return judgeEach(answers, func(address string, err error) error {
		return judgeRefusal("a read over the open connection to "+address, err, func(err error) bool {
			return hasCode(codeUnauthorized)(err) || hasCause(application.CutOff)(err)
		})
	})
}

// judgeBlocked returns nil if the network let no connection through.
func judgeBlocked(answers []application.Answer) error {
	return judgeEach(answers, func(address string, err error) error {
		return judgeRefusal("a connection to "+address, err, hasCause(application.CutOff))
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
