package application

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

// binding is what the mounted files say at one moment.
type binding struct {
	uri   string
	trust []byte
}

// load finds the binding of type mongodb. It is read for each request, so a change needs no restart.
func load(root string) (binding, error) {
	if root == "" {
		return binding{}, fmt.Errorf("%s is not set, so there is no binding", RootVariable)
	}
	folders, err := os.ReadDir(root)
	if err != nil {
		return binding{}, err
	}
	for _, folder := range folders {
		dir := filepath.Join(root, folder.Name())
		if kind, _ := os.ReadFile(filepath.Join(dir, "type")); strings.TrimSpace(string(kind)) == "mongodb" {
			return loadFolder(dir)
		}
	}
	return binding{}, fmt.Errorf("no folder in %s has an entry type that says mongodb", root)
}

func loadFolder(dir string) (binding, error) {
	uri, err := os.ReadFile(filepath.Join(dir, "uri"))
	if err != nil {
		return binding{}, err
	}
	// The first name is servicebinding.io's, and the second is customary in Kubernetes.
	trust, err := os.ReadFile(filepath.Join(dir, "certificates"))
	if errors.Is(err, fs.ErrNotExist) {
		trust, err = os.ReadFile(filepath.Join(dir, "ca.crt"))
	}
	if err != nil {
		return binding{}, fmt.Errorf("the binding has no entry certificates, and: %w", err)
	}
	return binding{uri: strings.TrimSpace(string(uri)), trust: trust}, nil
}

// options adds nothing that the URI should have said: one that does not ask for TLS gets none.
func (b binding) options(request Request) (opts *options.ClientOptions, database string, err error) {
	parsed, err := connstring.ParseAndValidate(b.uri)
	if err != nil || parsed.Database == "" {
		return nil, "", errors.New("the binding's uri is not a MongoDB URI that names a database")
	}
	opts = options.Client().ApplyURI(b.uri).SetWriteConcern(writeconcern.Majority()).SetServerMonitoringMode(options.ServerMonitoringModePoll)
	if opts.TLSConfig != nil {
		opts.TLSConfig.RootCAs, opts.TLSConfig.MinVersion = b.roots(request.Distrust), tls.VersionTLS12
	}
	if request.URI != "" {
		if opts.Auth = options.Client().ApplyURI(request.URI).Auth; opts.Auth == nil {
			return nil, "", errors.New("the request's URI holds no account")
		}
	}
	return opts, parsed.Database, nil
}

func (b binding) roots(distrust []byte) *x509.CertPool {
	pool, without := x509.NewCertPool(), certificates(distrust)
	for _, c := range certificates(b.trust) {
		if !slices.ContainsFunc(without, c.Equal) {
			pool.AddCert(c)
		}
	}
	return pool
}

func certificates(bundle []byte) (found []*x509.Certificate) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if c, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, c)
		}
	}
	return found
}
