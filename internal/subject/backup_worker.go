package subject

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/assay/assay/scenarios/sdk"
)

// BackupWorker says where a backup's work runs, so that the harness can kill it.
type BackupWorker struct {
	Selector  Template `yaml:"selector" json:"selector" jsonschema:"A label selector for the pods, beside the database or the operator, that may take the backup .Params.backup of the database .Name."`
	Container string   `yaml:"container" json:"container" jsonschema:"The container of those pods that uploads the backup."`
}

// BackupWorkerSelector returns the selector of database.backupWorker, or an error that wraps errors.ErrUnsupported.
func (s *Subject) BackupWorkerSelector(v Values) (labels.Selector, error) {
	if s.Database.BackupWorker == nil {
		return nil, fmt.Errorf("%w: the profile has no database.backupWorker", errors.ErrUnsupported)
	}
	text, err := s.Render(s.Database.BackupWorker.Selector, v)
	if err != nil {
		return nil, err
	}
	return labels.Parse(text)
}

func (v *validator) backupWorker() {
	const place = "database.backupWorker"
	if w := v.Database.BackupWorker; w != nil {
		v.require(place+".selector", string(w.Selector))
		v.require(place+".container", w.Container)
		_, err := v.BackupWorkerSelector(v.sampleFor(sdk.OpBackup))
		v.note(place+".selector", err)
	}
}
