package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
)

// ProvenanceFile is where a run's folder holds the record that the run was given.
const ProvenanceFile = "inputs/provenance.json"

var provenanceSchema = schemaOf[Provenance]("Assay provenance record (provenance.json)")

// Provenance says how `assay patch` made an image.
type Provenance struct {
	FormatVersion int `json:"formatVersion"`
	// Repository is where the patch file says that the source is published.
	Repository string   `json:"repository,omitempty"`
	Commit     string   `json:"commit"`
	GoVersion  string   `json:"goVersion"`
	Package    string   `json:"package"`
	BuildFlags []string `json:"buildFlags"`
	Base       Image    `json:"base"`
	// Patches are in the order in which they were applied.
	Patches    []File     `json:"patches"`
	Regression Regression `json:"regression"`
	// Binary has the program's path in the image.
	Binary  File `json:"binary"`
	Archive File `json:"archive"`
	// Manifest and Config are the digests of the image that was made.
	Manifest string `json:"manifest"`
	Config   string `json:"config"`
}

// Regression is the test that tells the patched source from the original.
type Regression struct {
	Package string `json:"package"`
	Run     string `json:"run"`
	// Files were put into the source, at these paths, for both runs of the test.
	Files []File           `json:"files"`
	Cases []RegressionCase `json:"cases"`
}

// RegressionCase is one test, or one subtest, and how it ended before and after the patches.
type RegressionCase struct {
	Name   string  `json:"name"`
	Before Verdict `json:"before"`
	After  Verdict `json:"after"`
}

// Fixed counts the cases that failed before the patches and passed after them.
func (r Regression) Fixed() int {
	fixed := 0
	for _, c := range r.Cases {
		if c.Before == Fail && c.After == Pass {
			fixed++
		}
	}
	return fixed
}

// decodeProvenance reads a record strictly, and refuses one that `assay patch` would not have written.
func decodeProvenance(data []byte) (Provenance, error) {
	p, err := provenanceSchema.decode(data)
	if err != nil {
		return p, err
	}
	return p, p.check()
}

// ReadProvenance reads and validates the provenance in a file.
func ReadProvenance(path string) (Provenance, error) {
	file, err := os.Open(path)
	if err != nil {
		return Provenance{}, err
	}
	defer file.Close()
	var p Provenance
	data, err := readLimited(file, maxDocumentSize)
	if err == nil {
		p, err = decodeProvenance(data)
	}
	if err != nil {
		return p, fmt.Errorf("the provenance record %s %w", path, err)
	}
	return p, nil
}

// Encode returns the record as it is stored.
func (p Provenance) Encode() ([]byte, error) {
	data, _, err := provenanceSchema.encode(p)
	return data, errors.Join(err, p.check())
}

var (
	commitID  = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (p Provenance) check() error {
	switch {
	case !commitID.MatchString(p.Commit):
		return fmt.Errorf("names %q, which is not a full commit id", p.Commit)
	case len(p.Patches) == 0:
		return errors.New("names no patch")
	case p.Regression.Fixed() == 0:
		return errors.New("has no regression case that failed before the patches and passed after")
	}
	for _, c := range p.Regression.Cases {
		if c.After != Pass && (c.Before != Skipped || c.After != Skipped) {
			return fmt.Errorf("has the regression case %q, which did not pass after the patches", c.Name)
		}
	}
	for _, file := range slices.Concat(p.Patches, p.Regression.Files, []File{p.Binary, p.Archive}) {
		if !sha256Hex.MatchString(file.SHA256) {
			return fmt.Errorf("gives %q the hash %q, which is not a SHA-256", file.Path, file.SHA256)
		}
	}
	return nil
}

// Describes returns an error unless the record is of the given image.
func (p Provenance) Describes(image Image) error {
	if p.Manifest != image.Manifest || p.Config != image.Config {
		return fmt.Errorf("is of the image %s (configuration %s), but this one is %s (configuration %s)",
			p.Manifest, p.Config, image.Manifest, image.Config)
	}
	return nil
}

// checkProvenance holds run.json's copy of the record to the sealed file, and to the image tested.
func (v *verifier) checkProvenance() {
	claimed := v.Run.Provenance
	if claimed == nil {
		if _, sealed := v.entries[ProvenanceFile]; sealed {
			v.damaged(runFile, "leaves out the provenance that is in %s", ProvenanceFile)
		}
		return
	}
	record, err := readDocument(v, ProvenanceFile, provenanceSchema)
	if err != nil {
		return
	}
	if !reflect.DeepEqual(record, *claimed) {
		v.damaged(runFile, "gives another provenance than %s", ProvenanceFile)
	}
	operator, _ := v.Run.Image(RoleOperator)
	if err := cmp.Or(record.check(), record.Describes(operator)); err != nil {
		v.damaged(ProvenanceFile, "%v", err)
	}
}
