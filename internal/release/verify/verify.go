// Package verify checks a run's evidence, and runs the checkers again on its recordings.
package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/release/archive"
)

// Result is what Run found. A verdict that the run's own checkers contradict is among its Damage.
type Result struct {
	evidence.Verification
	// Rejudged counts the checks that were made again.
	Rejudged int
	// Disagreements are the contradictions in a run that another version of the checkers judged.
	Disagreements []Disagreement

	archive *archive.Archive
}

// Close releases the archive that the run came in, if any. Files cannot be read after it.
func (r Result) Close() error {
	if r.archive == nil {
		return nil
	}
	return r.archive.Close()
}

// Disagreement is a recorded verdict that the recording, judged again, does not support.
type Disagreement struct {
	Scenario  string `json:"scenario"`
	Check     string `json:"check"`
	Recording string `json:"recording"`
	// Recorded is empty for a check that the evidence leaves out.
	Recorded evidence.Verdict `json:"recorded"`
	Now      evidence.Verdict `json:"now"`
	Observed string           `json:"observed"`
}

func (d Disagreement) String() string {
	return fmt.Sprintf("%s is recorded as %s, but checking %s of the scenario %s again gives %s: %s",
		d.Check, cmp.Or(d.Recorded, "never made"), d.Recording, d.Scenario, d.Now, d.Observed)
}

// Run is evidence.Verify, followed for intact evidence by judging its recordings again. path is a
// run's folder, an archive that holds one run, or ARCHIVE/folder/inside. It checks no signature.
func Run(path string) (Result, error) {
	a, inside, err := archive.Open(path)
	switch {
	case errors.Is(err, archive.ErrNone):
		return judgeAgain(evidence.Verify(path))
	case errors.Is(err, archive.ErrFormat):
		return Result{}, fmt.Errorf("%w, and %w: give the folder that holds run.json, or an archive of it", err, evidence.ErrNotRun)
	case err != nil:
		return Result{}, err
	}
	r, err := runIn(a, inside)
	if err != nil {
		return Result{}, errors.Join(err, a.Close())
	}
	r.archive = a
	return r, nil
}

// judgeAgain goes on after changes in transit too, lest they hide a forged verdict.
func judgeAgain(v evidence.Verification, err error) (Result, error) {
	r := Result{Verification: v}
	if err != nil || !v.WholeOnceMended() {
		return r, err
	}
	all := recordings()
	for _, s := range v.Scenarios {
		folder, err := fs.Sub(v.Files(), s.Scenario)
		if err != nil {
			return r, err
		}
		history := historyOf(folder)
		if h, err := history(); err == nil {
			r.checkHistory(s, h)
		}
		for _, rec := range all {
			if rec.appliesTo(v.Run, s) {
				r.rejudge(rec, saved{Scenario: s, run: v.Run, folder: folder, history: history})
			}
		}
	}
	copies := r.profileCopies()
	r.checkStandIns(copies)
	r.checkDeclarations(copies)
	r.checkPromise(copies)
	if v.Run.Harness.Checkers == check.Version() {
		for _, d := range r.Disagreements {
			r.Damage = append(r.Damage, evidence.Damage{Path: d.Scenario + ".evidence.json", Problem: d.String()})
		}
		r.Disagreements = nil
	}
	return r, nil
}

// Versions says whose checkers disagree.
func (r Result) Versions() string {
	return fmt.Sprintf("the run was judged by checker version %s, and this Assay has version %s", cmp.Or(r.Run.Harness.Checkers, "unknown"), check.Version())
}

func (r *Result) rejudge(rec recording, s saved) {
	disagree := func(recorded evidence.Verdict, now evidence.Check) {
		r.Disagreements = append(r.Disagreements, Disagreement{s.Scenario.Scenario, now.ID, rec.name, recorded, now.Verdict, now.Observed})
	}
	judged, err := rec.judge(s)
	if err != nil {
		// A scenario that was cut short may have saved nothing, but a pass needs its recording.
		for _, c := range s.Checks {
			if c.Verdict == evidence.Pass && slices.Contains(rec.checks, c.ID) {
				disagree(c.Verdict, evidence.Check{ID: c.ID, Verdict: evidence.Inconclusive, Observed: "the recording is missing or unreadable: " + err.Error()})
			}
		}
		return
	}
	for _, now := range judged {
		r.Rejudged++
		for _, recorded := range verdictsOf(s.Scenario, now.ID) {
			if contradicts(now.Verdict, recorded, rec.includes != "", len(s.run.Problems) > 0) {
				disagree(recorded, now)
			}
		}
	}
}

// verdictsOf gives the empty verdict for a check that was not made.
func verdictsOf(s evidence.Scenario, id string) []evidence.Verdict {
	var verdicts []evidence.Verdict
	for _, c := range s.Checks {
		if c.ID == id {
			verdicts = append(verdicts, c.Verdict)
		}
	}
	if len(verdicts) == 0 {
		return []evidence.Verdict{""}
	}
	return verdicts
}

// contradicts allows for what an honest run does: it may doubt what its recording passes, and it does
// not blame the subject for a failure seen after the run itself got into trouble.
func contradicts(now, recorded evidence.Verdict, partial, troubled bool) bool {
	switch {
	case now == recorded:
		return false
	case recorded == evidence.Fail:
		return now == evidence.Pass && !partial
	case recorded == evidence.Inconclusive:
		return now == evidence.Fail && !troubled
	case recorded == evidence.Pass:
		return true
	}
	return now != evidence.Pass
}
