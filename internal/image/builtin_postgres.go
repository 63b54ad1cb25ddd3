//go:build linux

package image

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/cluster/toolchain"
)

// postgresModules are opened by the server as it needs them, so no header lists them.
var postgresModules = []string{"plpgsql.so", "dict_snowball.so", "libpqwalreceiver.so", "pgoutput.so"}

// postgresData match what initdb and the server read under share.
var postgresData = []string{
	"postgres.bki", "*.sql", "*.sample", "sql_features.txt", "extension/plpgsql*", "timezonesets/*", "tsearch_data/*",
	"zoneinfo/*", "zoneinfo/*/*", "zoneinfo/*/*/*",
}

// postgresRecipe keeps modules and data at their paths in the cache, which conda writes into the programs.
func (from Sources) postgresRecipe() (recipe, error) {
	r, err := from.toolRecipe(Postgres, toolchain.PostgresPrograms...)
	if err != nil {
		return recipe{}, err
	}
	// The programs start one another through popen and system.
	if err := r.addProgram("/bin/sh", "/bin/sh", ""); err != nil {
		return recipe{}, err
	}
	for _, module := range postgresModules {
		path := filepath.Join(from.tools.Conda, "lib", module)
		if err := r.addFile(path, path); err != nil {
			return recipe{}, err
		}
	}
	share := filepath.Join(from.tools.Conda, "share")
	err = filepath.WalkDir(share, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, pattern := range postgresData {
			if matches, _ := filepath.Match(pattern, strings.TrimPrefix(path, share+"/")); matches {
				return r.addFile(path, path)
			}
		}
		return nil
	})
	return r, err
}
