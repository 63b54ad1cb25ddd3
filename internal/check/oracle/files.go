package oracle

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
)

// The files inside the scenario's folder.
const (
	ExplorationFile = "plans.json"
	TrialFile       = "trial.json"
)

// TrialDir is the folder of a trial's recordings, inside the scenario's.
func TrialDir(id string) string { return path.Join("trials", id) }

// Read loads an exploration and its trials from the scenario's folder.
func Read(folder fs.FS) (*Exploration, error) {
	e := &Exploration{Trials: map[string]*Trial{}}
	if err := readJSON(folder, ExplorationFile, e); err != nil {
		return nil, err
	}
	var ids []string
	for _, w := range e.Workloads {
		ids = append(ids, w.Trials...)
	}
	for _, a := range e.Plans {
		ids = append(ids, a.Trials...)
	}
	for _, id := range ids {
		t := new(Trial)
		lines, err := check.ReadRecording(folder, path.Join(TrialDir(id), check.TraceFile))
		if err == nil {
			t.Trace, err = trace.Read(bytes.NewReader(lines))
		}
		if err = errors.Join(err, readJSON(folder, path.Join(TrialDir(id), TrialFile), t)); err != nil {
			return nil, err
		}
		e.Trials[id] = t
	}
	return e, nil
}

func readJSON(folder fs.FS, name string, into any) error {
	data, err := check.ReadRecording(folder, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
