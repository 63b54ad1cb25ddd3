package evidence

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

// ErrPassword says that a private key could not be decrypted.
var ErrPassword = errors.New("the password is wrong, or the key is damaged")

// Signer is a private key, which may be held elsewhere.
type Signer struct {
	key    *privateKey
	public PublicKey
}

// privateKey is behind a pointer so that Signers can be compared.
type privateKey struct {
	sign func(message []byte) ([]byte, error)
}

// NewSigner signs with a key that only sign can use, such as one in a key service. It tries the key once.
func NewSigner(public crypto.PublicKey, sign func(message []byte) ([]byte, error)) (*Signer, error) {
	key, err := NewPublicKey(public)
	if err != nil {
		return nil, err
	}
	s := &Signer{key: &privateKey{sign}, public: key}
	if err := s.try(); err != nil {
		return nil, err
	}
	return s, nil
}

// LoadSigner reads a private key, such as cosign.key, from a file or from env://NAME. It calls
// password only for an encrypted key.
func LoadSigner(source string, password func() ([]byte, error)) (*Signer, error) {
	signer, err := loadSigner(source, password)
	if err != nil {
		return nil, fmt.Errorf("the private key %s: %w", nameOf(source), err)
	}
	return signer, nil
}

func loadSigner(source string, password func() ([]byte, error)) (*Signer, error) {
	block, err := readPEM(source)
	if err != nil {
		return nil, err
	}
	asked, unanswered := false, error(nil)
	key, err := cryptoutils.UnmarshalPEMToPrivateKey(pem.EncodeToMemory(block), func(bool) ([]byte, error) {
		secret, err := password()
		asked, unanswered = true, err
		// To the library, nil means that the key is not encrypted.
		return append([]byte{}, secret...), err
	})
	private, signs := key.(crypto.Signer)
	switch {
	case unanswered != nil:
		return nil, unanswered
	case err != nil && asked:
		return nil, fmt.Errorf("%w (%w)", ErrPassword, err)
	case err != nil || !signs:
		return nil, fmt.Errorf("it holds a %q that cannot sign; give a private key from 'cosign generate-key-pair' or 'cosign import-key-pair'", block.Type)
	}
	hash := crypto.SHA256
	if _, unhashed := private.(ed25519.PrivateKey); unhashed {
		hash = 0
	}
	return NewSigner(private.Public(), func(message []byte) ([]byte, error) {
		return crypto.SignMessage(private, rand.Reader, message, hash)
	})
}

// Public returns the key that checks this one's signatures.
func (s *Signer) Public() PublicKey { return s.public }

// sign checks its own work, since a key service may have rotated the key, or use another padding or hash.
func (s *Signer) sign(message []byte) ([]byte, error) {
	signature, err := s.key.sign(message)
	if err != nil {
		return nil, err
	}
	if err := s.public.Verify(message, signature); err != nil {
		return nil, fmt.Errorf("%w, so the key was rotated, or signs with another padding or hash than cosign's", err)
	}
	return signature, nil
}

// try signs a text that vouches for nothing.
func (s *Signer) try() error {
	_, err := s.sign([]byte("Assay tries the key."))
	return err
}
