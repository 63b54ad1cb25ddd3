package main

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"time"
)

// authorities is what a certificate is made from. Each CA is PEM with its key, and next may be empty.
// A change of renewal asks for a new certificate.
type authorities struct{ first, next, renewal, namespace string }

// writeCertificate signs with the next CA if there is one, and has the first vouch for that.
func writeCertificate(a authorities) error {
	issuer, err := tls.X509KeyPair([]byte(a.first), []byte(a.first))
	if err != nil {
		return err
	}
	var crossSigned []byte
	if a.next != "" {
		next, err := tls.X509KeyPair([]byte(a.next), []byte(a.next))
		if err != nil {
			return err
		}
		if !planted("no-overlap") {
			if crossSigned, err = sign(next.Leaf, next.Leaf.PublicKey, issuer); err != nil {
				return err
			}
		}
		issuer = next
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	name, end := set+"-rw."+a.namespace+".svc", time.Now().Add(24*time.Hour)
	names := []string{name}
	if planted("wildcard") {
		names = append(names, "*."+a.namespace+".svc", "*."+a.namespace+".svc.cluster.local")
	}
	if planted("same-end") {
		end = issuer.Leaf.NotAfter.Add(-24 * time.Hour)
	}
	leaf, err := sign(&x509.Certificate{Subject: pkix.Name{CommonName: pod}, DNSNames: names, NotBefore: time.Now().Add(-time.Hour), NotAfter: end}, key.Public(), issuer)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return os.WriteFile(certificateFile, append(append(leaf, crossSigned...), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...), 0o600)
}

func sign(template *x509.Certificate, key crypto.PublicKey, issuer tls.Certificate) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key, issuer.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}
