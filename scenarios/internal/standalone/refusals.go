package standalone

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// refusal is a client that differs from a good one in one way, and the one error that it must get.
type refusal struct {
	check  sdk.Check
	client string
	spoil  func(*engine.Client)
	// request is what must not succeed.
	request engine.Request
	matches func(error) bool
	// hint ends the message when the client was let in.
	hint string
}

func plaintext(tlsOptional bool) refusal {
	r := refusal{
		check: checkPlaintextRefused, client: "a client without TLS", spoil: func(c *engine.Client) { c.Plaintext = true },
		request: engine.Connect, matches: engine.Refused(engine.NeedsTLS), hint: steps.UnlessDeclared(declaration.TLSOptional),
	}
	if tlsOptional {
		r.client, r.spoil = "a client without TLS (declared: "+declaration.TLSOptional+") or an account", func(c *engine.Client) { c.Plaintext, c.Account = true, sdk.Account{} }
		r.request, r.matches, r.hint = engine.Read, engine.Refused(engine.NeedsTLS, engine.Forbidden, engine.LoginRefused), ""
	}
	return r
}

func refusals(namespace string, tlsOptional bool) []refusal {
	return []refusal{plaintext(tlsOptional), {
		check: checkUntrustedRefused, client: "a client that does not trust the CA",
		spoil:   func(c *engine.Client) { c.TrustsNobody = true },
		matches: func(err error) bool { return errors.As(err, new(x509.UnknownAuthorityError)) },
	}, {
		check: checkHostnameRefused, client: "a client that expects another service's name",
		spoil:   func(c *engine.Client) { c.ServerName = "another." + namespace + ".svc.cluster.local" },
		matches: func(err error) bool { return errors.As(err, new(x509.HostnameError)) },
	}, {
		check: checkAnonymousRefused, client: "a client without an account",
		spoil:   func(c *engine.Client) { c.Account = sdk.Account{} },
		request: engine.Read,
		matches: engine.Refused(engine.Forbidden, engine.LoginRefused),
	}}
}

func checkRefusals(ctx context.Context, t *sdk.T, db *sdk.Database) {
	e := engines.Of(db)
	for _, r := range refusals(t.Namespace(), t.Declares(declaration.TLSOptional)) {
		t.Judge(ctx, r.check, func() (string, error) {
			answers := make([]error, len(db.Members))
			err := db.EachMember(func(i int, m sdk.Member) error {
				good := engine.Client{Host: m.Host, Account: db.Application}
				spoilt := good
				r.spoil(&spoilt)
				answers[i] = e.Try(ctx, spoilt, r.request)
				return r.judge(answers[i], e.Try(ctx, good, r.request))
			})
			return fmt.Sprintf("on each of %d members the control succeeded and the client got %s (%v)", len(db.Members), answerName(e, answers[0]), answers[0]), err
		})
	}
}

func answerName(e engine.Access, answer error) string {
	if refused, ok := errors.AsType[*engine.Refusal](answer); ok {
		return e.Answer(refused.Reason)
	} else if errors.As(answer, new(x509.HostnameError)) {
		return "a host name mismatch"
	}
	return "an unknown authority"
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
