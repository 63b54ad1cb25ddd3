package gate

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/host/version"
)

const (
	policyKind    = "Policy"
	maxPolicySize = 1 << 20
)

// Policy is what a release must meet. What it leaves out is not limited.
type Policy struct {
	APIVersion string   `yaml:"apiVersion" json:"apiVersion" jsonschema:"Always assay.internal/v1alpha1."`
	Kind       string   `yaml:"kind" json:"kind" jsonschema:"Always Policy."`
	Keys       []string `yaml:"keys" json:"keys,omitempty" jsonschema:"Public keys, relative to this file. Each run must be signed by one of them."`
	Suite      *int     `yaml:"suite" json:"suite,omitempty" jsonschema:"The suite whose scenarios and checks are required. By default, the highest of the runs."`
	Scenarios  []string `yaml:"scenarios" json:"scenarios,omitempty" jsonschema:"The required scenarios, each with all of its checks. By default, all of the suite."`
	Checks     []Check  `yaml:"checks" json:"checks,omitempty" jsonschema:"Further checks that must be present, such as those of a scenario that is not built in."`
	Waivers    []Waiver `yaml:"waivers" json:"waivers,omitempty" jsonschema:"Checks that may be skipped or inconclusive. A failure cannot be waived."`
	Pins       Pins     `yaml:"pins" json:"pins,omitzero"`
	Limits     Limits   `yaml:"limits" json:"limits,omitzero"`

	AllowStandIns      bool     `yaml:"allowStandIns" json:"allowStandIns,omitempty" jsonschema:"True to accept runs whose pods were stand-ins, and ran no database. Their skipped checks still need waivers."`
	RefuseDeclarations []string `yaml:"refuseDeclarations" json:"refuseDeclarations,omitempty" jsonschema:"Declarations that the profile must not make, by name, or all."`

	path       string
	trusted    []evidence.PublicKey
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

// Pins are values that every run must have.
type Pins struct {
	Profile        string         `yaml:"profile" json:"profile,omitempty" jsonschema:"The hash of the subject profile, its manifests, and any --set and --sizes."`
	Sizes          []int          `yaml:"sizes" json:"sizes,omitempty" jsonschema:"The sizes that the scenario scaling goes through."`
	HarnessVersion string         `yaml:"harnessVersion" json:"harnessVersion,omitempty" jsonschema:"The release of Assay that made the runs."`
	Harness        string         `yaml:"harness" json:"harness,omitempty" jsonschema:"The SHA-256 of the assay binary that made the runs."`
	DatabaseImage  string         `yaml:"databaseImage" json:"databaseImage,omitempty" jsonschema:"The manifest or index digest of the database image."`
	PreviousImage  string         `yaml:"previousImage" json:"previousImage,omitempty" jsonschema:"The manifest or index digest of the operator image that the scenario upgrade must start from. It makes that scenario required."`
	Provenance     ProvenancePins `yaml:"provenance" json:"provenance,omitzero"`
}

// ProvenancePins are values of the record that 'assay run --provenance' seals. Any of them requires one.
type ProvenancePins struct {
	Required  bool     `yaml:"required" json:"required,omitempty" jsonschema:"True to require a provenance record, whatever it says."`
	Commit    string   `yaml:"commit" json:"commit,omitempty" jsonschema:"The full id of the commit that was patched."`
	BaseImage string   `yaml:"baseImage" json:"baseImage,omitempty" jsonschema:"The manifest or index digest of the base image."`
	Patches   []string `yaml:"patches" json:"patches,omitempty" jsonschema:"The SHA-256 of each patch, in order."`
}

// Limits bound when, where and how often the image was tested.
type Limits struct {
	MaxAge            string `yaml:"maxAge" json:"maxAge,omitempty" jsonschema:"The longest time since a run started, such as 72h."`
	Platform          string `yaml:"platform" json:"platform,omitempty" jsonschema:"The platform of every node, such as linux/amd64."`
	MinNodes          *int   `yaml:"minNodes" json:"minNodes,omitempty" jsonschema:"The fewest nodes."`
	MinScratch        string `yaml:"minScratch" json:"minScratch,omitempty" jsonschema:"The lowest --min-scratch with which a run may have been made, such as 16Gi."`
	MaxFailedAttempts *int   `yaml:"maxFailedAttempts" json:"maxFailedAttempts,omitempty" jsonschema:"The most other attempts on the image that may have failed, reached no verdict or never ended. It needs --attempts."`
}

// TrustedKeys returns the keys of which one must have signed each run.
func (p *Policy) TrustedKeys() []evidence.PublicKey { return p.trusted }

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
	return errors.Join(p.loadKeys(), p.checkSuite(), p.checkNames(), p.checkRefusals(), p.Pins.normalize(), p.parseLimits())
}

