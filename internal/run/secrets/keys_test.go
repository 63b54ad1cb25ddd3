package secrets

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"strings"
	"testing"
	"testing/cryptotest"

	"github.com/stretchr/testify/assert"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func pkcs8(key crypto.Signer) string {
	return inPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func bodyLines(text string) []string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[1 : len(lines)-1]
}

func TestKnownKeys(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	ec := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	otherEC := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	ed := ed25519.NewKeyFromSeed([]byte(rand.Text() + "123456"))
	for name, tc := range map[string]struct {
		key  crypto.Signer
		text string
		// The body lines from first to last hold private bytes, and the others do not.
		first, last int
	}{
		"P-256 in PKCS#8": {ec, pkcs8(ec), 0, 1},
		"P-256 in SEC1":   {ec, inPEM("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ec))), 0, 0},
		"RSA in PKCS#8":   {rsaKey, pkcs8(rsaKey), 6, 25},
		"RSA in PKCS#1":   {rsaKey, inPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)), 5, 24},
		"Ed25519":         {ed, pkcs8(ed), 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			template := &x509.Certificate{DNSNames: []string{"db"}}
			cert := inPEM("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, tc.key.Public(), tc.key)))
			set := setOf(t, "tls", cert+tc.text)

			for i, line := range bodyLines(tc.text) {
				for _, text := range []string{line, std("x" + line), url.QueryEscape(line)} {
					out, findings := redact(t, set, text)
					if i < tc.first || i > tc.last {
						assert.Empty(t, findings, "line %d is public", i)
					} else {
						assert.Equal(t, Marker, out, "line %d is private", i)
					}
				}
			}
			for _, text := range []string{tc.text, std(tc.text), inJSON(tc.text), url.QueryEscape(tc.text), pkcs8(tc.key)} {
				_, findings := redact(t, set, text)
				assert.Contains(t, secretsOf(findings), "tls")
			}
			spki := must(x509.MarshalPKIXPublicKey(tc.key.Public()))
			otherBody := strings.Join(bodyLines(pkcs8(otherEC)), "\n")
			for _, text := range []string{cert, inPEM("PUBLIC KEY", spki), string(spki), otherBody} {
				for _, public := range []string{text, std(text), std("a" + text), std("ab" + text), inJSON(text)} {
					_, findings := redact(t, set, public)
					assert.Empty(t, findings)
				}
			}
		})
	}
}

func secretsOf(findings []Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Secret)
	}
	return names
}

func TestUnknownKeys(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 2)
	key := strings.TrimSpace(pkcs8(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	for name, tc := range map[string]struct{ text, encoding string }{
		"plain":         {key, "raw"},
		"prefixed":      {strings.ReplaceAll(key, "\n", "\n07:00:00 INFO "), "raw"},
		"cut short":     {key[:120], "raw"},
		"header alone":  {"-----BEGIN OPENSSH PRIVATE KEY-----", "raw"},
		"in JSON":       {inJSON(key), "raw"},
		"in a query":    {url.QueryEscape(key), "url"},
		"in a Secret":   {std(key), "base64"},
		"after a chain": {std("certificate\n " + key), "base64"},
	} {
		t.Run(name, func(t *testing.T) {
			out, findings := redact(t, &Set{}, "start\nkey: "+tc.text+" end\nnext line\n")
			assert.Equal(t, []Finding{{UnknownKey, tc.encoding, 2}}, findings)
			assert.Equal(t, "start\nkey: [REDACTED]"+strings.Repeat("\n", strings.Count(tc.text, "\n"))+" end\nnext line\n", out)
		})
	}
}

func TestEncryptedKeyIsFoundByItsBody(t *testing.T) {
	der := make([]byte, 480)
	must(rand.Read(der))
	text := inPEM("ENCRYPTED PRIVATE KEY", der)
	assert.Equal(t, Marker, setOf(t, "signing", text).RedactString(bodyLines(text)[5]))
}
