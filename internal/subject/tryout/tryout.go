// Package tryout tests each field of a profile on a database that it makes. It judges the profile,
// and not the operator.
package tryout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/scenarios/sdk"
)

// Name stands where a run has the scenario's.
const Name = "try"

// State is what became of a field.
type State string

// The states.
const (
	OK       State = "ok"
	Wrong    State = "wrong"
	NotTried State = "not tried"
)

// Finding is the result for one field.
type Finding struct {
	Field string `json:"field"`
	State State  `json:"state"`
	Saw   string `json:"saw"`
	Hint  string `json:"hint,omitempty"`
}

// Options are the choices of one try.
type Options struct {
	// Sizes are those of the scenario scaling.
	Sizes []int
	// Remove takes the database and its operator off the cluster at the end.
	Remove bool
	Step   func(string)
}

type tryout struct {
	*fixture.Fixture
	Options
	memory   *memory
	database sdk.Args
	// fresh says that the database was made just now.
	fresh    bool
	findings []Finding
}

// Try returns the findings so far also with an error, which means that it could not go on.
func Try(ctx context.Context, run *fixture.Run, o Options) ([]Finding, error) {
	t := &tryout{Options: o, database: sdk.Args{Name: "db", Members: o.Sizes[0]}}
	var err error
	if t.memory, err = recall(ctx, run, o); err != nil {
		return nil, err
	}
	o.Step("install the operator")
	err = run.UseKept(ctx, Name, func(ctx context.Context, f *fixture.Fixture) error {
		t.Fixture = f
		return t.all(ctx)
	})
	if o.Remove && ctx.Err() == nil {
		o.Step("remove the database and its operator")
		err = errors.Join(err, discard(ctx, run))
	}
	return t.findings, err
}

func (t *tryout) all(ctx context.Context) error {
	if err := t.memory.save(ctx, t.Fixture); err != nil {
		return err
	}
	running, done := t.create(ctx)
	t.Step("test the fields")
	t.fields(ctx, running)
	t.operations(ctx, done)
	if ctx.Err() != nil {
		return fmt.Errorf("stopped: %w", context.Cause(ctx))
	}
	return t.memory.save(ctx, t.Fixture)
}

// note keeps a field's first finding, unless a later one is that it is wrong.
func (t *tryout) note(f Finding) {
	f.Saw, f.Hint = t.Sandbox.Monitor.Secrets.RedactString(f.Saw), t.Sandbox.Monitor.Secrets.RedactString(f.Hint)
	switch i := slices.IndexFunc(t.findings, func(earlier Finding) bool { return earlier.Field == f.Field }); {
	case i < 0:
		t.findings = append(t.findings, f)
	case f.State == Wrong && t.findings[i].State != Wrong:
		t.findings[i] = f
	}
}

// judge notes a field as ok, or with an error as wrong. Only then is the hint looked for.
func (t *tryout) judge(ctx context.Context, field, saw string, err error, hint func() string) bool {
	switch {
	case ctx.Err() != nil:
		return false
	case err != nil:
		t.note(Finding{Field: field, State: Wrong, Saw: err.Error(), Hint: hint()})
		return false
	}
	t.note(Finding{Field: field, State: OK, Saw: saw})
	return true
}

func (t *tryout) skip(why string, fields ...string) {
	for _, field := range fields {
		t.note(Finding{Field: field, State: NotTried, Saw: why})
	}
}
