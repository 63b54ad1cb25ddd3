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

// postgresData match what initdb and the server read, which they find relative to their own folder.
var postgresData = []string{"postgres.bki", "*.sql", "*.sample", "sql_features.txt", "extension/plpgsql*", "timezonesets/*", "tsearch_data/*"}

func (from Sources) postgresRecipe() (recipe, error) {
	r, err := from.toolRecipe(Postgres, toolchain.PostgresPrograms...)
	if err != nil {
		return recipe{}, err
	}
	// The programs start one another through popen and system.
	if err := r.addProgram("/bin/sh", "/bin/sh", ""); err != nil {
		return recipe{}, err
	}
	lib, share := filepath.Join(from.Tools.Conda, "lib"), filepath.Join(from.Tools.Conda, "share")
	if err := r.addLibraries("postgres", postgresModules, lib); err != nil {
		return recipe{}, err
	}
	err = filepath.WalkDir(share, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, share+"/")
		if strings.HasPrefix(name, "zoneinfo/") {
			return r.addFile(path, path) // the server has this one folder's whole path built in
		}
		for _, pattern := range postgresData {
			if matches, _ := filepath.Match(pattern, name); matches {
				return r.addFile(path, "/usr/local/share/"+name)
			}
		}
		return nil
	})
	return r, err
}
