package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Symptom is what one oracle holds against a trial.
type Symptom struct {
	Oracle string
	Lines  []string
}

// Outcome is the judgement of one trial with a fault.
type Outcome struct {
	// Proof shows that the fault took effect. Without it, Unfired says why not, and nothing is held
	// against the operator.
	Proof, Unfired string
	Symptoms       []Symptom
	// Doubt is why the oracles that found nothing may have missed something.
	Doubt string
	// Uncounted says that creations and deletions were not compared, since a deleted database came back.
	Uncounted bool
}

// Judge compares a trial with the baseline.
func (b Baseline) Judge(t *Trial) Outcome {
	proof, err := t.Fired()
	switch {
	case len(b) < 2:
		return Outcome{Unfired: "there are too few runs without a fault to compare it with"}
	case t.Disturbed:
		return Outcome{Unfired: "the environment broke: " + t.Problem}
	case err != nil && t.Stalled+t.Problem != "":
		return Outcome{Unfired: err.Error() + ": " + cmp.Or(t.Stalled, t.Problem)}
	case err != nil:
		return Outcome{Unfired: err.Error()}
	}
	o := Outcome{Proof: proof, Doubt: t.Problem}
	add := func(oracle string, lines ...string) {
		if len(lines) > 0 && lines[0] != "" {
			o.Symptoms = append(o.Symptoms, Symptom{oracle, check.Abridged(lines, 8)})
		}
	}
	add(NoLiveDeletion, t.tellDeletions(b.LiveDeletions(t))...)
	// What also shows without a fault is not put down to this one.
	own := func(harm func(*Trial) string) string {
		if harm(t) != "" && (harm(t) == t.Bug || slices.ContainsFunc(b, func(usual *Trial) bool { return harm(usual) != "" })) {
			o.Doubt = cmp.Or(o.Doubt, "it showed a bug that needs no fault")
			return ""
		}
		return harm(t)
	}
	cameBack := func(t *Trial) string { return t.CameBack }
	add(DataIntact, own(func(t *Trial) string { return t.LostData }))
	add(NoPanic, own(func(t *Trial) string { return t.Crashed }))
	add(Converges, cmp.Or(own(cameBack), t.Stalled))
	if t.Finished {
		add(SameEndState, tell(b.StateDiffs(t, len(t.Steps), t.Step(len(t.Steps)).Objects))...)
		if o.Uncounted = slices.ContainsFunc(append(Baseline{t}, b...), func(run *Trial) bool { return cameBack(run) != "" }); !o.Uncounted {
			add(SameCounts, b.countDiffs(t, t.Plan.Fault.Kind == plan.MissedEvents)...)
		}
	} else {
		o.Doubt = cmp.Or(o.Doubt, "it ended before its last state was read")
	}
	if err := t.Trace.Complete(); err != nil {
		o.Doubt = cmp.Or(o.Doubt, err.Error())
	}
	return o
}

// tellDeletions puts first those that the operator asked for itself, since the others follow from them.
func (t *Trial) tellDeletions(deletions []Change) []string {
	requests := map[string]trace.Entry{}
	for _, e := range slices.Backward(t.Trace) {
		if e.Wrote() && (e.Verb == trace.Delete || e.Verb == trace.DeleteCollection) {
			for _, o := range e.Objects {
				requests[o.UID] = e
			}
		}
	}
	var asked, seen []string
	for _, c := range deletions {
		if e, ok := requests[c.UID]; !ok {
			seen = append(seen, fmt.Sprintf("%s %s (UID %s) was deleted", check.Clock(c.Time), c.Key, c.UID))
		} else if e.Preconditions.UID == "" {
			asked = append(asked, fmt.Sprintf("%s the operator deleted %s (UID %s), with no UID precondition", check.Clock(e.Time), c.Key, c.UID))
		} else {
			asked = append(asked, fmt.Sprintf("%s the operator deleted %s (UID %s)", check.Clock(e.Time), c.Key, c.UID))
		}
	}
	return append(asked, seen...)
}

// Shows reports whether an oracle found something.
func (o Outcome) Shows(oracle string) bool {
	return slices.ContainsFunc(o.Symptoms, func(s Symptom) bool { return s.Oracle == oracle })
}

// OnlyDiffers reports whether all that was found could be noise that the baseline happened not to show.
func (o Outcome) OnlyDiffers() bool {
	return len(o.Symptoms) > 0 && !slices.ContainsFunc(o.Symptoms, func(s Symptom) bool { return s.Oracle != SameEndState && s.Oracle != SameCounts })
}

// Explain tells a finding in Markdown, for a bug report on the given operator image. steps are the
// plan's, in words.
func (r Result) Explain(image string, steps ...string) string {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(fmt.Sprintf(format, args...) + "\n") }
	text.WriteString(tellSteps(image, steps))
	line("\nFault: %s.\n\nProof: %s.", r.Plan.Fault, r.Proof)
	for _, oracle := range oracles {
		for _, s := range r.Symptoms {
			if s.Oracle == oracle.ID {
				line("\n%s:\n\n- %s", oracle.found, strings.Join(s.Lines, "\n- "))
			}
		}
	}
	line("\nThe same steps without the fault show none of this.")
	switch {
	case len(r.Trials) < 2:
	case r.Shown.By == "apiserver":
		line("It showed in two runs, the second against a stock kube-apiserver whose cache lagged.")
	default:
		line("It showed in two runs.")
	}
	return text.String()
}

func tellSteps(image string, steps []string) string {
	text := fmt.Appendf(nil, "Operator image: %s\n\nSteps:\n\n", image)
	for i, step := range steps {
		text = fmt.Appendf(text, "%d. %s\n", i+1, step)
	}
	return string(text)
}
