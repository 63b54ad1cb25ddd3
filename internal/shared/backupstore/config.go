// Package backupstore is what the operator and 'assay orphans' must agree on about a bucket: the
// Secret that describes it, the owner markers in it, and how a folder is deleted. It imports neither.
package backupstore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"k8s.io/apimachinery/pkg/api/resource"
)

// S3's own bounds on a part of an upload.
const (
	minPart = 5 << 20
	maxPart = 5 << 30
)

var (
	entries       = []string{"endpoint", "bucket", "prefix", "region", "accessKeyID", "secretAccessKey", "ca.crt", "partSize", "toolsImage", "restoreAcrossNamespaces"}
	prefixPattern = regexp.MustCompile(`^([A-Za-z0-9_][-A-Za-z0-9_.]*/)*$`)
)

// Config is the content of a store's Secret.
type Config struct {
	Endpoint *url.URL
	Bucket   string
	// Prefix is empty, or ends in a slash.
	Prefix                       string
	Region                       string
	AccessKeyID, SecretAccessKey string
	CA                           []byte
	// PartSize is how much of an archive a backup holds in memory.
	PartSize int64
	// ToolsImage has mongodump and mongorestore. Jobs hold the store's key, so it is
	// not for a database's owner to choose.
	ToolsImage string
	// RestoreAcrossNamespaces lets one tenant restore what another has backed up.
	RestoreAcrossNamespaces bool
}

// Parse reports every fault of a store's Secret, and never repeats a value.
func Parse(data map[string][]byte) (Config, error) {
	var faults []string
	expect := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	text := func(key string) string { return strings.TrimSpace(string(data[key])) }
	for _, key := range slices.Sorted(maps.Keys(data)) {
		expect(slices.Contains(entries, key), "%s is not one of %s", key, strings.Join(entries, ", "))
	}
	for _, key := range []string{"accessKeyID", "secretAccessKey", "toolsImage"} {
		expect(text(key) != "", "%s is required", key)
	}
	c := Config{
		Bucket: text("bucket"), CA: data["ca.crt"],
		AccessKeyID: text("accessKeyID"), SecretAccessKey: text("secretAccessKey"), ToolsImage: text("toolsImage"),
	}
	var err error
	c.Endpoint, err = url.Parse(strings.TrimSuffix(text("endpoint"), "/"))
	expect(err == nil && isOrigin(c.Endpoint), "endpoint must be https://HOST[:PORT] or http://HOST[:PORT]")
	if err == nil {
		c.Region = cmp.Or(text("region"), s3utils.GetRegionFromURL(*c.Endpoint), "us-east-1")
	}
	expect(s3utils.CheckValidBucketNameStrict(c.Bucket) == nil, "bucket must be the name of an S3 bucket")
	if prefix := strings.Trim(text("prefix"), "/"); prefix != "" {
		c.Prefix = prefix + "/"
	}
	expect(prefixPattern.MatchString(c.Prefix), "prefix must be folders of letters, digits, hyphens, underscores and dots")
	expect(len(c.CA) == 0 || x509.NewCertPool().AppendCertsFromPEM(c.CA), "ca.crt holds no PEM certificate")
	part, err := resource.ParseQuantity(cmp.Or(text("partSize"), "32Mi"))
	c.PartSize = part.Value()
	expect(err == nil && c.PartSize >= minPart && c.PartSize <= maxPart, "partSize must be between 5Mi and 5Gi")
	c.RestoreAcrossNamespaces, err = strconv.ParseBool(cmp.Or(text("restoreAcrossNamespaces"), "false"))
	expect(err == nil, "restoreAcrossNamespaces must be true or false")
	if len(faults) > 0 {
		return Config{}, errors.New(strings.Join(faults, "; "))
	}
	return c, nil
}

func isOrigin(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.String() == u.Scheme+"://"+u.Host
}

// Connect makes no request. The client makes each one up to tries times, through the transport.
func (c Config) Connect(tries int) (*minio.Client, *http.Transport, error) {
	secure := c.Endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, nil, err
	}
	if len(c.CA) > 0 {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(c.CA)
	}
	s3, err := minio.New(c.Endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(c.AccessKeyID, c.SecretAccessKey, ""),
		Secure: secure, Region: c.Region, Transport: transport, MaxRetries: tries,
	})
	return s3, transport, err
}
