package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/bytesize"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/subject/declaration"
)

// clockSkew is how far the clock of a run's machine may be ahead of the gate's.
const clockSkew = 5 * time.Minute

// pin requires want, if it is given, to be the value found or one of its other names.
func (g *gate) pin(run evidence.Run, what, want, found string, otherNames ...string) {
	if want != "" && want != found && !slices.Contains(otherNames, want) {
		g.refuseRun(run, "%s is %s, and the policy pins %s", what, cmp.Or(found, "not recorded"), want)
	}
}

func (g *gate) checkPins(run evidence.Run) {
	pins := g.policy.Pins
	database, _ := run.Image(evidence.RoleDatabase)
	g.pin(run, "the profile's hash", pins.Profile, run.Profile.SHA256)
	g.pin(run, "the harness version", pins.HarnessVersion, run.Harness.Version)
	g.pin(run, "the harness's hash", pins.Harness, run.Harness.SHA256)
	g.pin(run, "the database image", pins.DatabaseImage, database.Manifest, database.Index)
	g.pin(run, "the list of sizes", catalog.FormatSizes(pins.Sizes), catalog.FormatSizes(sizesOf(run)))
	g.checkProvenance(run, pins.Provenance)
}

func (g *gate) checkProvenance(run evidence.Run, pins ProvenancePins) {
	p := run.Provenance
	if p == nil {
		if pins.any() {
			g.refuseRun(run, "it has no provenance, which the policy requires; give 'assay run' --provenance")
		}
		return
	}
	operator, _ := run.Image(evidence.RoleOperator)
	if err := p.Describes(operator); err != nil {
		g.refuseRun(run, "its provenance %v", err)
	}
	var patches []string
	for _, patch := range p.Patches {
		patches = append(patches, patch.SHA256)
	}
	g.pin(run, "the source commit", pins.Commit, p.Commit)
	g.pin(run, "the base image", pins.BaseImage, p.Base.Manifest, p.Base.Index)
	g.pin(run, "the list of patches", strings.Join(pins.Patches, ", "), strings.Join(patches, ", "))
}

func (g *gate) checkLimits(run evidence.Run) {
	limits, nodes := g.policy.Limits, run.Cluster.Nodes
	switch age := time.Since(run.Started); {
	case g.policy.maxAge == 0:
	case age > g.policy.maxAge:
		g.refuseRun(run, "it is %s old, and the policy allows %s", age.Round(time.Second), limits.MaxAge)
	case age < -clockSkew:
		g.refuseRun(run, "it is dated %s, in the future, so its age is unknown", run.Started.UTC().Format(time.RFC3339))
	}
	if len(nodes) == 0 {
		g.pin(run, "the platform", limits.Platform, "")
	}
	for _, node := range nodes {
		g.pin(run, "the platform of node "+node.Name, limits.Platform, "linux/"+node.Architecture)
	}
	if limits.MinNodes != nil && len(nodes) < *limits.MinNodes {
		g.refuseRun(run, "its node count is %d, and the policy requires %d", len(nodes), *limits.MinNodes)
	}
	if threshold := bytesize.Size(run.MinScratch); threshold < g.policy.minScratch {
		g.refuseRun(run, "its --min-scratch was %s (%d bytes), and the policy requires %s", threshold, run.MinScratch, limits.MinScratch)
	}
}

// allDeclarations, under refuseDeclarations, also covers those that this assay does not know.
const allDeclarations = "all"

func (p *Policy) checkRefusals() error {
	var errs []error
	known := append(declaration.Names(), allDeclarations)
	for _, name := range p.RefuseDeclarations {
		if !slices.Contains(known, name) {
			errs = append(errs, fmt.Errorf("refuseDeclarations: there is no declaration %q; did you mean %q? Give %s",
				name, strictyaml.Nearest(name, known), strings.Join(declaration.Names(), ", ")+" or "+allDeclarations))
		}
	}
	return errors.Join(errs...)
}

func (g *gate) checkDeclarations(run evidence.Run) {
	refused := g.policy.RefuseDeclarations
	for _, d := range run.Declarations {
		if !slices.ContainsFunc(g.Declarations, func(seen evidence.Declaration) bool { return seen.Name == d.Name && seen.Reason == d.Reason }) {
			g.Declarations = append(g.Declarations, d)
		}
		if slices.Contains(refused, d.Name) || slices.Contains(refused, allDeclarations) {
			g.refuseRun(run, "its profile declares %s, which the policy refuses", d.Name)
		}
	}
}
