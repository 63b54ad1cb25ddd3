package verify

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
)

// recording is something that a scenario saves, with the checks that rest on it.
type recording struct {
	name   string
	checks []string
	// scenarios must not leave these checks out. The row also applies to any other
	// scenario that has one of them.
	scenarios []string
	// partial says that the checks also rest on what was not saved, so they may fail though it passes.
	partial bool
	judge   func(saved) ([]evidence.Check, error)
}

// saved is what a run keeps of one scenario.
type saved struct {
	evidence.Scenario
	run    evidence.Run
	folder fs.FS
}

const (
	noCrash      = "operator.no-crash"
	underRenewal = "renewal.under-traffic"
)

var recordings = []recording{
	{
		name:      check.HistoryFile,
		checks:    []string{check.NoLostWritesID, check.LinearizableID, check.EnoughTrafficID},
		scenarios: []string{"scaling", "chaos"},
		judge:     onHistory(check.JudgeHistory),
	},
	{
		name:      check.HistoryFile,
		checks:    []string{underRenewal},
		scenarios: []string{"standalone", "cluster"},
		partial:   true,
		judge:     onHistory(noLostWritesAs(underRenewal)),
	},
	{
		name:      "the API traces",
		checks:    []string{check.StaleViewServed, check.StaleNoWrongfulDelete, check.StaleNoWrongfulWrite},
		scenarios: []string{"stale-apiserver"},
		judge:     judgeStale,
	},
	{
		name:      "the trials",
		checks:    oracle.Checks(),
		scenarios: []string{"explore", "replay"},
		judge:     judgeExploration,
	},
	{
		name:   check.ContainersFile,
		checks: []string{"image.running-digest", "logs.no-secrets", noCrash},
		judge:  judgeContainers,
	},
}

func (r recording) appliesTo(s evidence.Scenario) bool {
	return slices.Contains(r.scenarios, s.Scenario) ||
		slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return slices.Contains(r.checks, c.ID) })
}

func onHistory(judge func(check.History) []evidence.Check) func(saved) ([]evidence.Check, error) {
	return func(s saved) ([]evidence.Check, error) {
		history, err := check.LoadHistory(s.folder)
		if err != nil {
			return nil, err
		}
		return judge(history), nil
	}
}

func noLostWritesAs(id string) func(check.History) []evidence.Check {
	return func(h check.History) []evidence.Check {
		c := check.NoLostWrites(h)
		c.ID = id
		return []evidence.Check{c}
	}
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
	if slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return c.ID == noCrash && c.Verdict == evidence.Inconclusive }) {
		sick = errors.New("the cluster may have been at fault")
	}
	return []evidence.Check{check.RunningDigest(ran, s.run.Images), check.NoSecrets(ran), check.NoCrash(ran, sick)}, nil
}
