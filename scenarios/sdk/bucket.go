package sdk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Store is what an operator needs to know to use a bucket.
type Store struct {
	// Name is what the profile is to call it.
	Name string
	// Endpoint is the server's URL inside the cluster.
	Endpoint, Bucket, Region     string
	AccessKeyID, SecretAccessKey string
}

// Bucket asks a scenario's real S3 server. It works for as long as the companion lasts, even
// when the databases' namespace is gone.
type Bucket struct {
	Store
	// S3 is a client with the server's own key.
	S3 *minio.Client
	// Dialer reaches the server.
	Dialer options.ContextDialer
}

const (
	s3Patience = 2 * time.Minute
	// probeKey is never listed, since a write that was given up on may still land after it has been removed.
	probeKey = "ready"
)

// OpenBucket waits for the server that StartS3 has asked for, and makes its bucket. It does not
// tell the operator: that is the operation store.
func (t *T) OpenBucket(ctx context.Context, store Store) (*Bucket, error) {
	endpoint, err := url.Parse(store.Endpoint)
	if err != nil {
		return nil, err
	}
	probe, err := t.StartAgent(ctx, Agent{Name: "assay-s3-probe", Role: "probe", Args: []string{"pause"}, InCompanion: true})
	if err != nil {
		return nil, err
	}
	b := &Bucket{Store: store, Dialer: probe.Dialer}
	if b.S3, err = minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(store.AccessKeyID, store.SecretAccessKey, ""), Region: store.Region, MaxRetries: 1,
		Transport: &http.Transport{DialContext: probe.Dialer.DialContext, DisableCompression: true, DisableKeepAlives: true},
	}); err != nil {
		return nil, err
	}
	if err := Await(ctx, "the S3 server to make a bucket", s3Patience, b.create); err != nil {
		return nil, Inconclusive(err)
	}
	began := time.Now()
	return b, Inconclusive(Await(ctx, "the S3 server to store objects", s3Patience, func(ctx context.Context) error {
		// The server's own retries back off for longer than it needs.
		ctx, cancel := context.WithTimeout(ctx, time.Second+time.Since(began)/8)
		defer cancel()
		return b.tryOut(ctx)
	}))
}

func (b *Bucket) create(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if exists, err := b.S3.BucketExists(ctx, b.Bucket); exists || err != nil {
		return err
	}
	return b.S3.MakeBucket(ctx, b.Bucket, minio.MakeBucketOptions{})
}

// tryOut writes twice: SeaweedFS 4.18, which a profile may name, takes one object and then no more until it is 15 seconds old.
func (b *Bucket) tryOut(ctx context.Context) error {
	for range 2 {
		if err := b.Write(ctx, probeKey, []byte(probeKey)); err != nil {
			return err
		}
	}
	return b.Remove(ctx, probeKey)
}

// List returns every object whose key begins with prefix.
func (b *Bucket) List(ctx context.Context, prefix string) ([]minio.ObjectInfo, error) {
	var objects []minio.ObjectInfo
	for object := range b.S3.ListObjectsIter(ctx, b.Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, fmt.Errorf("listing the bucket: %w", object.Err)
		}
		if object.Key != probeKey {
			objects = append(objects, object)
		}
	}
	return objects, ctx.Err()
}

// Read returns a whole object.
func (b *Bucket) Read(ctx context.Context, key string) ([]byte, error) {
	object, err := b.S3.GetObject(ctx, b.Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

// Write makes or replaces an object.
func (b *Bucket) Write(ctx context.Context, key string, content []byte) error {
	_, err := b.S3.PutObject(ctx, b.Bucket, key, bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	return err
}

// Remove deletes an object.
func (b *Bucket) Remove(ctx context.Context, key string) error {
	return b.S3.RemoveObject(ctx, b.Bucket, key, minio.RemoveObjectOptions{})
}
