package archive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// validators lets an oplog be replayed on collections that validate their documents.
// mongorestore bypasses validation only while it loads them, and fails on a replayed write
// that was made with validation bypassed, or that meets a newer state of its document. So
// entries are added that turn a collection's validation off before a write, and on again.
type validators struct {
	// levels are those of the collections that have a validator, by namespace.
	levels    map[string]string
	suspended map[string]bool
}

// validation is the part of a collection's options, or of a command that sets them, that matters here.
type validation struct {
	Validator bson.Raw `bson:"validator"`
	Level     string   `bson:"validationLevel"`
}

func (v *validators) note(namespace string, options validation) {
	if options.Validator != nil || options.Level != "" {
		v.levels[namespace] = cmp.Or(options.Level, v.levels[namespace], "strict")
	}
}

// learn takes a collection's entry in the archive's prelude.
func (v *validators) learn(entry bson.Raw) error {
	text, _ := entry.Lookup("metadata").StringValueOK()
	if !strings.Contains(text, `"validat`) {
		return nil
	}
	database, _ := entry.Lookup("db").StringValueOK()
	collection, _ := entry.Lookup("collection").StringValueOK()
	var metadata struct{ Options validation }
	if err := bson.UnmarshalExtJSON([]byte(text), false, &metadata); err != nil {
		return fmt.Errorf("the options of %s.%s: %w", database, collection, err)
	}
	v.note(database+"."+collection, metadata.Options)
	return nil
}

// levelChange is an entry to add.
type levelChange struct{ namespace, level string }

// before returns the changes that must precede an entry.
func (v *validators) before(entry bson.Raw) (changes []levelChange) {
	namespace, _ := entry.Lookup("ns").StringValueOK()
	database, _, _ := strings.Cut(namespace, ".")
	switch command := commandOf(entry); command {
	case "":
		if level := v.levels[namespace]; level != "" && level != "off" && !v.suspended[namespace] {
			v.suspended[namespace] = true
			changes = append(changes, levelChange{namespace, "off"})
		}
	case "applyOps":
		ops, _ := entry.Lookup("o", command).Array().Values() // withoutInternalOps has made the list
		for _, op := range ops {
			changes = append(changes, v.before(op.Document())...)
		}
	case "create", "collMod", "drop":
		collection, _ := entry.Lookup("o", command).StringValueOK()
		namespace = database + "." + collection
		changes = v.resume(namespace)
		var options validation
		_ = entry.Lookup("o").Unmarshal(&options) // MongoDB has accepted them
		if v.note(namespace, options); command == "drop" {
			delete(v.levels, namespace)
		}
	}
	return changes
}

func (v *validators) resume(namespaces ...string) (changes []levelChange) {
	for _, namespace := range namespaces {
		if v.suspended[namespace] {
			delete(v.suspended, namespace)
			changes = append(changes, levelChange{namespace, v.levels[namespace]})
		}
	}
	return changes
}

func (v *validators) resumeAll() []levelChange {
	return v.resume(slices.Sorted(maps.Keys(v.suspended))...)
}

// encode returns the changes as oplog entries, end to end.
func encode(changes []levelChange, at bson.Timestamp) (entries []byte, err error) {
	for _, c := range changes {
		database, collection, _ := strings.Cut(c.namespace, ".")
		entry, err := bson.Marshal(bson.D{
			{Key: "ts", Value: at}, {Key: "v", Value: 2}, {Key: "op", Value: "c"}, {Key: "ns", Value: database + ".$cmd"},
			{Key: "o", Value: bson.D{{Key: "collMod", Value: collection}, {Key: "validationLevel", Value: c.level}}},
		})
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry...)
	}
	return entries, nil
}
