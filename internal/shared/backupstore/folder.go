package backupstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7"
)

const (
	// MarkerFile is at the top of each database's prefix.
	MarkerFile = "owner.json"
	// ManifestFile is in each backup's folder, once the backup is whole.
	ManifestFile = "manifest.json"
	// PolicyDelete is the only policy under which data may go without being named.
	PolicyDelete = "Delete"
)

// Owner identifies a database among all that were ever made, in any cluster.
type Owner struct {
	// Cluster is the UID of the namespace kube-system.
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// Folder is the owner's prefix, below the store's own. The UID keeps a namesake out of it.
func (o Owner) Folder() string { return fmt.Sprintf("%s/%s-%s/", o.Namespace, o.Name, o.UID) }

// Marker tells a scan of the bucket whose a prefix is, when no Kubernetes object is left to ask.
type Marker struct {
	Owner
	// Policy is Retain or Delete.
	Policy string `json:"policy"`
}

// Purge deletes a folder, with its unfinished uploads. It is safe to repeat. Manifests go
// first and the marker last, so that what an interruption leaves is never taken for a
// backup, and can still be traced to its owner.
func Purge(ctx context.Context, s3 *minio.Client, c Config, folder string) error {
	if !strings.HasSuffix(folder, "/") || strings.HasPrefix(c.Prefix, folder) {
		return fmt.Errorf("not purging %q, which is not the folder of a database or of a backup", folder)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := abortUploads(ctx, minio.Core{Client: s3}, c.Bucket, folder); err != nil {
		return err
	}
	for _, due := range []func(key string) bool{
		func(key string) bool { return strings.HasSuffix(key, "/"+ManifestFile) },
		func(key string) bool { return key != folder+MarkerFile },
		func(string) bool { return true },
	} {
		if err := Each(ctx, s3, c.Bucket, folder, func(object minio.ObjectInfo) error {
			if !due(object.Key) {
				return nil
			}
			return Remove(ctx, s3, c.Bucket, object.Key)
		}); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes an object that need not exist. Amazon's storage allows that, and Google's answers with an error.
func Remove(ctx context.Context, s3 *minio.Client, bucket, key string) error {
	return unless(minio.NoSuchKey, s3.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{}))
}

func unless(code string, err error) error {
	if minio.ToErrorResponse(err).Code == code {
		return nil
	}
	return err
}

// Each visits every object under a prefix, holding one page at a time, until visit returns an error.
func Each(ctx context.Context, s3 *minio.Client, bucket, prefix string, visit func(minio.ObjectInfo) error) error {
	for object := range s3.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return object.Err
		}
		if err := visit(object); err != nil {
			return err
		}
	}
	// A listing that is cut short just ends.
	return ctx.Err()
}

// abortUploads takes a page at a time from the start, as each page is gone by the next.
func abortUploads(ctx context.Context, core minio.Core, bucket, folder string) error {
	for {
		page, err := core.ListMultipartUploads(ctx, bucket, folder, "", "", "", 1000)
		errs := []error{err}
		for _, upload := range page.Uploads {
			if strings.HasPrefix(upload.Key, folder) {
				errs = append(errs, unless(minio.NoSuchUpload, core.AbortMultipartUpload(ctx, bucket, upload.Key, upload.UploadID)))
			}
		}
		if err := errors.Join(errs...); err != nil || !page.IsTruncated || len(errs) == 1 {
			return err
		}
	}
}
