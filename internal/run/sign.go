package run

import (
	"errors"
	"fmt"
	"os"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/sign"
)

// PasswordVariable holds the password of the signing key, as it does for cosign.
const PasswordVariable = "COSIGN_PASSWORD"

func (r *Request) signing() (sign.Signing, error) {
	if r.Key.Given && r.Key.Value == "" {
		return sign.Signing{}, errors.New("--key is empty: name a key, or leave the flag out")
	}
	signing, err := sign.Prepare(sign.Request{Key: r.Key.Value, Password: r.password, Fulcio: r.Fulcio, Rekor: r.Rekor})
	if errors.Is(err, evidence.ErrPassword) {
		err = fmt.Errorf("%w; set %s, and let sudo keep it with --preserve-env=%[2]s", err, PasswordVariable)
	}
	return signing, err
}

func (r *Request) password() ([]byte, error) {
	if password, set := os.LookupEnv(PasswordVariable); set || r.AskPassword == nil {
		return []byte(password), nil
	}
	return r.AskPassword()
}
