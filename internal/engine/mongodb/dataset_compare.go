package mongodb

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// each applies judge to the named collections. Where the source had nothing, nothing can be told.
func (want contents) each(got contents, judge func(want, got collectionState) error, names ...string) error {
	var errs []error
	for _, name := range names {
		var err error
		if have, there := got[name]; len(want[name].Documents) == 0 {
			err = errors.New("it was empty to begin with")
		} else if !there {
			err = sdk.Violation("it is missing")
		} else {
			err = judge(want[name], have)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (want contents) HasLate() bool {
	late, _ := bson.Marshal(lateDocument) // a constant
	return slices.ContainsFunc(want[typesCollection].Documents, func(doc bson.Raw) bool { return bytes.Equal(doc, late) })
}

func (want contents) WithLate() engine.Contents {
	late, _ := bson.Marshal(lateDocument) // a constant
	all, types := maps.Clone(want), want[typesCollection]
	types.Documents = append(slices.Clone(types.Documents), late)
	all[typesCollection] = types
	return all
}

func (want contents) noOthersIn(got contents) error {
	for _, name := range slices.Sorted(maps.Keys(got)) {
		if _, expected := want[name]; !expected {
			return sdk.Violation("the collection %s has appeared", name)
		}
	}
	return nil
}

func sameDocuments(want, got collectionState) error {
	ids := func(documents []bson.Raw) (ids []string) {
		for _, doc := range documents {
			ids = append(ids, doc.Lookup("_id").String())
		}
		return ids
	}
	if !slices.Equal(ids(want.Documents), ids(got.Documents)) {
		return sdk.Violation("it has the documents %.300v, not %.300v", ids(got.Documents), ids(want.Documents))
	}
	for i, doc := range want.Documents {
		// MongoDB does not keep the order of a measurement's fields.
		if want.Type == "timeseries" && slices.Equal(sortedFields(doc), sortedFields(got.Documents[i])) {
			continue
		}
		if err := SameBytes(doc, got.Documents[i]); err != nil {
			return err
		}
	}
	return nil
}

func sortedFields(doc bson.Raw) []string {
	elements, _ := doc.Elements() // the driver has validated it
	fields := make([]string, len(elements))
	for i, e := range elements {
		fields[i] = string(e)
	}
	slices.Sort(fields)
	return fields
}

// describeOptions leaves out what means nothing: the order of the options, and the type of a number
// among them. Inside an option, such as an index's key, both count.
func describeOptions(options bson.Raw) string {
	elements, _ := options.Elements() // the driver has validated it
	parts := make([]string, len(elements))
	for i, e := range elements {
		value := e.Value().String()
		if number, ok := e.Value().AsFloat64OK(); ok {
			value = fmt.Sprint(number)
		}
		parts[i] = e.Key() + ": " + value
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, ", ") + "}"
}

func sameOptions(want, got collectionState) error {
	if before, after := describeOptions(want.Options), describeOptions(got.Options); want.Type != got.Type || before != after {
		return sdk.Violation("it is a %s with %s, not a %s with %s", got.Type, after, want.Type, before)
	}
	return nil
}

func sameIndexes(want, got collectionState) error {
	var errs []error
	lacking := func(all, in []bson.Raw, format string) {
		for _, index := range all {
			if !slices.ContainsFunc(in, func(other bson.Raw) bool { return describeOptions(other) == describeOptions(index) }) {
				errs = append(errs, sdk.Violation(format, describeOptions(index)))
			}
		}
	}
	lacking(want.Indexes, got.Indexes, "the index %s is missing")
	lacking(got.Indexes, want.Indexes, "the index %s has appeared")
	return errors.Join(errs...)
}

func judgeDocuments(want, got contents) (string, error) {
	if got.HasLate() {
		return "", sdk.Violation("the target has the document that was written after the backup")
	}
	return "every document, one of them with every BSON type, has the same bytes, and the later write is absent",
		errors.Join(want.each(got, sameDocuments, typesCollection, indexedCollection, validatedCollection), want.noOthersIn(got))
}

func judgeIndexes(want, got contents) (string, error) {
	for _, option := range []string{"unique", "expireAfterSeconds", "partialFilterExpression", "hidden"} {
		if !slices.ContainsFunc(want[indexedCollection].Indexes, func(index bson.Raw) bool { return !index.Lookup(option).IsZero() }) {
			return "", fmt.Errorf("the source had no index with the option %s", option)
		}
	}
	count := len(want[indexedCollection].Indexes) + len(want[seriesCollection].Indexes)
	return fmt.Sprintf("all %d indexes have the same keys and options, and there is no other", count),
		want.each(got, sameIndexes, indexedCollection, seriesCollection)
}

func judgeCollections(want, got contents) (string, error) {
	return "the view, the capped collection in its order and the time series have the same options and documents",
		want.each(got, func(want, got collectionState) error {
			return errors.Join(sameOptions(want, got), sameDocuments(want, got))
		}, viewCollection, cappedCollection, seriesCollection)
}

// judgeValidation is given the target's answers to a new document that is invalid, and to a valid one.
func judgeValidation(want, got contents, invalid, valid error) (string, error) {
	if valid != nil {
		valid = fmt.Errorf("the control, a valid document, failed: %w", valid)
	}
	return "the old document is there, the validator is the same, and it refused an invalid document and accepted a valid one", errors.Join(
		want.each(got, sameDocuments, validatedCollection), want.each(got, sameOptions, validatedCollection),
		sdk.JudgeRefusal("a new document that breaks the validator", invalid, mongoclient.HasCode(codeValidationFailed)), valid,
	)
}

func judgeUnchanged(want, got contents) error {
	if len(want) == 0 {
		return errors.New("there was nothing to compare with")
	}
	return errors.Join(want.noOthersIn(got), want.each(got, func(want, got collectionState) error {
		return errors.Join(sameOptions(want, got), sameIndexes(want, got), sameDocuments(want, got))
	}, slices.Sorted(maps.Keys(want))...))
}

// judgeReplaced lets a collection that the backup lacks stay as it was or go, since either is what a
// user who restores over data may have asked for.
func judgeReplaced(backup, before, after contents) (string, error) {
	want, fate := maps.Clone(backup), "is gone"
	if _, kept := after[ownCollection]; kept {
		want[ownCollection], fate = before[ownCollection], "is as it was"
	}
	return "it holds exactly the backup's collections, documents and indexes; a collection that the backup lacks " + fate, judgeUnchanged(want, after)
}

// proven is what to compare beside the documents.
type proven struct{ indexes, options bool }

func (p proven) same(want, got collectionState) error {
	err := sameDocuments(want, got)
	if p.indexes {
		err = errors.Join(err, sameIndexes(want, got))
	}
	if p.options {
		err = errors.Join(err, sameOptions(want, got))
	}
	return err
}

func (want contents) UnchangedIn(got engine.Contents) error {
	return judgeUnchanged(want, got.(contents))
}

func (want contents) KeptIn(found engine.Contents, aspects []engine.Aspect) error {
	got, has := found.(contents), func(a engine.Aspect) bool { return slices.Contains(aspects, a) }
	// A validator is one of a collection's options.
	p := proven{indexes: has(engine.AspectIndexes), options: has(engine.AspectStructures) && has(engine.AspectRules)}
	return errors.Join(want.noOthersIn(got), want.each(got, p.same, slices.Sorted(maps.Keys(want))...))
}

func (want contents) Replaced(before, after engine.Contents) (string, error) {
	return judgeReplaced(want, before.(contents), after.(contents))
}
