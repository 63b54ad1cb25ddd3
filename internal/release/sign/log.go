package sign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	openapi "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"
	"github.com/sigstore/rekor/pkg/generated/client/entries"
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/trust"
)

// Log returns the transparency log, which says in notes what it did. It is nil if none was named.
func (s Signing) Log(ctx context.Context, notes io.Writer) evidence.Log {
	if s.rekor.url == nil {
		return nil
	}
	return logFunc(func(envelope []byte) ([]byte, error) {
		bundle, err := s.enter(ctx, envelope, notes)
		switch {
		case err == nil:
			return bundle, nil
		case s.Keyless():
			return nil, fmt.Errorf("the evidence is complete, but no identity vouches for it: %w", err)
		}
		return nil, fmt.Errorf("the evidence is complete and signed, but is not in the transparency log: %w", err)
	})
}

type logFunc func(envelope []byte) ([]byte, error)

func (f logFunc) Enter(envelope []byte) ([]byte, error) { return f(envelope) }

func (s Signing) enter(ctx context.Context, envelope []byte, notes io.Writer) (_ []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer cancel()
	verifier := s.Signer.Public().PEM()
	var certificate []byte
	if s.Keyless() {
		if certificate, err = s.certify(ctx); err != nil {
			return nil, fmt.Errorf("%s gave no certificate: %w", s.fulcio, err)
		}
		verifier = cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, certificate)
	}
	bundle, err := trust.NewBundle(envelope, s.Signer.Public().ID(), certificate)
	if err != nil {
		return nil, err
	}
	rekor := sigstore.NewRekor(&sigstore.RekorOptions{Client: newRekorClient(s.rekor), Timeout: timeout})
	if err := rekor.GetTransparencyLogEntry(ctx, verifier, bundle); err != nil {
		return nil, fmt.Errorf("%s made no entry: %w", s.rekor, err)
	}
	_, _ = fmt.Fprintf(notes, "uploaded the attestation to %s at index %d\n", s.rekor, bundle.GetVerificationMaterial().GetTlogEntries()[0].GetLogIndex())
	return trust.Marshal(bundle)
}

type rekorClient struct{ entries.ClientService }

func newRekorClient(log Address) rekorClient {
	// A log is public for good, so the entry goes to the address given and to no other.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	transport := openapi.NewWithClient(log.url.Host, log.url.Path, []string{log.url.Scheme}, client)
	if user := log.url.User; user != nil {
		password, _ := user.Password()
		transport.DefaultAuthentication = openapi.BasicAuth(user.Username(), password)
	}
	return rekorClient{entries.New(transport, strfmt.Default)}
}

// CreateLogEntry refuses an incomplete answer, on which the library would panic.
func (c rekorClient) CreateLogEntry(params *entries.CreateLogEntryParams, options ...entries.ClientOption) (*entries.CreateLogEntryCreated, error) {
	answer, err := c.ClientService.CreateLogEntry(params, options...)
	if err != nil {
		return nil, err
	}
	entry := answer.Payload[answer.ETag]
	if entry.Validate(strfmt.Default) != nil || entry.Verification == nil || entry.Verification.InclusionProof == nil {
		return nil, errors.New("its answer has no entry with a proof of inclusion")
	}
	return answer, nil
}
