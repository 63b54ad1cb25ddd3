package gate

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/release/trust"
)

const (
	policyKind    = "Policy"
	maxPolicySize = 1 << 20
)

// Policy is what a release must meet. What it leaves out is not limited.
type Policy struct {
	APIVersion string   `yaml:"apiVersion" json:"apiVersion" jsonschema:"Always assay.internal/v1alpha1."`
	Kind       string   `yaml:"kind" json:"kind" jsonschema:"Always Policy."`
	Keys       []string `yaml:"keys" json:"keys,omitempty" jsonschema:"Public keys, relative to this file. One of them, or of the identities, must have signed each run."`
	Suite      *int     `yaml:"suite" json:"suite,omitempty" jsonschema:"The suite whose scenarios and checks are required. By default, the highest of the runs."`
	Scenarios  []string `yaml:"scenarios" json:"scenarios,omitempty" jsonschema:"The required scenarios, each with all of its checks. By default, all of the suite."`
	Checks     []Check  `yaml:"checks" json:"checks,omitempty" jsonschema:"Further checks that must be present, such as those of a scenario that is not built in."`
	Waivers    []Waiver `yaml:"waivers" json:"waivers,omitempty" jsonschema:"Checks that may be skipped or inconclusive. For a failure, see acceptedFailures."`
	Pins       Pins     `yaml:"pins" json:"pins,omitzero"`
	Limits     Limits   `yaml:"limits" json:"limits,omitzero"`

	Identities  []trust.Identity `yaml:"identities" json:"identities,omitempty" jsonschema:"Signers without a key, such as CI jobs. They need trustedRoot."`
	TrustedRoot string           `yaml:"trustedRoot" json:"trustedRoot,omitempty" jsonschema:"The trusted_root.json of the Sigstore instance that certifies the identities, relative to this file."`

	Kubernetes []string `yaml:"kubernetes" json:"kubernetes,omitempty" jsonschema:"Minor versions of Kubernetes, such as 1.31. Each required scenario must have run on each."`

	AcceptedFailures []AcceptedFailure `yaml:"acceptedFailures" json:"acceptedFailures,omitempty" jsonschema:"Checks that may fail because of a known bug, each until a date."`

	AllowStandIns        bool     `yaml:"allowStandIns" json:"allowStandIns,omitempty" jsonschema:"True to accept runs whose pods were stand-ins, and ran no database. Their skipped checks still need waivers."`
	RefuseDeclarations   []string `yaml:"refuseDeclarations" json:"refuseDeclarations,omitempty" jsonschema:"Declarations that the profile must not make, by name, or all."`
	RefuseUntestedImages bool     `yaml:"refuseUntestedImages" json:"refuseUntestedImages,omitempty" jsonschema:"True to refuse an index that has other images than the tested one, such as one for arm64."`

	path       string
	signers    trust.Signers
	maxAge     time.Duration
	minScratch bytesize.Size
}

// Check names one check of one scenario.
type Check struct {
	Scenario string `yaml:"scenario" json:"scenario"`
	Check    string `yaml:"check" json:"check"`
}

// Waiver lets one check be skipped or inconclusive.
type Waiver struct {
	Scenario string `yaml:"scenario" json:"scenario"`
	Check    string `yaml:"check" json:"check"`
	Reason   string `yaml:"reason" json:"reason" jsonschema:"Why that is acceptable. The gate repeats it."`
}

// RequiresSignature reports whether the policy trusts any key or identity.
func (p *Policy) RequiresSignature() bool { return p.signers.Required() }

// LoadPolicy reads a policy and its keys.
func LoadPolicy(path string) (*Policy, error) {
	data, err := strictyaml.ReadFile(path, maxPolicySize)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	p := &Policy{path: path}
	if err := p.decode(data); err != nil {
		return nil, fmt.Errorf("the policy %s: %w", path, err)
	}
	return p, nil
}

func (p *Policy) decode(data []byte) error {
	if err := strictyaml.DecodeKind(data, version.API, policyKind, p); err != nil {
		return err
	}
	docs, err := strictyaml.Documents(data)
	if err == nil {
		err = errors.Join(unclearValues("", docs[0])...)
	}
	if err != nil {
		return err
	}
	return errors.Join(p.loadSigners(), p.checkSuite(), p.checkNames(), p.checkAcceptedFailures(), p.checkRefusals(), p.checkVersions(), p.Pins.normalize(), p.parseLimits())
}

// unclearValues refuses what YAML would quietly turn into no limit, or another one. An unset variable
// in a template leaves such values.
func unclearValues(key string, n *yaml.Node) []error {
	var errs []error
	switch {
	case n.Kind == yaml.AliasNode:
	case n.Tag == "!!null" || len(n.Content) == 0 && strings.TrimSpace(n.Value) == "":
		return []error{fmt.Errorf("line %d: %s is empty; give it a value, or leave it out", n.Line, key)}
	case n.Tag == "!!float" && key != "an item of kubernetes": // a version is read as it is written
		return []error{fmt.Errorf("line %d: %s is the fraction %s; write a whole number, or put text in quotes", n.Line, key, n.Value)}
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			errs = append(errs, unclearValues(pair[0].Value, pair[1])...)
		}
	default:
		for _, item := range n.Content {
			errs = append(errs, unclearValues("an item of "+key, item)...)
		}
	}
	return errs
}

func (p *Policy) loadSigners() (err error) {
	var keys []string
	for _, source := range p.Keys {
		keys = append(keys, p.beside(source))
	}
	p.signers, err = trust.Load(keys, p.Identities, p.beside(p.TrustedRoot))
	return err
}

// beside reads a relative path from the policy's folder.
func (p *Policy) beside(source string) string {
	if source == "" || filepath.IsAbs(source) || strings.Contains(source, "://") {
		return source
	}
	return filepath.Join(filepath.Dir(p.path), source)
}

func (p *Policy) checkSuite() error {
	if p.Suite == nil {
		return nil
	}
	if err := catalog.CheckSuite(*p.Suite); err != nil {
		return fmt.Errorf("suite: %w", err)
	}
	return nil
}

func (p *Policy) checkNames() error {
	var errs []error
	for i, c := range p.Checks {
		if c.Scenario == "" || c.Check == "" {
			errs = append(errs, fmt.Errorf("checks: item %d needs a scenario and a check", i+1))
		}
	}
	for i, w := range p.Waivers {
		if w.Scenario == "" || w.Check == "" || w.Reason == "" {
			errs = append(errs, fmt.Errorf("waivers: item %d needs a scenario, a check and a reason", i+1))
		} else if strings.Contains(w.Scenario+w.Check, "*") {
			errs = append(errs, fmt.Errorf("waivers: item %d has a pattern; name each check", i+1))
		}
	}
	return errors.Join(errs...)
}
