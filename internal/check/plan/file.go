package plan

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/internal/host/strictyaml"
)

const (
	apiVersion = "assay.internal/v1alpha1"
	fileKind   = "Plan"
	maxFile    = 1 << 20
)

// file is a plan as it is saved.
type file struct {
	APIVersion  string `yaml:"apiVersion" json:"apiVersion" jsonschema:"Always assay.internal/v1alpha1."`
	Kind        string `yaml:"kind" json:"kind" jsonschema:"Always Plan."`
	Name        string `yaml:"name" json:"name"`
	Steps       []Step `yaml:"steps" json:"steps"`
	Fault       Fault  `yaml:"fault" json:"fault"`
	Explanation string `yaml:"explanation,omitempty" json:"explanation,omitempty" jsonschema:"What the plan showed when it was found. A replay does not read it."`
}

// Read reads a plan's file, given the operations that the profile has.
func Read(path string, operations []string) (Plan, error) {
	data, err := strictyaml.ReadFile(path, maxFile)
	if err != nil {
		return Plan{}, fmt.Errorf("reading the plan: %w", err)
	}
	p, err := parse(data, operations)
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	return p, nil
}

func parse(data []byte, operations []string) (Plan, error) {
	var f file
	if err := strictyaml.DecodeKind(data, apiVersion, fileKind, &f); err != nil {
		return Plan{}, err
	}
	p := Plan{Workload: Workload{Name: f.Name, Steps: f.Steps}, Fault: f.Fault}
	return p, p.Validate(operations)
}

// Marshal returns the content of the plan's file.
func (p Plan) Marshal(explanation string) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(file{APIVersion: apiVersion, Kind: fileKind, Name: p.Name, Steps: p.Steps, Fault: p.Fault, Explanation: explanation})
	err = errors.Join(err, encoder.Close())
	return text.Bytes(), err
}
