// Package sign gives a run its signer, with Sigstore's libraries: a key in a file or a key service, or
// the identity of a CI job.
package sign

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	sigstore "github.com/sigstore/sigstore-go/pkg/sign"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/trust"
)

const timeout = time.Minute

// Address is that of a service. As a flag it has no default, so nothing is sent unless one is named.
type Address struct{ url *url.URL }

func (a Address) String() string {
	if a.url == nil {
		return ""
	}
	return a.url.Redacted()
}

// Type names the value in a command's help.
func (*Address) Type() string { return "url" }

// Set parses an address.
func (a *Address) Set(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return fmt.Errorf("%q is not an http or https URL", text)
	}
	a.url = u
	return nil
}

// Request says how to sign. With neither Key nor Fulcio, nothing is signed.
type Request struct {
	// Key is a file, env://NAME or the URI of a key service. Password is called for an encrypted one.
	Key           string
	Password      func() ([]byte, error)
	Fulcio, Rekor Address
}

// Signing is a request that is ready. Its zero value signs nothing.
type Signing struct {
	Signer        *evidence.Signer
	fulcio, rekor Address
	// keypair is the key that Fulcio certifies. It exists only in this process.
	keypair sigstore.Keypair
}

// Keyless reports whether the key was made for one run.
func (s Signing) Keyless() bool { return s.keypair != nil }

// Prepare loads the key or makes one, and finds what it can of what would fail at the run's end.
func Prepare(r Request) (s Signing, err error) {
	s = Signing{fulcio: r.Fulcio, rekor: r.Rekor}
	switch keyless := r.Fulcio.url != nil; {
	case keyless && r.Key != "":
		err = errors.New("--fulcio-url signs without a key; leave out it or --key")
	case keyless && r.Rekor.url == nil:
		err = errors.New("--fulcio-url needs --rekor-url, because only the log proves that the short-lived certificate was valid")
	case keyless:
		err = s.makeKey()
	case trust.InService(r.Key):
		s.Signer, err = inService(r.Key)
	case r.Key != "":
		s.Signer, err = evidence.LoadSigner(r.Key, r.Password)
	case r.Rekor.url != nil:
		err = errors.New("--rekor-url needs --key or --fulcio-url, because the log accepts only signed attestations")
	}
	return s, err
}

func inService(uri string) (*evidence.Signer, error) {
	key, err := trust.OpenService(uri)
	if err != nil {
		return nil, err
	}
	signer, err := evidence.NewSigner(key.Public.Crypto(), key.Sign)
	if err != nil {
		return nil, fmt.Errorf("the key %q cannot sign: %w", uri, err)
	}
	return signer, nil
}

func (s *Signing) makeKey() error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if _, err := identityToken(ctx); err != nil {
		return err
	}
	keypair, err := sigstore.NewEphemeralKeypair(nil)
	if err != nil {
		return err
	}
	s.keypair = keypair
	s.Signer, err = evidence.NewSigner(keypair.GetPublicKey(), func(message []byte) ([]byte, error) {
		signature, _, err := keypair.SignData(context.Background(), message)
		return signature, err
	})
	return err
}
