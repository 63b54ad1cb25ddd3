package evidence

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

const (
	maxKeySize = 1 << 20
	leastRSA   = 2048
	// envScheme is how cosign names a key that an environment variable holds.
	envScheme = "env://"
	pemStart  = "-----BEGIN"
)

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
	return NewPublicKey(key)
}

// NewPublicKey accepts the kinds of key that cosign uses with SHA-256.
func NewPublicKey(key crypto.PublicKey) (PublicKey, error) {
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

// Crypto returns the key as crypto/x509 parses it.
func (k PublicKey) Crypto() crypto.PublicKey { return k.key }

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
