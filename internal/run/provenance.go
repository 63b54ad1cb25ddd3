package run

import (
	"fmt"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/subject"
)

// matchProvenance refuses another image's record before the attempt begins.
func (r *runner) matchProvenance() error {
	if r.Provenance == nil {
		return nil
	}
	pin := r.pins[subject.RoleOperator]
	if err := r.Provenance.Describes(evidence.Image{Manifest: pin.Manifest, Config: pin.Config}); err != nil {
		return InputError{fmt.Errorf("the provenance record %w; set --operator-image to the archive that 'assay patch' wrote with that record", err)}
	}
	return nil
}

func (r *runner) sealProvenance() error {
	if r.Provenance == nil {
		return nil
	}
	data, err := r.Provenance.Encode()
	if err != nil {
		return fmt.Errorf("the provenance record %w", err)
	}
	r.record.Provenance = r.Provenance
	return r.writer.WriteFile(evidence.ProvenanceFile, data)
}
