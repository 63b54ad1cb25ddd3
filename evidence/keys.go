package evidence

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
)

const (
	maxKeySize = 1 << 20
	leastRSA   = 2048
	// envScheme is how cosign names a key that an environment variable holds.
	envScheme = "env://"
	pemStart  = "-----BEGIN"
)

// ErrPassword says that a private key could not be decrypted.
var ErrPassword = errors.New("the password is wrong, or the key is damaged")

// PublicKey checks signatures as cosign does.
type PublicKey struct {
	key crypto.PublicKey
	der []byte
}

// LoadPublicKey reads a PEM public key, such as cosign.pub, from a file or from env://NAME.
func LoadPublicKey(source string) (PublicKey, error) {
	key, err := loadPublicKey(source)
	if err != nil {
		return key, fmt.Errorf("the public key %s: %w", nameOf(source), err)
	}
	return key, nil
}

func loadPublicKey(source string) (PublicKey, error) {
	block, err := readPEM(source)
	if err != nil {
		return PublicKey{}, err
	}
	if block.Type != "PUBLIC KEY" {
		return PublicKey{}, fmt.Errorf("it holds a %q; give a public key, such as cosign.pub", block.Type)
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return PublicKey{}, fmt.Errorf("it is damaged: %w", err)
	}
	return newPublicKey(key)
}

func newPublicKey(key crypto.PublicKey) (PublicKey, error) {
	usable := false
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		usable = key.Curve == elliptic.P256()
	case *rsa.PublicKey:
		usable = key.N.BitLen() >= leastRSA
	case ed25519.PublicKey:
		usable = true
	}
	if !usable {
		return PublicKey{}, fmt.Errorf("it is not ECDSA P-256, Ed25519, or RSA of %d bits or more; make one with 'cosign generate-key-pair'", leastRSA)
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return PublicKey{key: key, der: der}, err
}

// ID is the SHA-256 of the key's DER form.
func (k PublicKey) ID() string { return "sha256:" + hashOf(k.der) }

// PEM returns the key as cosign.pub holds it.
func (k PublicKey) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: k.der})
}

// Verify returns an error unless the key's owner signed message.
func (k PublicKey) Verify(message, signature []byte) error {
	valid, digest := false, sha256.Sum256(message)
	switch key := k.key.(type) {
	case *ecdsa.PublicKey:
		valid = ecdsa.VerifyASN1(key, digest[:], signature)
	case *rsa.PublicKey:
		valid = rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) == nil
	case ed25519.PublicKey:
		valid = ed25519.Verify(key, message, signature)
	}
	if !valid {
		return fmt.Errorf("the signature does not match the key %s", k.ID())
	}
	return nil
}

// Signer is a private key.
type Signer struct {
	private crypto.Signer
	public  PublicKey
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
	key, err := parsePrivateKey(block, password)
	if err != nil {
		return nil, err
	}
	private, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("it is not a signing key")
	}
	public, err := newPublicKey(private.Public())
	return &Signer{private: private, public: public}, err
}

func parsePrivateKey(block *pem.Block, password func() ([]byte, error)) (crypto.PrivateKey, error) {
	switch block.Type {
	case "ENCRYPTED SIGSTORE PRIVATE KEY", "ENCRYPTED COSIGN PRIVATE KEY":
		secret, err := password()
		if err != nil {
			return nil, err
		}
		der, err := encrypted.Decrypt(block.Bytes, secret)
		if err != nil {
			return nil, fmt.Errorf("%w (%w)", ErrPassword, err)
		}
		return x509.ParsePKCS8PrivateKey(der)
	case "PRIVATE KEY":
		return x509.ParsePKCS8PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	return nil, fmt.Errorf("it holds a %q; give a private key from 'cosign generate-key-pair' or 'cosign import-key-pair'", block.Type)
}

// Public returns the key that checks this one's signatures.
func (s *Signer) Public() PublicKey { return s.public }

func (s *Signer) sign(message []byte) ([]byte, error) {
	if _, unhashed := s.private.(ed25519.PrivateKey); unhashed {
		return s.private.Sign(rand.Reader, message, crypto.Hash(0))
	}
	digest := sha256.Sum256(message)
	return s.private.Sign(rand.Reader, digest[:], crypto.SHA256)
}

// nameOf keeps a key that was given in place of its name out of messages.
func nameOf(source string) string {
	if strings.Contains(source, pemStart) {
		return "given"
	}
	return strconv.Quote(source)
}

func readPEM(source string) (*pem.Block, error) {
	data, err := readKey(source)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\ufeff")))
	if block == nil {
		return nil, errors.New("it is not in PEM form")
	}
	if another, _ := pem.Decode(rest); another != nil {
		return nil, errors.New("it holds more than one PEM block; keep one key in each file")
	}
	return block, nil
}

func readKey(source string) ([]byte, error) {
	if name, ok := strings.CutPrefix(source, envScheme); ok {
		if os.Getenv(name) == "" {
			return nil, errors.New("that environment variable is empty")
		}
		return []byte(os.Getenv(name)), nil
	}
	if strings.Contains(source, "://") || strings.Contains(source, pemStart) {
		return nil, errors.New("a key service or the key's own text will not do; give a file or " + envScheme + "NAME")
	}
	file, err := os.Open(source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(file, maxKeySize)
}
