package storage

import (
	"context"
	"errors"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
)

func folderOf(db *v1alpha1.MongoDB) string {
	return backupstore.Owner{Namespace: db.Namespace, Name: db.Name, UID: string(db.UID)}.Folder()
}

// PrefixOf is the folder for all of db's backups.
func (s *Store) PrefixOf(db *v1alpha1.MongoDB) string { return s.Prefix + folderOf(db) }

// HasPrefix reports whether db's status names a prefix of its own. A tool that restores
// Kubernetes objects can give it the status of an earlier database.
func HasPrefix(db *v1alpha1.MongoDB) bool {
	return db.Status.Backup != nil && strings.HasSuffix("/"+db.Status.Backup.Path, "/"+folderOf(db))
}

// Mark writes the marker of a prefix.
func (s *Store) Mark(ctx context.Context, prefix string, m backupstore.Marker) error {
	return s.putJSON(ctx, prefix+backupstore.MarkerFile, m)
}

// Release leaves a prefix to whoever finds its marker. One that holds nothing else is not left at all.
func (s *Store) Release(ctx context.Context, prefix string, m backupstore.Marker) error {
	key, errInUse := prefix+backupstore.MarkerFile, errors.New("in use")
	err := backupstore.Each(ctx, s.s3, s.Bucket, prefix, func(object minio.ObjectInfo) error {
		if object.Key == key || strings.HasSuffix(object.Key, "/") {
			return nil
		}
		return errInUse
	})
	switch {
	case errors.Is(err, errInUse):
		return s.Mark(ctx, prefix, m)
	case err != nil:
		return s.explain(prefix, err)
	}
	return s.explain(key, backupstore.Remove(ctx, s.s3, s.Bucket, key))
}

// Purge deletes a folder, and is safe to repeat.
func (s *Store) Purge(ctx context.Context, folder string) error {
	return s.explain(folder, backupstore.Purge(ctx, s.s3, s.Config, folder))
}
