package standalone

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"syscall"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// refusal is a client that differs from a good one in one way, and the one error that it must get.
type refusal struct {
	check          sdk.Check
	client, answer string
	spoil          func(*options.ClientOptions)
	// request is what must not succeed.
	request func(context.Context, *mongo.Database) error
	matches func(error) bool
	// hint ends the message when the client was let in.
	hint string
}

func closed(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }

func plaintext(tlsOptional bool) refusal {
	r := refusal{
		check: checkPlaintextRefused, client: "a client without TLS", answer: "a closed connection",
		spoil:   func(o *options.ClientOptions) { o.TLSConfig, o.Auth = nil, nil },
		request: mongodb.Ping, matches: closed, hint: steps.UnlessDeclared(declaration.TLSOptional),
	}
	if tlsOptional {
		r.client, r.answer = "a client without TLS (declared: "+declaration.TLSOptional+") or an account", "Unauthorized or a closed connection"
		r.request, r.matches, r.hint = mongodb.ReadAny, func(err error) bool { return mongodb.HasCode(mongodb.CodeUnauthorized)(err) || closed(err) }, ""
	}
	return r
}

func refusals(namespace string, tlsOptional bool) []refusal {
	return []refusal{plaintext(tlsOptional), {
		check: checkUntrustedRefused, client: "a client that does not trust the CA", answer: "an unknown authority",
		spoil:   func(o *options.ClientOptions) { o.TLSConfig.RootCAs = x509.NewCertPool() },
		request: mongodb.Ping,
		matches: func(err error) bool { return errors.As(err, new(x509.UnknownAuthorityError)) },
	}, {
		check: checkHostnameRefused, client: "a client that expects another service's name", answer: "a host name mismatch",
		spoil:   func(o *options.ClientOptions) { o.TLSConfig.ServerName = "another." + namespace + ".svc.cluster.local" },
		request: mongodb.Ping,
		matches: func(err error) bool { return errors.As(err, new(x509.HostnameError)) },
	}, {
		check: checkAnonymousRefused, client: "a client without an account", answer: "Unauthorized",
		spoil:   func(o *options.ClientOptions) { o.Auth = nil },
		request: mongodb.ReadAny,
		matches: mongodb.HasCode(mongodb.CodeUnauthorized),
	}}
}

func checkRefusals(ctx context.Context, t *sdk.T, db *sdk.Database) {
	for _, r := range refusals(t.Namespace(), t.Declares(declaration.TLSOptional)) {
		t.Judge(ctx, r.check, func() (string, error) {
			answers := make([]error, len(db.Members))
			err := db.EachMember(func(i int, m sdk.Member) error {
				spoilt := db.Direct(m, db.Application)
				r.spoil(spoilt)
				answers[i] = mongodb.Attempt(ctx, spoilt, db.Name, r.request)
				return r.judge(answers[i], mongodb.Attempt(ctx, db.Direct(m, db.Application), db.Name, r.request))
			})
			return fmt.Sprintf("on each of %d members the control succeeded and the client got %s (%v)", len(db.Members), r.answer, answers[0]), err
		})
	}
}

func (r refusal) judge(answer, control error) error {
	if err := sdk.JudgeRefusal(r.client, answer, r.matches); sdk.IsViolation(err) {
		return fmt.Errorf("%w%s", err, r.hint)
	} else if err != nil {
		return err
	}
	if control != nil {
		return fmt.Errorf("the control failed too: %w", control)
	}
	return nil
}
