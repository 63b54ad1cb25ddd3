package sdk

import (
	"context"
	"slices"

	"github.com/assay/assay/evidence"
)

// Check defines a check once: its id, suite, expectation and manual text, and how it is judged again offline.
type Check = evidence.Definition

// With returns the scenario with these checks, in place of any that it had.
func (s Scenario) With(checks ...Check) Scenario {
	s.Definitions, s.Checks = checks, nil
	for _, c := range checks {
		s.Checks = append(s.Checks, c.ID)
	}
	return s
}

// InSuite returns the scenario without the checks that later suites have added.
func (s Scenario) InSuite(number int) Scenario {
	run := s.Run
	s.Suite, s.Run = number, func(ctx context.Context, t *T) error {
		t.suite = number
		return run(ctx, t)
	}
	return s.With(slices.DeleteFunc(slices.Clone(s.Definitions), func(c Check) bool { return c.Suite > number })...)
}

// Judges says whether the scenario is for an engine, such as evidence.EnginePostgres.
func (s Scenario) Judges(engine string) bool {
	if len(s.Engines) == 0 {
		return !s.NeedsData || engine == evidence.EngineMongoDB
	}
	return slices.Contains(s.Engines, engine)
}

// ForEngine returns the scenario without the checks that only other engines have.
func (s Scenario) ForEngine(engine string) Scenario {
	all := s.Definitions
	s.Definitions = slices.DeleteFunc(slices.Clone(all), func(c Check) bool { return c.Engine != "" && c.Engine != engine })
	// Checks may have ids without a definition, and an id may have a definition for each engine.
	var ids []string
	for i, id := range s.Checks {
		defines := func(c Check) bool { return c.ID == id }
		if !slices.ContainsFunc(all, defines) || slices.ContainsFunc(s.Definitions, defines) && !slices.Contains(s.Checks[:i], id) {
			ids = append(ids, id)
		}
	}
	s.Checks = ids
	return s
}

// Makes says whether the check is in the suite that the scenario was taken from, if it was taken from
// one, and is for the profile's engine.
func (t *T) Makes(c Check) bool {
	return (t.suite == 0 || c.Suite <= t.suite) && (c.Engine == "" || c.Engine == t.Engine())
}

// Judge is Recorder.Check for a defined check. For one of a later suite or another engine it only returns true.
func (t *T) Judge(ctx context.Context, c Check, judge func() (observed string, err error)) bool {
	if !t.Makes(c) {
		return true
	}
	if c.ExpectedIfDeclared != "" && t.Declares(c.Declaration) {
		c.Expected = c.ExpectedIfDeclared + " (declared: " + c.Declaration + ")"
	}
	return t.Check(ctx, c.ID, c.Expected, judge)
}

// Abandon records why checks were not made. The error decides the verdict as it does in Recorder.Check,
// so one that wraps errors.ErrUnsupported skips them.
func (t *T) Abandon(ctx context.Context, why error, checks ...Check) {
	for _, c := range checks {
		t.Judge(ctx, c, func() (string, error) { return "", why })
	}
}
