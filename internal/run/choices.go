package run

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject/declaration"
)

// SizesInForce returns the sizes that scaling goes through: the options', the profile's or the default.
func (o Options) SizesInForce() []int {
	switch {
	case o.Sizes != nil:
		return o.Sizes
	case o.Subject.Sizes != nil:
		return o.Subject.Sizes
	}
	return catalog.DefaultSizes()
}

// recordChoices notes what the profile and the flags chose.
func (o Options) recordChoices(run *evidence.Run) {
	s := o.Subject
	run.Profile = evidence.Profile{Name: s.Name, SHA256: profileHash(s, o.Sizes)}
	run.Suite, run.Sizes, run.StandIns = cmp.Or(o.Suite, 1), o.SizesInForce(), s.StandIns
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		value := s.Variables[name]
		run.Variables = append(run.Variables, evidence.Variable{Name: name, Value: redactedValue(s, value), Set: slices.Contains(s.Set, name+"="+value)})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Declares)) {
		d, _ := declaration.Named(name) // the profile is valid
		run.Declarations = append(run.Declarations, evidence.Declaration{Name: name, Means: d.Means, Reason: redacted(s, s.Declares[name]), Checks: catalog.ChangedBy(name)})
	}
}
