package check

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func TestContainerChecks(t *testing.T) {
	const pass, fail, doubt = evidence.Pass, evidence.Fail, evidence.Inconclusive
	pins := []evidence.Image{
		{Role: "operator", Index: "sha256:01", Manifest: "sha256:02", Config: "sha256:03"},
		{Role: "database", Manifest: "sha256:12", Config: "sha256:13"},
	}
	for name, c := range map[string]struct {
		change              func(r *Containers)
		sick                error
		digest, logs, crash evidence.Verdict
	}{
		"sound":                   {func(*Containers) {}, nil, pass, pass, pass},
		"index digest":            {func(r *Containers) { r.Ran[0].ImageID = "docker-pullable://r/op@sha256:01" }, nil, pass, pass, pass},
		"config digest":           {func(r *Containers) { r.Ran[0].ImageID = "sha256:03" }, nil, pass, pass, pass},
		"another role's image":    {func(r *Containers) { r.Ran[0].ImageID = "r/op@sha256:12" }, nil, fail, pass, pass},
		"an unpinned sidecar":     {func(r *Containers) { r.Ran[1].ImageID = "r/x@sha256:99" }, nil, fail, pass, pass},
		"a second name":           {func(r *Containers) { r.Ran[0].ImageID, r.Ran[0].Names = "a@sha256:99", []string{"r@sha256:02"} }, nil, pass, pass, pass},
		"names of another image":  {func(r *Containers) { r.Ran[0].ImageID, r.Ran[0].Names = "a@sha256:99", []string{"r@sha256:12"} }, nil, fail, pass, pass},
		"perhaps a second name":   {func(r *Containers) { r.Ran[0].ImageID, r.Ran[0].Asked = "a@sha256:99", "r@sha256:02" }, nil, doubt, pass, pass},
		"asked for another":       {func(r *Containers) { r.Ran[0].ImageID, r.Ran[0].Asked = "a@sha256:99", "a@sha256:99" }, nil, fail, pass, pass},
		"no digest":               {func(r *Containers) { r.Ran[1].ImageID = "" }, nil, doubt, pass, pass},
		"nothing ran":             {func(r *Containers) { r.Ran = nil }, nil, doubt, doubt, doubt},
		"a missed container":      {func(r *Containers) { r.Unseen = []string{"x"} }, nil, doubt, doubt, doubt},
		"a leak":                  {func(r *Containers) { r.Ran[1].Leaks = []string{"x"} }, nil, pass, fail, pass},
		"a leak beside a gap":     {func(r *Containers) { r.Ran[1].Leaks, r.Ran[1].Gap = []string{"x"}, "y" }, nil, pass, fail, pass},
		"a gap":                   {func(r *Containers) { r.Ran[1].Gap = "y" }, nil, pass, doubt, pass},
		"the operator's gap":      {func(r *Containers) { r.Ran[0].Gap = "y" }, nil, pass, doubt, doubt},
		"no known secret":         {func(r *Containers) { r.Secrets = 0 }, nil, pass, doubt, pass},
		"none, and no account":    {func(r *Containers) { r.Secrets, r.NoAccounts = 0, true }, nil, pass, evidence.Skipped, pass},
		"missed secrets":          {func(r *Containers) { r.SecretsGap = "x" }, nil, pass, doubt, pass},
		"a recovered panic":       {func(r *Containers) { r.Ran[0].Panic = "x" }, errors.New("slow"), pass, pass, fail},
		"a helper's panic":        {func(r *Containers) { r.Ran[1].Panic = "x" }, nil, pass, pass, fail},
		"an unasked end":          {func(r *Containers) { r.Ran[0].Expected = false }, nil, pass, pass, fail},
		"one that lost its lease": {func(r *Containers) { r.Ran[0].Expected, r.Ran[0].LostLease = false, true }, nil, pass, pass, doubt},
		"one on a sick host":      {func(r *Containers) { r.Ran[0].Expected = false }, errors.New("slow"), pass, pass, doubt},
	} {
		r := Containers{Secrets: 1, Ran: []Container{
			{Role: "operator", Operator: true, ImageID: "r/op@sha256:02", Ended: "exit code 0", Expected: true},
			{ImageID: "r/db@sha256:12", Ended: "exit code 0"},
		}}
		c.change(&r)
		require.Equal(t, []evidence.Verdict{c.digest, c.logs, c.crash},
			[]evidence.Verdict{RunningDigest(r, pins).Verdict, NoSecrets(r).Verdict, NoCrash(r, c.sick).Verdict}, name)
	}
}

func TestInputsUnchanged(t *testing.T) {
	a, b := evidence.Input{Name: "a", SHA256: "1"}, evidence.Input{Name: "b", SHA256: "2"}
	judge := func(after ...evidence.Input) evidence.Verdict {
		return InputsUnchanged(evidence.Inputs{Before: []evidence.Input{a, b}, After: after}).Verdict
	}
	require.Equal(t, evidence.Pass, judge(a, b))
	require.Equal(t, evidence.Fail, judge(a))
	require.Equal(t, evidence.Fail, judge(a, evidence.Input{Name: "b", SHA256: "3"}))
	require.Equal(t, evidence.Fail, judge(a, b, evidence.Input{Name: "c"}))
	require.Equal(t, evidence.Inconclusive, InputsUnchanged(evidence.Inputs{}).Verdict)
}

func TestAnOperatorThatCannotStart(t *testing.T) {
	busy := errors.New("the processors were full")
	ended := Container{Pod: "op", Name: "main", Operator: true, Ended: "exit code 1 (Error)", Error: "bad flag"}
	lacking := ended
	lacking.Lacked = "the server lacks the kind Issuer"
	for _, c := range []struct {
		record Containers
		sick   error
		want   evidence.Verdict
		text   string
	}{
		{Containers{Ran: []Container{ended}, CannotStart: []string{"a crash loop"}}, busy, evidence.Fail, "^a crash loop"},
		{Containers{CannotStart: []string{"no command"}}, busy, evidence.Fail, "^no command"},
		{Containers{Refused: []string{"no image"}}, nil, evidence.Inconclusive, "^no image"},
		{Containers{Ran: []Container{ended}}, nil, evidence.Fail, "bad flag"},
		{Containers{Ran: []Container{ended}}, busy, evidence.Inconclusive, "bad flag"},
		{Containers{Ran: []Container{lacking}}, nil, evidence.Inconclusive, "^the server lacks"},
	} {
		var gathered Containers
		gathered.Add(c.record, "trial")
		got := NoCrash(gathered, c.sick)
		require.Equal(t, c.want, got.Verdict, got.Observed)
		require.Regexp(t, c.text, got.Observed)
	}
}
