package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/assay/assay/internal/shared/backupstore"
)

const (
	archiveFile  = "archive.gz"
	manifestFile = backupstore.ManifestFile
	format       = 1
)

// Manifest describes an archive. It is written last, so a folder without one holds no backup.
type Manifest struct {
	Format int               `json:"format"`
	Source backupstore.Owner `json:"source"`
	// Database is the one that the source's applications use.
	Database string `json:"database"`
	Digest
	// PointInTime is the time of the last write that the archive holds.
	PointInTime time.Time `json:"pointInTime"`
}

// Digest identifies the bytes of an archive.
type Digest struct {
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

type digester struct {
	hash  hash.Hash
	bytes int64
}

func newDigester() *digester { return &digester{hash: sha256.New()} }

func (d *digester) Write(p []byte) (int, error) {
	d.bytes += int64(len(p))
	return d.hash.Write(p)
}

func (d *digester) digest() Digest {
	return Digest{SHA256: hex.EncodeToString(d.hash.Sum(nil)), Bytes: d.bytes}
}

// Upload streams what produce writes into the folder's archive, one part at a time.
func (s *Store) Upload(ctx context.Context, folder string, produce func(io.Writer) error) (Digest, error) {
	key, sum := folder+archiveFile, newDigester()
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(io.MultiWriter(w, sum))
		produced <- err
		if err != nil {
			// The upload would take some errors, such as an unexpected EOF, for the end.
			err = errors.New("the archive was not finished")
		}
		w.CloseWithError(err)
	}()
	stored, err := s.putParts(ctx, key, r)
	producerFirst := len(produced) > 0
	_ = r.Close() // always nil
	switch produceErr := <-produced; {
	case produceErr != nil && producerFirst:
		return Digest{}, produceErr
	case err != nil:
		return Digest{}, s.explain(key, err)
	case produceErr != nil || stored != sum.bytes:
		return Digest{}, s.explain(key, fmt.Errorf("the upload ended after %d bytes", stored))
	}
	return sum.digest(), nil
}

// Commit makes an uploaded archive a backup.
func (s *Store) Commit(ctx context.Context, folder string, m Manifest) error {
	m.Format = format
	return s.putJSON(ctx, folder+manifestFile, m)
}

// Describe returns a backup's manifest, if an archive of its size is beside it.
func (s *Store) Describe(ctx context.Context, folder string) (m Manifest, err error) {
	if err := s.getJSON(ctx, folder+manifestFile, &m); err != nil {
		return m, err
	}
	if m.Format != format || len(m.SHA256) != 2*sha256.Size {
		return m, s.explain(folder+manifestFile, fmt.Errorf("%w, or not of format %d", ErrDamaged, format))
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	stat, err := s.s3.StatObject(ctx, s.Bucket, folder+archiveFile, minio.StatObjectOptions{})
	if err == nil && stat.Size != m.Bytes {
		err = fmt.Errorf("%w: it has %d bytes, and its manifest says %d", ErrDamaged, stat.Size, m.Bytes)
	}
	return m, s.explain(folder+archiveFile, err)
}

// Download streams the folder's archive to w. Only at its end can it say that the hash was not the one wanted.
func (s *Store) Download(ctx context.Context, folder, wantSHA256 string, w io.Writer) error {
	key, sum := folder+archiveFile, newDigester()
	object, err := s.s3.GetObject(ctx, s.Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return s.explain(key, err)
	}
	defer object.Close()
	if _, err := io.Copy(io.MultiWriter(sum, w), object); err != nil {
		return s.explain(key, err)
	}
	if got := sum.digest().SHA256; got != wantSHA256 {
		return s.explain(key, fmt.Errorf("%w: its SHA-256 is %s, not %s", ErrDamaged, got, wantSHA256))
	}
	return nil
}
