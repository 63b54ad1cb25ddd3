package member

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
)

const certificatePoll = 500 * time.Millisecond

// certificates keeps mongod on what is in the mounted Secret.
type certificates struct {
	source, pemPath, caPath string
	loaded                  pki.Material
}

// follow polls, which both notices a change and retries a reload that failed.
func (c *certificates) follow(ctx context.Context, reload func(context.Context) error) {
	ticker := time.NewTicker(certificatePoll)
	defer ticker.Stop()
	var lastErr string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := c.sync(func() error { return reload(ctx) }); err == nil {
			lastErr = ""
		} else if err.Error() != lastErr {
			lastErr = err.Error()
			slog.Error("cannot load the new certificate yet", "error", err)
		}
	}
}

// sync writes mongod's files and calls reload, if the Secret differs from what is loaded.
func (c *certificates) sync(reload func() error) error {
	data := map[string][]byte{}
	for _, key := range []string{pki.CertKey, pki.KeyKey, pki.CAKey} {
		var err error
		if data[key], err = os.ReadFile(filepath.Join(c.source, key)); err != nil {
			return err
		}
	}
	material := pki.MaterialFrom(data)
	if len(c.loaded.Chain) > 0 && material.Equal(c.loaded) {
		return nil
	}
	// This also catches a read that straddled the kubelet's update of the volume.
	leaf, err := material.Leaf()
	if err != nil {
		return err
	}
	pem := slices.Concat(material.Chain, []byte("\n"), material.Key)
	if err := errors.Join(writePrivate(c.pemPath, pem), writePrivate(c.caPath, material.CA)); err != nil {
		return err
	}
	if err := reload(); err != nil {
		return err
	}
	c.loaded = material
	slog.Info("using certificate", "fingerprint", pki.Fingerprint(leaf), "notAfter", leaf.NotAfter)
	return nil
}

// rotate has mongod read its files again. Open connections are not disturbed.
func rotate(ctx context.Context, local *mongo.Client) error {
	return replset.Run(ctx, local, bson.D{{Key: "rotateCertificates", Value: 1}}, nil)
}
