// Package archive makes what mongodump writes fit to load into another database. mongodump
// --oplog takes only full dumps and mongorestore --oplogReplay takes no filter, so as they are
// they would copy the source's accounts, and replay a change of its passwords on the target.
//
// The format is in common/archive/spec.md of github.com/mongodb/mongo-tools.
package archive

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc64"
	"io"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

const (
	magic      = 0x8199e26d
	terminator = 0xffffffff
	// maxDocument leaves room for what an oplog entry adds to the largest document.
	maxDocument = 17 << 20
	minDocument = 5
)

// Internal reports whether a database is MongoDB's own, and so no part of a backup.
func Internal(database string) bool {
	return database == "admin" || database == "config" || database == "local"
}

// header begins each block of a collection's documents.
type header struct {
	Database   string `bson:"db"`
	Collection string `bson:"collection"`
	EOF        bool   `bson:"EOF"`
	CRC        int64  `bson:"CRC"`
}

func (h header) isOplog() bool { return h.Database == "" && h.Collection == "oplog" }

type filter struct {
	in       *bufio.Reader
	out      *bufio.Writer
	document []byte

	oplogSum   hash.Hash64
	oplogEnded bool
	last       bson.Timestamp
	validators validators
}

// Filter copies an archive without the internal databases and the oplog entries about them,
// one document at a time. It returns the time of the last entry.
func Filter(to io.Writer, from io.Reader) (time.Time, error) {
	f := &filter{
		in: bufio.NewReaderSize(from, 1<<16), out: bufio.NewWriterSize(to, 1<<16), oplogSum: crc64.New(crc64.MakeTable(crc64.ECMA)),
		validators: validators{levels: map[string]string{}, suspended: map[string]bool{}},
	}
	err := f.prelude()
	for err == nil {
		if _, end := f.in.Peek(1); errors.Is(end, io.EOF) {
			break
		}
		err = f.block()
	}
	if err == nil && !f.oplogEnded {
		err = errors.New("it ends before its oplog does")
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("copying mongodump's archive: %w", err)
	}
	return time.Unix(int64(f.last.T), 0).UTC(), f.out.Flush()
}

func (f *filter) prelude() error {
	word, err := f.readWord()
	if err != nil {
		return err
	}
	if word != magic {
		return errors.New("it does not begin as an archive does")
	}
	if err := f.writeWord(magic); err != nil {
		return err
	}
	// The first document describes the archive, and names no database.
	return f.copyDocuments(func(metadata bson.Raw) (bson.Raw, error) {
		if database, _ := metadata.Lookup("db").StringValueOK(); Internal(database) {
			return nil, nil
		}
		return metadata, f.validators.learn(metadata)
	})
}

func (f *filter) block() error {
	raw, err := f.readDocument()
	if err != nil {
		return err
	}
	var h header
	if err := bson.Unmarshal(raw, &h); err != nil {
		return fmt.Errorf("the header of a block: %w", err)
	}
	if Internal(h.Database) {
		for raw != nil && err == nil {
			raw, err = f.readDocument()
		}
		return err
	}
	edit := func(document bson.Raw) (bson.Raw, error) { return document, nil }
	if h.isOplog() {
		edit = f.oplogEntry
		if f.oplogEnded = h.EOF; h.EOF {
			if raw, err = f.endOplog(); err != nil {
				return err
			}
		}
	}
	if _, err := f.out.Write(raw); err != nil {
		return err
	}
	return f.copyDocuments(edit)
}

// copyDocuments goes up to and through the next terminator. edit returns nil to drop a document.
func (f *filter) copyDocuments(edit func(bson.Raw) (bson.Raw, error)) error {
	for {
		document, err := f.readDocument()
		if err != nil {
			return err
		}
		if document == nil {
			return f.writeWord(terminator)
		}
		if document, err = edit(document); err != nil {
			return err
		}
		if _, err := f.out.Write(document); err != nil {
			return err
		}
	}
}

// readDocument returns nil for a terminator. The next call overwrites the result.
func (f *filter) readDocument() (bson.Raw, error) {
	size, err := f.readWord()
	if err != nil || size == terminator {
		return nil, err
	}
	if size < minDocument || size > maxDocument {
		return nil, fmt.Errorf("a document claims to have %d bytes", size)
	}
	f.document = slices.Grow(f.document[:0], int(size))[:size]
	binary.LittleEndian.PutUint32(f.document, size)
	_, err = io.ReadFull(f.in, f.document[4:])
	return f.document, err
}

func (f *filter) readWord() (uint32, error) {
	var word [4]byte
	_, err := io.ReadFull(f.in, word[:])
	return binary.LittleEndian.Uint32(word[:]), err
}

func (f *filter) writeWord(word uint32) error { return binary.Write(f.out, binary.LittleEndian, word) }
