package verify

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/check/oracle"
)

// recording is something that a scenario saves, with the checks that rest on it.
type recording struct {
	name   string
	checks []string
	// scenarios must not leave these checks out. The row also applies to any other
	// scenario that has one of them.
	scenarios []string
	// includes is the check on the recording that stands for the row's one check. That also rests on
	// what was not saved, so it may fail though the recording passes.
	includes string
	// rule, if set, judges the row's one check.
	rule *check.Rule
}

// saved is what a run keeps of one scenario.
type saved struct {
	evidence.Scenario
	run     evidence.Run
	folder  fs.FS
	history func() (check.History, error)
}

// checkers judge each kind of recording that a check's definition may name.
var checkers = map[string]func(saved) ([]evidence.Check, error){
	check.HistoryFile:      judgeHistory,
	check.IsolationHistory: judgeIsolation,
	check.StaleTraces:      judgeStale,
	oracle.Trials:          judgeExploration,
	check.ContainersFile:   judgeContainers,
}

// recordings returns all that is judged again, as the checks' definitions say.
func recordings() (all []recording) {
	for _, s := range append(catalog.Newest(),
		catalog.Scenario{Name: "explore", Definitions: oracle.Definitions()},
		catalog.Scenario{Name: "replay", Definitions: oracle.Definitions()},
		// No scenario is named for these, since one that is cut short may lack them.
		catalog.Scenario{Definitions: check.GenericChecks()},
	) {
		for _, d := range s.Definitions {
			if d.Recording == "" {
				continue
			}
			// A check that includes another has a row of its own.
			i := slices.IndexFunc(all, func(r recording) bool {
				return r.name == d.Recording && r.includes == d.Includes && (d.Includes == "" || r.checks[0] == d.ID)
			})
			if i < 0 {
				i, all = len(all), append(all, recording{name: d.Recording, includes: d.Includes})
			}
			if !slices.Contains(all[i].checks, d.ID) {
				all[i].checks = append(all[i].checks, d.ID)
			}
			if s.Name != "" && !slices.Contains(all[i].scenarios, s.Name) {
				all[i].scenarios = append(all[i].scenarios, s.Name)
			}
		}
	}
	for _, rule := range check.Rules(catalog.NewestSuite) {
		all = append(all, recording{name: rule.Recording, checks: []string{rule.ID}, rule: &rule})
	}
	return all
}

func (r recording) judge(s saved) ([]evidence.Check, error) {
	if r.rule != nil {
		c, err := r.rule.Judge(s.folder)
		return []evidence.Check{c}, err
	}
	judged, err := checkers[r.name](s)
	if err != nil || r.includes == "" {
		return judged, err
	}
	included := judged[slices.IndexFunc(judged, func(c evidence.Check) bool { return c.ID == r.includes })]
	included.ID = r.checks[0]
	return []evidence.Check{included}, nil
}

func (r recording) appliesTo(run evidence.Run, s evidence.Scenario) bool {
	if r.rule != nil {
		// In an older suite, a program's scenario may have a check of its own with that id.
		return r.rule.Suite <= run.SuiteNumber() || slices.Contains(s.Rules, r.rule.ID)
	}
	return slices.Contains(r.scenarios, s.Scenario) ||
		slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return slices.Contains(r.checks, c.ID) })
}

func judgeHistory(s saved) ([]evidence.Check, error) {
	history, err := s.history()
	if err != nil {
		return nil, err
	}
	return check.JudgeHistory(history), nil
}

func judgeIsolation(s saved) ([]evidence.Check, error) {
	history, err := s.history()
	return []evidence.Check{check.SingleWriter(history)}, err
}

func judgeStale(s saved) ([]evidence.Check, error) {
	cases, err := check.ReadStaleCases(s.folder)
	if err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, errors.New("no case was saved")
	}
	return check.JudgeStale(cases), nil
}

func judgeExploration(s saved) ([]evidence.Check, error) {
	exploration, err := oracle.Read(s.folder)
	if err != nil {
		return nil, err
	}
	return exploration.Judge(), nil
}

func judgeContainers(s saved) ([]evidence.Check, error) {
	ran, err := check.LoadContainers(s.folder)
	if err != nil {
		return nil, err
	}
	// The cluster's health is not saved, so an end that the run put down to it stays in doubt.
	var sick error
	if slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return c.ID == check.NoCrashID && c.Verdict == evidence.Inconclusive }) {
		sick = errors.New("the cluster may have been at fault")
	}
	return []evidence.Check{check.RunningDigest(ran, s.run.Images), check.NoSecrets(ran), check.NoCrash(ran, sick)}, nil
}
