package check

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/assay/assay/evidence"
)

// HistoryFile is the name of a history inside its scenario's folder.
const HistoryFile = "history.jsonl"

const (
	historyVersion = 1
	// maxHistoryLine leaves room for a member's state after millions of writes.
	maxHistoryLine = 64 << 20
)

// historyLine is one line of a saved history. Exactly one field is set.
type historyLine struct {
	Header    *historyHeader `json:"history,omitempty"`
	Operation *Operation     `json:"operation,omitempty"`
	Fault     *FaultWindow   `json:"fault,omitempty"`
	Final     *MemberState   `json:"final,omitempty"`
}

type historyHeader struct {
	Version int       `json:"version"`
	Started time.Time `json:"started"`
	// Records counts the lines that follow, so that a file cut short is not judged as a whole one.
	Records int `json:"records"`
	// These are left out unless the promise is asynchronous.
	Promise    evidence.Promise `json:"promise,omitzero"`
	Replicated []time.Duration  `json:"replicated,omitempty"`
}

// WriteHistory saves a history as JSON lines.
func WriteHistory(w io.Writer, h History) error {
	records := len(h.Operations) + len(h.Faults) + len(h.Final)
	if !h.asynchronous() {
		h.Promise, h.Replicated = evidence.Promise{}, nil
	}
	lines := []historyLine{{Header: &historyHeader{historyVersion, h.Started.UTC(), records, h.Promise, h.Replicated}}}
	for i := range h.Operations {
		lines = append(lines, historyLine{Operation: &h.Operations[i]})
	}
	for i := range h.Faults {
		lines = append(lines, historyLine{Fault: &h.Faults[i]})
	}
	for i := range h.Final {
		lines = append(lines, historyLine{Final: &h.Final[i]})
	}
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// LoadHistory reads the history in a scenario's folder.
func LoadHistory(folder fs.FS) (History, error) {
	file, err := openRecording(folder, HistoryFile, maxRecording)
	if err != nil {
		return History{}, err
	}
	defer file.Close()
	return ReadHistory(file)
}

// ReadHistory loads what WriteHistory saved, and refuses a history that no clients could have made.
func ReadHistory(r io.Reader) (History, error) {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxHistoryLine)
	reader := historyReader{written: map[int64]bool{}}
	lines := 0
	for scanner.Scan() {
		lines++
		if err := reader.add(scanner.Bytes()); err != nil {
			return History{}, fmt.Errorf("line %d: %w", lines, err)
		}
	}
	switch {
	case scanner.Err() != nil:
		return History{}, fmt.Errorf("line %d: %w", lines+1, scanner.Err())
	case reader.header == nil:
		return History{}, errors.New("the history is empty")
	case reader.header.Records != lines-1:
		return History{}, fmt.Errorf("the header announces %d records, but %d follow", reader.header.Records, lines-1)
	}
	return reader.history, nil
}

type historyReader struct {
	header  *historyHeader
	history History
	written map[int64]bool
}

func (r *historyReader) add(text []byte) error {
	var line historyLine
	decoder := json.NewDecoder(bytes.NewReader(text))
	if r.header != nil { // The header of a newer version may have new fields.
		decoder.DisallowUnknownFields()
	}
	if err := decoder.Decode(&line); err != nil {
		return fmt.Errorf("not a record: %w", err)
	}
	switch {
	case decoder.More():
		return errors.New("text follows the record")
	case r.header == nil:
		return r.begin(line.Header)
	case line.Operation != nil && line == historyLine{Operation: line.Operation}:
		return r.addOperation(*line.Operation)
	case line.Fault != nil && line == historyLine{Fault: line.Fault}:
		if line.Fault.End < line.Fault.Start {
			return errors.New("the fault ends before it starts")
		}
		r.history.Faults = append(r.history.Faults, *line.Fault)
	case line.Final != nil && line == historyLine{Final: line.Final}:
		r.history.Final = append(r.history.Final, *line.Final)
	default:
		return errors.New(`want exactly one of "operation", "fault" and "final"`)
	}
	return nil
}

func (r *historyReader) begin(header *historyHeader) error {
	if header == nil {
		return errors.New("the header is missing")
	}
	if header.Version != historyVersion {
		return fmt.Errorf("the history has version %d, and this Assay reads version %d", header.Version, historyVersion)
	}
	if p := header.Promise; p.MaxLostWrites < 0 || p.Replication != evidence.Asynchronous && p != (evidence.Promise{}) {
		return fmt.Errorf("unknown promise %q with the limit %d", p.Replication, p.MaxLostWrites)
	}
	r.header, r.history = header, History{Started: header.Started, Promise: header.Promise, Replicated: header.Replicated}
	return nil
}

func (r *historyReader) addOperation(op Operation) error {
	switch {
	case op.Kind != OpWrite && op.Kind != OpRead:
		return fmt.Errorf("unknown kind %q", op.Kind)
	case op.Outcome != Confirmed && op.Outcome != Failed && op.Outcome != Ambiguous:
		return fmt.Errorf("unknown outcome %q", op.Outcome)
	case op.End < op.Start:
		return errors.New("the operation ends before it starts")
	case op.Kind == OpWrite && r.written[op.Value]:
		return fmt.Errorf("value %d is written twice", op.Value)
	}
	if op.Kind == OpWrite {
		r.written[op.Value] = true
	}
	r.history.Operations = append(r.history.Operations, op)
	return nil
}
