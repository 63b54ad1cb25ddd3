package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// identity is a certificate with its key.
type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue signs a certificate for a new key, and saves both under name. With no issuer it signs itself.
func issue(name string, template x509.Certificate, issuer *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	if issuer == nil {
		issuer = &identity{cert: &template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	id := &identity{key: key, certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	if id.cert, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	if id.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return nil, err
	}
	return id, errors.Join(writeConfig(name+".crt", id.certPEM), writeConfig(name+".key", id.keyPEM))
}

// writeCredentials makes the lab's authority and all that it signs, and returns the kubeconfig of an
// administrator who reaches the apiserver at hostAddress.
func writeCredentials(labName, hostAddress string, nodes []node) ([]byte, error) {
	ca, err := issue("ca", x509.Certificate{
		Subject: pkix.Name{CommonName: "assay lab " + labName}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	_, err = issue("apiserver", x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.ParseIP(controlIP), net.ParseIP(apiServiceIP), net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + clusterDomain},
	}, ca)
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		_, err := issueClient(n.name(), x509.Certificate{
			Subject:     pkix.Name{CommonName: "system:node:" + n.name(), Organization: []string{"system:nodes"}},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			IPAddresses: []net.IP{n.ip().AsSlice()},
		}, ca)
		if err != nil {
			return nil, err
		}
	}
	admin, err := issueClient("admin", x509.Certificate{Subject: pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}}, ca)
	if err != nil {
		return nil, err
	}
	tokens, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	if err := writeConfig("tokens.key", tokens); err != nil {
		return nil, err
	}
	return kubeconfig("assay-"+labName, hostAddress, ca, admin)
}

// issueClient also saves a kubeconfig for use inside the lab.
func issueClient(name string, template x509.Certificate, ca *identity) (*identity, error) {
	template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	id, err := issue(name, template, ca)
	if err != nil {
		return nil, err
	}
	config, err := kubeconfig("lab", apiAddress, ca, id)
	if err != nil {
		return nil, err
	}
	return id, writeConfig(name+".kubeconfig", config)
}

func kubeconfig(name, address string, ca, user *identity) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: ca.certPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: user.certPEM, ClientKeyData: user.keyPEM}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

func writeConfig(name string, content []byte) error {
	return os.WriteFile(configFile(name), content, 0o600)
}
