package trust

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/assay/assay/evidence"
)

const serviceTimeout = time.Minute

var uri = regexp.MustCompile(`^[a-z][a-z0-9-]+://`)

// InService reports whether source is cosign's URI of a key in a key service.
func InService(source string) bool {
	return uri.MatchString(source) && !strings.HasPrefix(source, "env://")
}

func loadKey(source string) (evidence.PublicKey, error) {
	if !InService(source) {
		return evidence.LoadPublicKey(source)
	}
	key, err := OpenService(source)
	return key.Public, err
}

// ServiceKey is a key that never leaves its service.
type ServiceKey struct {
	Public  evidence.PublicKey
	service kms.SignerVerifier
}

// OpenService fetches the public half of a key. It knows the providers that the program imports, and
// Sigstore's plugins on PATH. It takes no context, because an interrupted run is signed too.
func OpenService(source string) (ServiceKey, error) {
	key, err := openService(source)
	if errors.As(err, new(*kms.ProviderNotFoundError)) {
		scheme, _, _ := strings.Cut(source, "://")
		err = fmt.Errorf("this program has no provider for %s://, and there is no sigstore-kms-%[1]s on PATH; to verify, give the file that 'cosign public-key' writes", scheme)
	}
	if err != nil {
		return key, fmt.Errorf("the key %q: %w", source, err)
	}
	return key, nil
}

func openService(source string) (key ServiceKey, err error) {
	if key.service, err = kms.Get(context.Background(), source, crypto.SHA256); err != nil {
		return key, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), serviceTimeout)
	defer cancel()
	public, err := key.service.PublicKey(options.WithContext(ctx))
	if err != nil {
		return key, err
	}
	key.Public, err = evidence.NewPublicKey(public)
	return key, err
}

// Sign has the service sign a message.
func (k ServiceKey) Sign(message []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), serviceTimeout)
	defer cancel()
	return k.service.SignMessage(bytes.NewReader(message), options.WithContext(ctx))
}
