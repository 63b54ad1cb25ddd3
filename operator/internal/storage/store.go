// Package storage keeps backups in an S3 bucket. Each database has a prefix of its own,
// with a marker that says whose it is:
//
//	PREFIX/NAMESPACE/NAME-UID/owner.json
//	PREFIX/NAMESPACE/NAME-UID/BACKUP-UID-ATTEMPT/archive.gz
//	PREFIX/NAMESPACE/NAME-UID/BACKUP-UID-ATTEMPT/manifest.json
package storage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/assay/assay/internal/shared/backupstore"
)

// What a request can fail with.
var (
	ErrRefused  = errors.New("the store refused the request")
	ErrNoBucket = errors.New("the bucket does not exist")
	ErrMissing  = errors.New("it is missing")
	ErrDamaged  = errors.New("it is damaged")
	ErrNoAnswer = errors.New("the store does not answer")
)

const maxDocument = 1 << 20

// Store is one bucket.
type Store struct {
	backupstore.Config
	timeout   time.Duration
	s3        *minio.Client
	transport *http.Transport
}

// Open makes no request. The store makes each one up to tries times, and a small one may take timeout in all.
func Open(c backupstore.Config, tries int, timeout time.Duration) (*Store, error) {
	s3, transport, err := c.Connect(tries)
	return &Store{Config: c, timeout: timeout, s3: s3, transport: transport}, err
}

// Close hangs up.
func (s *Store) Close() { s.transport.CloseIdleConnections() }

// explain names the object, and tells what must be mended from what may pass.
func (s *Store) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	switch answer, _ := errors.AsType[minio.ErrorResponse](err); {
	case answer.Code == minio.NoSuchKey:
		err = ErrMissing
	case answer.Code == minio.NoSuchBucket:
		err = ErrNoBucket
	case slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden}, answer.StatusCode):
		err = fmt.Errorf("%w (%s)", ErrRefused, answer.Code)
	case errors.As(err, new(*url.Error)):
		err = fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	return fmt.Errorf("s3://%s/%s: %w", s.Bucket, key, err)
}

func (s *Store) putJSON(ctx context.Context, key string, document any) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	body, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	// A bucket with Object Lock refuses a write that has no checksum.
	_, err = s.s3.PutObject(ctx, s.Bucket, key, bytes.NewReader(body), int64(len(body)), minio.PutObjectOptions{ContentType: "application/json", SendContentMd5: true})
	return s.explain(key, err)
}

func (s *Store) getJSON(ctx context.Context, key string, document any) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	object, err := s.s3.GetObject(ctx, s.Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return s.explain(key, err)
	}
	defer object.Close()
	body, err := io.ReadAll(io.LimitReader(object, maxDocument))
	if err != nil {
		return s.explain(key, err)
	}
	if err := json.Unmarshal(body, document); err != nil {
		return s.explain(key, fmt.Errorf("%w: %w", ErrDamaged, err))
	}
	return nil
}

// Check returns nil if the bucket exists and the key may list it.
func (s *Store) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	for object := range s.s3.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: s.Prefix, MaxKeys: 1}) {
		return s.explain(s.Prefix, object.Err)
	}
	return s.explain(s.Prefix, ctx.Err())
}
