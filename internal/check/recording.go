package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/assay/assay/evidence"
)

// Limits on the recordings that are judged in memory. docs/reference/input.md states them.
const (
	maxRecording = 128 << 20
	maxRecord    = 16 << 20
)

// openRecording opens a file of a scenario's folder, unless it has more than limit bytes.
func openRecording(folder fs.FS, name string, limit int64) (fs.File, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > limit {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ReadRecording returns a whole file of a run, unless it is beyond the limit on recordings.
func ReadRecording(folder fs.FS, name string) ([]byte, error) {
	return readRecording(folder, name, maxRecording)
}

func readRecording(folder fs.FS, name string, limit int64) ([]byte, error) {
	file, err := openRecording(folder, name, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// loadRecord reads a recording that is one JSON document.
func loadRecord[T any](folder fs.FS, name string) (record T, err error) {
	data, err := readRecording(folder, name, maxRecord)
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, fmt.Errorf("%s: %w", name, err)
	}
	return record, nil
}

// LoadContainers reads the list of containers in a scenario's folder.
func LoadContainers(folder fs.FS) (Containers, error) {
	return loadRecord[Containers](folder, ContainersFile)
}

// Unsaved withdraws the passes of a scenario that lost a recording, since nobody can audit them. A fail stays.
func Unsaved(checks []evidence.Check) []evidence.Check {
	checks = slices.Clone(checks)
	for i, c := range checks {
		if c.Verdict == evidence.Pass {
			checks[i].Verdict, checks[i].Observed = evidence.Inconclusive, c.Observed+"; but a recording of the scenario could not be saved"
		}
	}
	return checks
}
