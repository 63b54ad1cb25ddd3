package run

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/fixture/monitor"
	"github.com/assay/assay/internal/run/secrets"
	"github.com/assay/assay/internal/subject"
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
	if run.Promise = s.Promise(); s.EngineName() != evidence.EngineMongoDB {
		run.Engine = s.EngineName()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		value := s.Variables[name]
		run.Variables = append(run.Variables, evidence.Variable{Name: name, Value: redactedValue(s, value), Set: slices.Contains(s.Set, name+"="+value)})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Declares)) {
		d, _ := declaration.Named(name) // the profile is valid
		run.Declarations = append(run.Declarations, evidence.Declaration{Name: name, Means: d.Means, Reason: redacted(s, s.Declares[name]), Checks: catalog.ChangedBy(s.EngineName(), name)})
	}
}

// leastSecret is the shortest text that is not part of a password by chance.
const leastSecret = 4

// redacted returns a text of the profile as the profile's copy would show it.
func redacted(s *subject.Subject, text string) string {
	alone := *s
	alone.Files = []subject.File{{Data: []byte(text)}}
	return string(monitor.RedactedInputs(&alone)[0].Data)
}

// redactedValue hides all that a variable gives to a Secret, since a key's name may not say that it holds a password.
func redactedValue(s *subject.Subject, value string) string {
	if len(value) < leastSecret {
		return value
	}
	for _, secret := range s.Secrets {
		for _, data := range secret.Data {
			if bytes.Contains(data, []byte(value)) {
				return secrets.Marker
			}
		}
	}
	return redacted(s, value)
}
