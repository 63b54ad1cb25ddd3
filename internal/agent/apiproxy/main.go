package apiproxy

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/host/httpserve"
)

// Port is where the proxy serves the API, on its pod's address.
const Port = 8443

// Main runs `assay-agent proxy` until ctx ends. The apiserver's address comes from the variables
// that every pod has.
func Main(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("proxy", flag.ContinueOnError)
	address := flags.String("address", "", "the pod's IP address, to listen on and to certify")
	caFile := flags.String("ca", "", "file of the certificates that vouch for the apiserver")
	prefix := flags.String("hide", "", "hide the namespaces whose names start with this")
	except := flags.String("except", "", "namespaces not to hide, separated by commas")
	if err := flags.Parse(args); err != nil {
		return err
	}
	ip := net.ParseIP(*address)
	if ip == nil {
		return fmt.Errorf("--address: %q is not an IP address", *address)
	}
	roots, err := loadRoots(*caFile)
	if err != nil {
		return fmt.Errorf("--ca: %w", err)
	}
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must name the apiserver")
	}
	proxy := New(net.JoinHostPort(host, port), roots, Hidden{*prefix, strings.Split(*except, ",")})
	defer proxy.Close()
	return serve(ctx, proxy, ip)
}

func serve(ctx context.Context, proxy *Proxy, ip net.IP) error {
	certificate, err := selfSigned(ip)
	if err != nil {
		return fmt.Errorf("make a certificate: %w", err)
	}
	api := &http.Server{
		Addr: net.JoinHostPort(ip.String(), strconv.Itoa(Port)), Handler: proxy, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
	}
	control := &http.Server{
		Addr: ControlAddress, ReadHeaderTimeout: time.Minute,
		Handler: proxy.Control(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})),
	}
	// The API listens first, so that whoever reaches the control channel can count on it.
	return httpserve.Run(ctx, api, control)
}

func loadRoots(file string) (*x509.CertPool, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no certificate", file)
	}
	return roots, nil
}

// selfSigned makes the proxy's certificate. Its key never leaves this process.
func selfSigned(ip net.IP) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "assay API proxy"},
		IPAddresses: []net.IP{ip},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(0, 1, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
