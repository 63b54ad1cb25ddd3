package check

import (
	"io/fs"
	"slices"

	"github.com/assay/assay/evidence"
)

// Rule is a check that every scenario gets from its suite on. It rests only on the scenario's saved
// folder, so a run and 'assay verify' judge it in the same way.
type Rule struct {
	evidence.Definition
	// Judge returns an error for a recording that is missing or unreadable.
	Judge func(folder fs.FS) (evidence.Check, error)
}

func rules() []Rule {
	return []Rule{
		{quorumKept, judgeQuorum},
		{shutdownClean, judgeShutdown},
		{notExposed, judging(ExposuresFile, NotExposed)},
		{atRest, judging(RestFile, AtRest)},
		{nothingLeft, judging(LeftoversFile, NothingLeft)},
	}
}

// judging makes a rule's Judge of a checker whose recording is one JSON document.
func judging[T any](file string, checker func(T) evidence.Check) func(fs.FS) (evidence.Check, error) {
	return func(folder fs.FS) (evidence.Check, error) {
		record, err := loadRecord[T](folder, file)
		if err != nil {
			return evidence.Check{}, err
		}
		return checker(record), nil
	}
}

// Rules returns those of a suite. Suite 1 has none.
func Rules(suite int) []Rule {
	return slices.DeleteFunc(rules(), func(r Rule) bool { return r.Suite > suite })
}

// RuleIDs returns the ids of a suite's rules.
func RuleIDs(suite int) (ids []string) {
	for _, r := range Rules(suite) {
		ids = append(ids, r.ID)
	}
	return ids
}

// CommonChecks returns all that every scenario of a suite gets: the generic checks, and the rules.
func CommonChecks(suite int) []evidence.Definition {
	all := GenericChecks()
	for _, r := range Rules(suite) {
		all = append(all, r.Definition)
	}
	return all
}
