package gate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/assay/assay/internal/check/catalog"
)

// Pins are values that every run must have.
type Pins struct {
	Profile        string         `yaml:"profile" json:"profile,omitempty" jsonschema:"The hash of the subject profile, its manifests, and any --set and --sizes."`
	Sizes          []int          `yaml:"sizes" json:"sizes,omitempty" jsonschema:"The sizes that the scenario scaling goes through."`
	Engine         string         `yaml:"engine" json:"engine,omitempty" jsonschema:"The kind of database, mongodb or postgres, whose scenarios and checks are required. By default, that of the runs."`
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

func (p ProvenancePins) any() bool {
	return p.Required || p.Commit != "" || p.BaseImage != "" || len(p.Patches) > 0
}

// Limits bound when, where and how often the image was tested.
type Limits struct {
	MaxAge            string `yaml:"maxAge" json:"maxAge,omitempty" jsonschema:"The longest time since a run started, such as 72h."`
	Platform          string `yaml:"platform" json:"platform,omitempty" jsonschema:"The platform of every node, such as linux/amd64."`
	MinNodes          *int   `yaml:"minNodes" json:"minNodes,omitempty" jsonschema:"The fewest nodes."`
	MinScratch        string `yaml:"minScratch" json:"minScratch,omitempty" jsonschema:"The lowest --min-scratch with which a run may have been made, such as 16Gi."`
	MaxFailedAttempts *int   `yaml:"maxFailedAttempts" json:"maxFailedAttempts,omitempty" jsonschema:"The most other attempts on the image that may have failed, reached no verdict or never ended. It needs --attempts."`
	MaxLostWrites     *int   `yaml:"maxLostWrites" json:"maxLostWrites,omitempty" jsonschema:"The highest maxLostWrites that a profile with asynchronous replication may have."`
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
	if err := catalog.CheckEngine(p.Engine); p.Engine != "" && err != nil {
		errs = append(errs, fmt.Errorf("pins.engine: %w", err))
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
	if l.MaxLostWrites != nil && *l.MaxLostWrites < 0 {
		refuse("maxLostWrites", *l.MaxLostWrites, "give 0 or more, or leave it out to accept the profile's")
	}
	if l.MaxFailedAttempts != nil && *l.MaxFailedAttempts < 0 {
		refuse("maxFailedAttempts", *l.MaxFailedAttempts, "give 0 or more, or leave it out for no limit")
	}
	return errors.Join(errs...)
}
