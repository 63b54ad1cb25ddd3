package storage

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/assay/assay/operator/api/v1alpha1"
)

const markerFile = "owner.json"

// Owner identifies a database among all that were ever made, in any cluster.
type Owner struct {
	// Cluster is the UID of the namespace kube-system.
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// Marker tells a scan of the bucket whose a prefix is, when no Kubernetes object is left to ask.
type Marker struct {
	Owner
	Policy v1alpha1.DeletionPolicy `json:"policy"`
}

// PrefixOf is the folder for all of db's backups. The UID keeps a namesake out of it.
func (c Config) PrefixOf(db *v1alpha1.MongoDB) string {
	return fmt.Sprintf("%s%s/%s-%s/", c.Prefix, db.Namespace, db.Name, db.UID)
}

// Mark writes the marker of a prefix.
func (s *Store) Mark(ctx context.Context, prefix string, m Marker) error {
	return s.putJSON(ctx, prefix+markerFile, m)
}

// Marker reads the marker of a prefix.
func (s *Store) Marker(ctx context.Context, prefix string) (m Marker, err error) {
	err = s.getJSON(ctx, prefix+markerFile, &m)
	return m, err
}

// Purge deletes a folder, with its unfinished uploads. It is safe to repeat. Manifests go
// first and the marker last, so that what an interruption leaves is never taken for a
// backup, and can still be traced to its owner.
func (s *Store) Purge(ctx context.Context, folder string) error {
	if !strings.HasSuffix(folder, "/") || folder == s.Prefix {
		return fmt.Errorf("not purging %q, which is not the folder of a database or of a backup", folder)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := s.abortUploads(ctx, folder); err != nil {
		return err
	}
	for _, due := range []func(key string) bool{
		func(key string) bool { return strings.HasSuffix(key, "/"+manifestFile) },
		func(key string) bool { return key != folder+markerFile },
		func(string) bool { return true },
	} {
		if err := s.remove(ctx, folder, due); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) remove(ctx context.Context, folder string, due func(key string) bool) error {
	for object := range s.s3.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: folder, Recursive: true}) {
		if object.Err != nil {
			return s.explain(folder, object.Err)
		}
		if !due(object.Key) {
			continue
		}
		if err := s.s3.RemoveObject(ctx, s.Bucket, object.Key, minio.RemoveObjectOptions{}); err != nil {
			return s.explain(object.Key, err)
		}
	}
	// A listing that is cut short just ends.
	return ctx.Err()
}

// abortUploads takes a page at a time from the start, as each page is gone by the next.
func (s *Store) abortUploads(ctx context.Context, folder string) error {
	core := minio.Core{Client: s.s3}
	for {
		page, err := core.ListMultipartUploads(ctx, s.Bucket, folder, "", "", "", 1000)
		errs := []error{err}
		for _, upload := range page.Uploads {
			if strings.HasPrefix(upload.Key, folder) {
				errs = append(errs, core.AbortMultipartUpload(ctx, s.Bucket, upload.Key, upload.UploadID))
			}
		}
		if err := errors.Join(errs...); err != nil || !page.IsTruncated || len(errs) == 1 {
			return s.explain(folder, err)
		}
	}
}
