package archive

import (
	"errors"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// oplogEntry returns what takes an entry's place, which may be nothing or several.
func (f *filter) oplogEntry(entry bson.Raw) (bson.Raw, error) {
	f.last.T, f.last.I, _ = entry.Lookup("ts").TimestampOK()
	entry, err := withoutInternal(entry)
	if entry == nil {
		return nil, err
	}
	entries, err := encode(f.validators.before(entry), f.last)
	entries = append(entries, entry...)
	_, _ = f.oplogSum.Write(entries) // documented never to fail
	return entries, err
}

// endOplog adds a block that turns validation on again, and returns the closing header for all that was written.
func (f *filter) endOplog() (bson.Raw, error) {
	entries, entriesErr := encode(f.validators.resumeAll(), f.last)
	_, _ = f.oplogSum.Write(entries) // documented never to fail
	opening, openingErr := bson.Marshal(header{Collection: "oplog"})
	_, writeErr := f.out.Write(append(opening, entries...))
	closing, closingErr := bson.Marshal(header{Collection: "oplog", EOF: true, CRC: int64(f.oplogSum.Sum64())})
	return closing, errors.Join(entriesErr, openingErr, writeErr, closingErr, f.writeWord(terminator))
}

// withoutInternal returns nil for an entry about an internal database. Transactions and
// batches are logged as commands on admin whatever they touch, so it looks inside those.
func withoutInternal(entry bson.Raw) (bson.Raw, error) {
	namespace, _ := entry.Lookup("ns").StringValueOK()
	database, _, _ := strings.Cut(namespace, ".")
	switch command := commandOf(entry); {
	case command == "applyOps":
		return withoutInternalOps(entry)
	case command == "commitTransaction", command == "abortTransaction", !Internal(database):
		return entry, nil
	}
	return nil, nil
}

func commandOf(entry bson.Raw) string {
	op, _ := entry.Lookup("op").StringValueOK()
	body, _ := entry.Lookup("o").DocumentOK()
	if first, err := body.IndexErr(0); op == "c" && err == nil {
		return first.Key()
	}
	return ""
}

// withoutInternalOps keeps a batch even when nothing is left in it, since it may end a transaction.
func withoutInternalOps(entry bson.Raw) (bson.Raw, error) {
	body := entry.Lookup("o").Document()
	array, ok := body.Lookup("applyOps").ArrayOK()
	ops, err := array.Values()
	if !ok || err != nil {
		return nil, errors.New("an applyOps entry holds no list of operations")
	}
	kept := []bson.Raw{}
	for _, value := range ops {
		op, ok := value.DocumentOK()
		if !ok {
			return nil, errors.New("an applyOps entry holds something other than an operation")
		}
		if op, err = withoutInternal(op); err != nil {
			return nil, err
		} else if op != nil {
			kept = append(kept, op)
		}
	}
	if body, err = replace(body, "applyOps", kept); err != nil {
		return nil, err
	}
	return replace(entry, "o", body)
}

// replace changes one field, and leaves the bytes of the others as they are.
func replace(document bson.Raw, key string, value any) (bson.Raw, error) {
	elements, err := document.Elements()
	if err != nil {
		return nil, err
	}
	fields := make(bson.D, len(elements))
	for i, element := range elements {
		if fields[i] = (bson.E{Key: element.Key(), Value: element.Value()}); element.Key() == key {
			fields[i].Value = value
		}
	}
	return bson.Marshal(fields)
}