// unclearValues refuses what YAML would quietly turn into no limit, or another one. An unset variable
// in a template leaves such values.
func unclearValues(key string, n *yaml.Node) []error {
	var errs []error
	switch {
	case n.Kind == yaml.AliasNode:
	case n.Tag == "!!null" || len(n.Content) == 0 && strings.TrimSpace(n.Value) == "":
		return []error{fmt.Errorf("line %d: %s is empty; give it a value, or leave it out", n.Line, key)}
	case n.Tag == "!!float":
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

func (p *Policy) loadKeys() error {
	for _, source := range p.Keys {
		if !filepath.IsAbs(source) && !strings.Contains(source, "://") {
			source = filepath.Join(filepath.Dir(p.path), source)
		}
		key, err := evidence.LoadPublicKey(source)
		if err != nil {
			return fmt.Errorf("keys: %w", err)
		}
		p.trusted = append(p.trusted, key)
	}
	return nil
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

var (
	sha256Form = regexp.MustCompile(`^(sha256:)?[0-9a-f]{64}$`)
	commitForm = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// normalize checks the pins, and writes each hash as evidence does.
func (p *Pins) normalize() error {
	var errs []error
	hash := func(name, prefix string, value *string) {
		if *value = strings.ToLower(*value); sha256Form.MatchString(*value) {
			*value = prefix + strings.TrimPrefix(*value, "sha256:")
		} else if *value != "" {
			errs = append(errs, fmt.Errorf("pins.%s: %q is not a SHA-256 of 64 hex digits", name, *value))
		}
	}
	hash("profile", "", &p.Profile)
	hash("harness", "", &p.Harness)
	hash("databaseImage", "sha256:", &p.DatabaseImage)
	hash("previousImage", "sha256:", &p.PreviousImage)
	hash("provenance.baseImage", "sha256:", &p.Provenance.BaseImage)
	for i := range p.Provenance.Patches {
		hash("provenance.patches", "", &p.Provenance.Patches[i])
	}
	if err := catalog.CheckSizes(p.Sizes); p.Sizes != nil && err != nil {
		errs = append(errs, fmt.Errorf("pins.sizes: %w", err))
	}
	commit := &p.Provenance.Commit
	if *commit = strings.ToLower(*commit); *commit != "" && !commitForm.MatchString(*commit) {
		errs = append(errs, fmt.Errorf("pins.provenance.commit: %q is not a full commit id", *commit))
	}
	return errors.Join(errs...)
}

var platformForm = regexp.MustCompile(`^linux/[a-z0-9]+$`)

func (p *Policy) parseLimits() error {
	var errs []error
	refuse := func(name string, value any, mend string) {
		errs = append(errs, fmt.Errorf("limits.%s: %v is not valid; %s", name, value, mend))
	}
	l := p.Limits
	if l.MaxAge != "" {
		if p.maxAge, _ = time.ParseDuration(l.MaxAge); p.maxAge <= 0 {
			refuse("maxAge", l.MaxAge, "write a positive duration in hours, such as 72h")
		}
	}
	if l.MinScratch != "" && p.minScratch.Set(l.MinScratch) != nil {
		refuse("minScratch", l.MinScratch, "write a size such as 16Gi")
	}
	if l.Platform != "" && !platformForm.MatchString(l.Platform) {
		refuse("platform", l.Platform, "write one such as linux/amd64")
	}
	if l.MinNodes != nil && *l.MinNodes < 1 {
		refuse("minNodes", *l.MinNodes, "give 1 or more")
	}
	if l.MaxFailedAttempts != nil && *l.MaxFailedAttempts < 0 {
		refuse("maxFailedAttempts", *l.MaxFailedAttempts, "give 0 or more, or leave it out for no limit")
	}
	return errors.Join(errs...)
}
