// Package fence has the checks of recovery that need a bound application, which only MongoDB has.
package fence

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

const fencePace = 200 * time.Millisecond

// Target is the database that is restored into.
type Target struct {
	*sdk.Database
	Args sdk.Args
	// Sets names its collections, as its admin sees them.
	Sets func(context.Context) ([]string, error)
}

// The application reads the data set's document of every type, and writes where no comparison looks.
const typesCollection, ownCollection = "types", "sequence-of-the-application"

// login is the answer to a request by one account.
type login struct {
	who    string
	answer error
}

// Watch tries the target, as its applications would, from before a restore until after its inspection.
type Watch struct {
	t      *sdk.T
	target Target
	app    *app.Pod
	// open is a connection of the database's own application account, made before the restore.
	open *mongo.Database
	// unready is why the application did not work before the restore.
	unready error
	// tries are those made before the inspection, and heldLast the held connections' answers after it.
	tries    []fenceTry
	heldLast []application.Answer
}

// fenceTry is one round of requests.
type fenceTry struct {
	// loaded says that the target had restored data before the round, and running that the restore was not done after it.
	loaded, running bool
	// empty says that the target was seen to hold nothing even after the round.
	empty bool
	// fresh are the answers to requests over new connections. The others are tried only when loaded.
	fresh []login
	held  []application.Answer
	open  error
}

// Prepare binds an application to the target.
func Prepare(ctx context.Context, t *sdk.T, target Target) *Watch {
	w := &Watch{t: t, target: target}
	w.unready = w.prepare(ctx)
	return w
}

// None returns a watch that tries nothing, and gives the reason for that as the checks' result.
func None(t *sdk.T, why error) *Watch { return &Watch{t: t, unready: why} }

// prepare only reads, as the target must stay empty.
func (w *Watch) prepare(ctx context.Context) (err error) {
	if w.app, err = app.Bind(ctx, w.t, w.target.Args, "shop"); err != nil {
		return err
	}
	if err := w.app.AwaitAccess(ctx); err != nil {
		return err
	}
	c, err := mongo.Connect(w.target.Options(w.target.Application).SetMaxPoolSize(1).SetTimeout(sdk.Patience))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { mongoclient.Disconnect(context.WithoutCancel(ctx), c) })
	w.open = c.Database(w.target.Name)
	return errors.Join(w.app.Hold(ctx), mongoclient.ReadAny(ctx, w.open))
}

// During makes requests for as long as restore runs, and once more after it.
func (w *Watch) During(ctx context.Context, restore func() error) error {
	if w.unready != nil {
		return restore()
	}
	// A connection that had died by itself would pass for one that the restore closed.
	answers, err := w.app.UseHeld(ctx)
	if w.unready = errors.Join(err, app.JudgeAlive(answers), mongoclient.ReadAny(ctx, w.open), w.app.TryAccount(ctx, "")); w.unready != nil {
		return restore()
	}
	done := make(chan struct{})
	ended := steps.InBackground(func() (struct{}, error) {
		defer close(done)
		return struct{}{}, restore()
	})
	for pace := time.Tick(fencePace); ; {
		select {
		case <-pace:
			try := w.try(ctx, false)
			select {
			case <-done:
			default:
				try.running = true
			}
			w.tries = append(w.tries, try)
		case <-done:
			_, err := ended()
			if err == nil {
				w.tries = append(w.tries, w.try(ctx, true))
			}
			return err
		}
	}
}

// try writes only once something is loaded, since an earlier write would rightly get the restore refused.
func (w *Watch) try(ctx context.Context, finished bool) fenceTry {
	// If this fails the round merely proves less.
	names, _ := w.target.Sets(ctx)
	try := fenceTry{loaded: finished || len(names) > 0}
	if try.loaded {
		var err error
		if try.held, err = w.app.UseHeld(ctx); err != nil {
			try.held = []application.Answer{{Failure: &application.Failure{Cause: application.Other, Message: err.Error()}}}
		}
		try.open = mongoclient.ReadAny(ctx, w.open)
	}
	_, err := w.app.Read(ctx, typesCollection, mongodb.RoundTripID)
	if try.loaded = try.loaded || err == nil; errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	try.fresh = []login{{"the bound application's read", err}}
	if !try.loaded {
		names, err := w.target.Sets(ctx)
		try.empty = err == nil && len(names) == 0
	}
	if finished {
		try.fresh = append(try.fresh,
			login{"the bound application's write", w.writeOne(ctx)},
			login{"a read by the application account", mongoclient.Attempt(ctx, w.target.Options(w.target.Application), w.target.Name, mongoclient.ReadAny)})
	}
	return try
}

