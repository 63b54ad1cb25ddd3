package storage

import "github.com/assay/assay/internal/shared/backupstore"

// These formats are shared with 'assay orphans'.
type (
	// Config is the content of a store's Secret.
	Config = backupstore.Config
	// Owner identifies a database in markers and manifests.
	Owner = backupstore.Owner
	// Marker says whose a prefix is.
	Marker = backupstore.Marker
)

// Parse reads a store's Secret.
func Parse(data map[string][]byte) (Config, error) { return backupstore.Parse(data) }
