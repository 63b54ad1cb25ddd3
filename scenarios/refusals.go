package scenarios

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/subject/declaration"
)

// MongoDB's error codes.
const (
	codeUnauthorized       = 13
	codeNotWritablePrimary = 10107
)

// refusal is a client that differs from a good one in one way, and the one error that it must get.
type refusal struct {
	id, client, answer string
	spoil              func(*options.ClientOptions)
	// request is what must not succeed.
	request func(context.Context, *mongo.Database) error
	matches func(error) bool
	// hint ends the message when the client was let in.
	hint string
}

func ping(ctx context.Context, db *mongo.Database) error {
	return db.RunCommand(ctx, command("ping")).Err()
}

func readAny(ctx context.Context, db *mongo.Database) error { return read(ctx, db.Collection("probe")) }

// read succeeds on an empty collection too.
func read(ctx context.Context, c *mongo.Collection) error {
	if err := c.FindOne(ctx, bson.D{}).Err(); !errors.Is(err, mongo.ErrNoDocuments) {
		return err
	}
	return nil
}

func closed(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }

func plaintext(tlsOptional bool) refusal {
	r := refusal{
		id: "tls.plaintext-refused", client: "a client without TLS", answer: "a closed connection",
		spoil:   func(o *options.ClientOptions) { o.TLSConfig, o.Auth = nil, nil },
		request: ping, matches: closed, hint: unlessDeclared(declaration.TLSOptional),
	}
	if tlsOptional {
		r.client, r.answer = "a client without TLS (declared: "+declaration.TLSOptional+") or an account", "Unauthorized or a closed connection"
		r.request, r.matches, r.hint = readAny, func(err error) bool { return hasCode(codeUnauthorized)(err) || closed(err) }, ""
	}
	return r
}

func refusals(namespace string, tlsOptional bool) []refusal {
	return []refusal{plaintext(tlsOptional), {
		id: "tls.untrusted-refused", client: "a client that does not trust the CA", answer: "an unknown authority",
		spoil:   func(o *options.ClientOptions) { o.TLSConfig.RootCAs = x509.NewCertPool() },
		request: ping,
		matches: func(err error) bool { return errors.As(err, new(x509.UnknownAuthorityError)) },
	}, {
		id: "tls.hostname-refused", client: "a client that expects another service's name", answer: "a host name mismatch",
		spoil:   func(o *options.ClientOptions) { o.TLSConfig.ServerName = "another." + namespace + ".svc.cluster.local" },
		request: ping,
		matches: func(err error) bool { return errors.As(err, new(x509.HostnameError)) },
	}, {
		id: "auth.anonymous-refused", client: "a client without an account", answer: "Unauthorized",
		spoil:   func(o *options.ClientOptions) { o.Auth = nil },
		request: readAny,
		matches: hasCode(codeUnauthorized),
	}}
}

func checkRefusals(ctx context.Context, t *T, db *Database) {
	for _, r := range refusals(t.Namespace(), t.Declares(declaration.TLSOptional)) {
		expected := fmt.Sprintf("%s gets %s from every member, while a good client gets in", r.client, r.answer)
		t.Check(ctx, r.id, expected, func() (string, error) {
			answers := make([]error, len(db.Members))
			err := db.eachMember(func(i int, m Member) error {
				spoilt := db.Direct(m, db.Application)
				r.spoil(spoilt)
				answers[i] = attempt(ctx, spoilt, db.Name, r.request)
				return r.judge(answers[i], attempt(ctx, db.Direct(m, db.Application), db.Name, r.request))
			})
			return fmt.Sprintf("on each of %d members the control succeeded and the client got %s (%v)", len(db.Members), r.answer, answers[0]), err
		})
	}
}

func (r refusal) judge(answer, control error) error {
	if err := judgeRefusal(r.client, answer, r.matches); isViolation(err) {
		return fmt.Errorf("%w%s", err, r.hint)
	} else if err != nil {
		return err
	}
	if control != nil {
		return fmt.Errorf("the control failed too: %w", control)
	}
	return nil
}

// judgeRefusal fails what was let through. Another error than the expected one proves nothing.
func judgeRefusal(what string, answer error, matches func(error) bool) error {
	switch {
	case answer == nil:
		return Violation("%s was accepted", what)
	case !matches(answer):
		return fmt.Errorf("%s failed, but for another reason: %w", what, answer)
	}
	return nil
}

func hasCode(code int) func(error) bool {
	return func(err error) bool {
		var server mongo.ServerError
		return errors.As(err, &server) && server.HasErrorCode(code)
	}
}

// attempt makes one request with a new client. It returns the driver's first failure to connect at
// once, where the request itself would hide it behind a time-out.
func attempt(ctx context.Context, opts *options.ClientOptions, database string, request func(context.Context, *mongo.Database) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var once sync.Once
	failed := make(chan error, 1)
	opts.SetServerMonitor(&event.ServerMonitor{ServerHeartbeatFailed: func(e *event.ServerHeartbeatFailedEvent) {
		// The driver's own clean-up of a failed handshake can overwrite the cause. Its next heartbeat has it.
		if errors.Is(e.Failure, context.Canceled) {
			return
		}
		once.Do(func() {
			failed <- e.Failure
			cancel()
		})
	}})
	return withClient(ctx, opts, func(c *mongo.Client) error {
		err := request(ctx, c.Database(database))
		if err != nil && len(failed) > 0 {
			return <-failed
		}
		return err
	})
}
