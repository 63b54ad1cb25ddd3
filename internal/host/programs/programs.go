// Package programs finds Assay's own programs for a caller that is not the assay command.
package programs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	agent  = "assay-agent"
	remedy = "build it and assay-operator from the version of Assay that your go.mod names, as its docs/reference/go.md shows"
)

// Dir returns the folder that holds assay-agent, and assay-operator if a run needs it: the given one,
// or else the running program's, or else the first on PATH.
func Dir(given string) (string, error) {
	if given != "" {
		if _, err := os.Stat(filepath.Join(given, agent)); err != nil {
			return "", fmt.Errorf("%w; %s", err, remedy)
		}
		return filepath.Abs(given)
	}
	if self, err := os.Executable(); err == nil {
		if dir, err := Dir(filepath.Dir(self)); err == nil {
			return dir, nil
		}
	}
	path, err := exec.LookPath(agent)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside this program nor on PATH, which sudo resets; %s", agent, remedy)
	}
	return filepath.Dir(path), nil
}
