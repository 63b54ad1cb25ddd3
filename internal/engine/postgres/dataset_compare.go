package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const ownTable = "own"

// comparison is how one aspect is judged. It is about the relations that it picks in the source.
type comparison struct {
	picks    func(relation) bool
	same     func(want, got relation) error
	observed string
}

var comparisons = map[engine.Aspect]comparison{
	engine.AspectData: {
		func(r relation) bool { return r.Kind == kindTable }, sameRows,
		"every row, one of them with values of the built-in types, is the same, and there is no other",
	},
	engine.AspectIndexes: {
		func(r relation) bool { return r.Kind != kindSequence },
		func(want, got relation) error { return sameLines("index", want.Indexes, got.Indexes) },
		"every index is valid and has the same definition, and there is no other",
	},
	engine.AspectStructures: {
		func(r relation) bool { return r.Kind != kindSequence },
		func(want, got relation) error {
			err := sameLines("definition", want.Structure, got.Structure)
			if want.Kind != kindTable {
				err = errors.Join(err, sameRows(want, got))
			}
			return err
		},
		"columns, defaults, partitions, views and the trigger have the same definitions, and the views and the large object the same content",
	},
	engine.AspectRules: {
		func(r relation) bool { return r.Kind == kindTable },
		func(want, got relation) error { return sameLines("constraint", want.Constraints, got.Constraints) },
		"every constraint is the same, the old row that breaks one is there, and each kind refused a row that breaks it, beside a valid one",
	},
	engine.AspectSequences: {
		func(r relation) bool { return r.Kind == kindSequence }, notBehind,
		"every sequence has the same definition, and none would hand out a value again, not even the one that was in use during the backup",
	},
}

func (want contents) each(got contents, c comparison) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if !c.picks(want[name]) {
			continue
		}
		if have, there := got[name]; !there {
			errs = append(errs, sdk.Violation("%s is missing", name))
		} else if err := c.same(want[name], have); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// noOthersIn also refuses to compare with nothing.
func (want contents) noOthersIn(got contents) error {
	if len(want) == 0 {
		return errors.New("there was nothing to compare with")
	}
	for _, name := range slices.Sorted(maps.Keys(got)) {
		if _, expected := want[name]; !expected {
			return sdk.Violation("%s has appeared", name)
		}
	}
	return nil
}

func sameRows(want, got relation) error {
	if len(want.Rows) != len(got.Rows) {
		return sdk.Violation("it has %d rows, not %d", len(got.Rows), len(want.Rows))
	}
	for i, row := range want.Rows {
		if len(row) != len(got.Rows[i]) {
			return sdk.Violation("it has %d columns, not %d", len(got.Rows[i]), len(row))
		}
		for column, value := range row {
			if have := got.Rows[i][column]; have != value {
				return sdk.Violation("a row has %.100s in column %d, not %.100s", have, column+1, value)
			}
		}
	}
	return nil
}

func sameLines(what string, want, got []string) error {
	var errs []error
	lacking := func(all, in []string, fate string) {
		for _, line := range all {
			if !slices.Contains(in, line) {
				errs = append(errs, sdk.Violation("the %s %.200q %s", what, line, fate))
			}
		}
	}
	lacking(want, got, "is missing")
	lacking(got, want, "has appeared")
	return errors.Join(errs...)
}

// notBehind lets a sequence skip values, as it does after every crash or physical restore.
func notBehind(want, got relation) error {
	if want.Step > 0 && got.Next < want.Next || want.Step < 0 && got.Next > want.Next {
		return sdk.Violation("it would hand out %d again; the source's next value was %d", got.Next, want.Next)
	}
	return sameLines("definition", want.Structure, got.Structure)
}

