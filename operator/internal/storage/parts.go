package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/minio/minio-go/v7"
)

// maxParts is S3's bound on an upload.
const maxParts = 10000

// putParts uploads a stream of unknown size, and returns that size. The client's PutObject would send it to Google's
// storage in one request, which can neither have a checksum nor be tried again.
func (s *Store) putParts(ctx context.Context, key string, from io.Reader) (size int64, err error) {
	core := minio.Core{Client: s.s3}
	upload, err := core.NewMultipartUpload(ctx, s.Bucket, key, minio.PutObjectOptions{ContentType: "application/gzip"})
	if err != nil {
		return 0, err
	}
	parts, size, err := s.sendParts(ctx, key, upload, from)
	if err == nil {
		_, err = core.CompleteMultipartUpload(ctx, s.Bucket, key, upload, parts, minio.PutObjectOptions{})
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeout)
		defer cancel()
		_ = core.AbortMultipartUpload(ctx, s.Bucket, key, upload) // a purge of the folder tries again
	}
	return size, err
}

func (s *Store) sendParts(ctx context.Context, key, upload string, from io.Reader) (parts []minio.CompletePart, size int64, err error) {
	for buffer := make([]byte, s.PartSize); ; {
		n, err := io.ReadFull(from, buffer)
		switch {
		case errors.Is(err, io.EOF) && len(parts) > 0:
			return parts, size, nil
		case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, size, err
		case len(parts) == maxParts:
			return nil, size, fmt.Errorf("the archive is larger than %d bytes; raise the store's partSize", size)
		}
		// Every S3 server checks this, and it costs less than signing the content.
		sum := md5.Sum(buffer[:n])
		part, err := minio.Core{Client: s.s3}.PutObjectPart(ctx, s.Bucket, key, upload, len(parts)+1, bytes.NewReader(buffer[:n]), int64(n),
			minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum[:]), DisableContentSha256: true})
		if err != nil {
			return nil, size, err
		}
		parts, size = append(parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag}), size+int64(n)
	}
}
