package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
)

// PasswordVariable holds the password of the signing key, as it does for cosign.
const PasswordVariable = "COSIGN_PASSWORD"

// signer returns nil when no key was asked for.
func (r *Request) signer() (*evidence.Signer, error) {
	switch {
	case !r.Key.Given && r.Log.String() != "":
		return nil, errors.New("--rekor-url needs --key, because the log accepts only signed attestations")
	case !r.Key.Given:
		return nil, nil
	case r.Key.Value == "":
		return nil, errors.New("--key is empty: name a key, or leave the flag out")
	}
	signer, err := evidence.LoadSigner(r.Key.Value, func() ([]byte, error) {
		if password, set := os.LookupEnv(PasswordVariable); set || r.AskPassword == nil {
			return []byte(password), nil
		}
		return r.AskPassword()
	})
	if errors.Is(err, evidence.ErrPassword) {
		return nil, fmt.Errorf("%w; set %s, and let sudo keep it with --preserve-env=%[2]s", err, PasswordVariable)
	}
	return signer, err
}

// upload enters a sealed run's attestation in the transparency log, if one was named.
func (o Options) upload(ctx context.Context, dir string, notes io.Writer) error {
	if o.Log.String() == "" {
		return nil
	}
	envelope, err := os.ReadFile(filepath.Join(dir, evidence.AttestationFile))
	if err != nil {
		return err
	}
	entry, err := o.Log.Upload(ctx, envelope, o.Signer.Public().PEM())
	if err != nil {
		return fmt.Errorf("the evidence is complete and signed, but is not in the transparency log: %w", err)
	}
	_, err = fmt.Fprintf(notes, "uploaded the attestation to %s at index %d, as %s\n", o.Log, entry.Index, report.Terminal(entry.UUID))
	return err
}
