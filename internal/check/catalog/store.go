package catalog

import "slices"

// Storeless says that a scenario is a built-in one that starts no S3 server.
func Storeless(name string) bool {
	return slices.Contains(Names(), name) && !slices.Contains([]string{"teardown", "backup-orphans", "recovery", Upgrade}, name)
}

// StoreRoles are those of the images that a run of only such scenarios may do without.
func StoreRoles() []string { return []string{"s3", "tools"} }