func (d dataset) Judge(ctx context.Context, a engine.Aspect, wanted, found engine.Contents) (string, error) {
	want, got, c := wanted.(contents), found.(contents), comparisons[a]
	if !slices.ContainsFunc(slices.Collect(maps.Values(want)), c.picks) {
		return "", errors.New("the source had nothing to compare with")
	}
	err := want.each(got, c)
	switch a {
	case engine.AspectData:
		err = errors.Join(err, want.noOthersIn(got))
	case engine.AspectRules:
		err = errors.Join(err, sameRows(want["orders"], got["orders"]), d.tryConstraints(ctx))
	case engine.AspectSequences:
		err = errors.Join(err, d.ticketsAhead(ctx))
	}
	return c.observed, err
}

// breaches have a row against each kind of constraint, and its SQLSTATE. None draws on a sequence.
var breaches = []struct{ what, code, statement string }{
	{"a second row with one primary key", codeUniqueViolation, "INSERT INTO customers (id, email) VALUES (1, 'new')"},
	{"a second row with one unique value", codeUniqueViolation, "INSERT INTO customers (id, email) VALUES (100, 'a')"},
	{"a row that breaks NOT NULL", "23502", "INSERT INTO customers (id) VALUES (100)"},
	{"a row that breaks the foreign key", "23503", "INSERT INTO orders (id, customer, total) VALUES (100, 100, 1)"},
	{"a row that breaks the check", "23514", "INSERT INTO orders (id, customer, total) VALUES (100, 1, -1)"},
	{"a row that breaks the exclusion", "23P01", "INSERT INTO orders (id, customer, total, during) VALUES (100, 1, 1, '[2,3)')"},
}

// tryConstraints finds what the catalog does not show, such as a foreign key whose triggers a restore has left off.
func (d dataset) tryConstraints(ctx context.Context) error {
	return d.in(ctx, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		try := func(statement string) error {
			_, answer := conn.Exec(ctx, "BEGIN; "+statement)
			_, err := conn.Exec(ctx, "ROLLBACK")
			return errors.Join(answer, err)
		}
		var errs []error
		if err := try("INSERT INTO customers (id, email) VALUES (100, 'new'); INSERT INTO orders (id, customer, total) VALUES (100, 100, 1)"); err != nil {
			errs = append(errs, fmt.Errorf("the control, valid rows, failed: %w", err))
		}
		for _, b := range breaches {
			errs = append(errs, sdk.JudgeRefusal(b.what, try(b.statement), func(err error) bool { return hasCode(err, b.code) }))
		}
		return errors.Join(errs...)
	})
}

func (want contents) WithLate() engine.Contents {
	all, notes := maps.Clone(want), want["notes"]
	notes.Rows = append(slices.Clone(notes.Rows), []string{strconv.Quote(lateNote)})
	slices.SortFunc(notes.Rows, slices.Compare)
	all["notes"] = notes
	return all
}

func (want contents) HasLate() bool {
	return slices.ContainsFunc(want["notes"].Rows, func(row []string) bool { return slices.Contains(row, strconv.Quote(lateNote)) })
}

func (want contents) UnchangedIn(got engine.Contents) error {
	return want.KeptIn(got, slices.Sorted(maps.Keys(comparisons)))
}

func (want contents) KeptIn(found engine.Contents, aspects []engine.Aspect) error {
	got := found.(contents)
	// Each further aspect would name a missing table again.
	if err := errors.Join(want.noOthersIn(got), want.each(got, comparisons[engine.AspectData])); err != nil {
		return err
	}
	var errs []error
	for _, a := range aspects {
		errs = append(errs, want.each(got, comparisons[a]))
	}
	return errors.Join(errs...)
}

// Replaced lets a table that the backup lacks stay as it was or go.
func (want contents) Replaced(before, after engine.Contents) (string, error) {
	want, fate := maps.Clone(want), "is gone"
	if _, kept := after.(contents)[ownTable]; kept {
		want[ownTable], fate = before.(contents)[ownTable], "is as it was"
	}
	return "it holds exactly the backup's tables, rows and indexes; a table that the backup lacks " + fate, want.UnchangedIn(after)
}