func (w *Watch) writeOne(ctx context.Context) error {
	doc, err := bson.Marshal(bson.D{{Key: "_id", Value: bson.NewObjectID()}})
	if err != nil {
		return err
	}
	return w.app.Write(ctx, ownCollection, doc)
}

// Lift tries once more, to catch a fence that went by itself, and then returns nil if inspect lets the application in.
func (w *Watch) Lift(ctx context.Context, inspect func() error) error {
	if w.unready != nil {
		return inspect()
	}
	w.tries = append(w.tries, w.try(ctx, true))
	if err := inspect(); err != nil {
		return err
	}
	err := sdk.Await(ctx, "the application to read the restored data", app.VolumeRefresh, func(ctx context.Context) error {
		// The operator may have given the binding a new password.
		if err := w.app.RefreshVolumes(ctx, w.t); err != nil {
			return err
		}
		_, err := w.app.Read(ctx, typesCollection, mongodb.RoundTripID)
		return err
	})
	if err == nil {
		err = steps.JudgeOwn("write", mongodb.Sorted(w.writeOne(ctx)))
	}
	if err == nil {
		w.heldLast, err = w.app.UseHeld(ctx)
	}
	return err
}

// Record makes both checks. unopened is why the application was not seen to get in at the end.
func (w *Watch) Record(ctx context.Context, unopened error) {
	w.t.Judge(ctx, Fenced, func() (string, error) {
		// An operator that has no inspection makes no promise to wait for one.
		if !w.t.Supports(sdk.OpInspect) {
			return "", fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, sdk.OpInspect)
		}
		if w.unready != nil {
			return "", fmt.Errorf("before the restore: %w", w.unready)
		}
		observed, err := judgeFence(w.tries)
		return observed, errors.Join(err, unopened)
	})
	w.t.Judge(ctx, SessionsClosed, func() (string, error) {
		if w.unready != nil {
			return "", fmt.Errorf("before the restore: %w", w.unready)
		}
		return judgeSessions(w.tries, w.heldLast)
	})
}

func shutOut(err error) bool {
	return engine.Refused(engine.LoginRefused, engine.Forbidden)(mongodb.Sorted(err))
}

func fencedOut(err error) bool { return shutOut(err) || app.HasCause(application.CutOff)(err) }

// judgeFence allows requests that come before the fence, but none once restored data is there.
func judgeFence(tries []fenceTry) (string, error) {
	var during, after int
	early := false
	for _, try := range tries {
		for _, l := range try.fresh {
			switch refused := fencedOut(l.answer); {
			case try.loaded && l.answer == nil:
				return "", sdk.Violation("%s was accepted while the target held restored data that nobody had inspected", l.who)
			case refused && try.running:
				during++
				early = early || try.empty
			case refused && try.loaded:
				after++
			}
		}
	}
	if during == 0 || after == 0 {
		return "", fmt.Errorf("%d requests were refused during the restore and %d after it, which shows no fence", during, after)
	}
	if !early {
		return "", errors.New("no request was refused while the target was still empty, so the fence may have gone up after the load")
	}
	for _, l := range tries[len(tries)-1].fresh {
		if err := sdk.JudgeRefusal(l.who, l.answer, fencedOut); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("it read before; %d requests were refused during the restore, the first before any data was loaded, and %d after it; after inspection it read the restored data and wrote", during, after), nil
}

// judgeSessions is given the held connections' answers after the inspection, if there was one.
func judgeSessions(tries []fenceTry, last []application.Answer) (string, error) {
	rounds, verdict := 0, errors.New("no open connection was tried after the restore")
	for _, try := range tries {
		if try.held == nil {
			continue
		}
		rounds++
		verdict = errors.Join(app.JudgeDead(try.held), sdk.JudgeRefusal("a read over the application account's open connection", try.open, shutOut))
		if sdk.IsViolation(verdict) {
			return "", verdict
		}
	}
	observed := fmt.Sprintf("connections of the binding and of the application account worked before, and were dead in each of %d rounds", rounds)
	if last == nil {
		return observed, verdict
	}
	return observed + "; the binding's stayed dead after inspection", errors.Join(verdict, app.JudgeDead(last))
}
