package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/subject/declaration"
)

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
