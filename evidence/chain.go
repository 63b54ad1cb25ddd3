package evidence

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

type event string

const (
	eventStart event = "start"
	eventEnd   event = "end"
)

// record is one line of attempts.jsonl.
type record struct {
	FormatVersion int       `json:"formatVersion"`
	Previous      string    `json:"previous" jsonschema:"SHA-256 of all bytes of the file before this line"`
	Event         event     `json:"event"`
	ID            string    `json:"id" jsonschema:"the run's id, which names its folder"`
	Time          time.Time `json:"time"`
	Image         string    `json:"image,omitempty" jsonschema:"digest of the operator image"`
	Scenarios     []string  `json:"scenarios,omitempty" jsonschema:"start: the scenarios to be run"`
	Verdict       Verdict   `json:"verdict,omitempty" jsonschema:"end: the attempt's verdict"`
	RunSHA256     string    `json:"runSHA256,omitempty" jsonschema:"end: SHA-256 of the sealed run.json"`
	Reason        string    `json:"reason,omitempty" jsonschema:"end: why no run was sealed"`
}

// chain is the content of an attempts.jsonl.
//
// A record hashes all that precedes it, not just the line before. A line torn by a crash can so
// stay where it is: the next record covers it and still vouches for the records before it.
type chain struct {
	data   []byte
	order  []string
	starts map[string]record
	ends   map[string]record
	// foreign is about the first line that Assay cannot have written. Release 0.1.0 appended to such
	// files, so a run's sealed copy may have one. The chain of an output folder may not.
	foreign error
	// endsTorn says that no record vouches for the last line, which is torn.
	endsTorn bool
}

func parseChain(data []byte) (*chain, error) {
	c := &chain{data: data, starts: map[string]record{}, ends: map[string]record{}}
	before, number := sha256.New(), 0
	for line := range bytes.Lines(data) {
		number++
		// No proper prefix of a JSON object is valid JSON, so a torn line is never taken for a record.
		previous, whole := hex.EncodeToString(before.Sum(nil)), json.Valid(line)
		c.endsTorn = !whole
		if c.foreign == nil && (bytes.ContainsRune(line, '\r') || !whole && !isTorn(line, previous)) {
			c.foreign = fmt.Errorf("line %d %s", number, foreignLine(line))
		}
		if whole {
			if err := c.read(line, previous); err != nil {
				return nil, cmp.Or(c.foreign, fmt.Errorf("line %d %w", number, err))
			}
		}
		before.Write(line)
	}
	return c, nil
}

func (c *chain) read(line []byte, previous string) error {
	rec, err := recordSchema.decode(line)
	if err != nil {
		return err
	}
	if rec.Previous != previous {
		return errors.New("breaks the chain: the lines before it were changed, removed or reordered")
	}
	return c.note(rec)
}

func (c *chain) note(rec record) error {
	_, started := c.starts[rec.ID]
	_, ended := c.ends[rec.ID]
	switch {
	case rec.Event == eventStart && started:
		return fmt.Errorf("starts the attempt %q a second time", rec.ID)
	case rec.Event == eventStart:
		c.starts[rec.ID] = rec
		c.order = append(c.order, rec.ID)
	case !started || ended:
		return fmt.Errorf("ends the attempt %q, which is not under way", rec.ID)
	case rec.Verdict == "":
		return fmt.Errorf("ends the attempt %q without a verdict", rec.ID)
	default:
		c.ends[rec.ID] = rec
	}
	return nil
}

// extend links rec to the chain and returns the bytes to append to its file.
func (c *chain) extend(rec record) ([]byte, error) {
	if c.foreign != nil {
		return nil, fmt.Errorf("%w; restore the file, or use another output folder", c.foreign)
	}
	if err := c.note(rec); err != nil {
		return nil, fmt.Errorf("the new record %w", err)
	}
	size := len(c.data)
	if size > 0 && c.data[size-1] != '\n' {
		c.data = append(c.data, '\n')
	}
	rec.FormatVersion, rec.Previous = FormatVersion, hashOf(c.data)
	line, err := json.Marshal(rec)
	if err != nil {
		return nil, err
	}
	c.data = append(append(c.data, line...), '\n')
	return c.data[size:], nil
}

// earlier lists the attempts on the same image that began before id and have not passed.
func (c *chain) earlier(id string) []Outcome {
	var outcomes []Outcome
	for _, other := range c.order {
		if other == id {
			break
		}
		start, verdict := c.starts[other], c.ends[other].Verdict
		if start.Image != "" && start.Image == c.starts[id].Image && verdict != Pass {
			outcomes = append(outcomes, Outcome{ID: other, Started: start.Time, Verdict: verdict})
		}
	}
	return outcomes
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// ErrBrokenChain says that a file could be read, and is not a whole attempt chain.
var ErrBrokenChain = errors.New("the attempt chain is broken")

// Attempts is the chain of an output folder, which unlike a run's own copy knows of later attempts.
type Attempts struct{ chain *chain }

// ReadAttempts reads and checks an attempts.jsonl. It must hold a record, and besides records only lines
// that a crash has torn.
func ReadAttempts(path string) (Attempts, error) {
	file, err := os.Open(path)
	if err != nil {
		return Attempts{}, err
	}
	defer file.Close()
	return ReadAttemptsFrom(file, path)
}

// ReadAttemptsFrom is ReadAttempts for a file that is open. Errors name it as path.
func ReadAttemptsFrom(file io.Reader, path string) (Attempts, error) {
	data, err := readLimited(file, maxChainSize)
	if err != nil {
		return Attempts{}, fmt.Errorf("%s: %w", path, err)
	}
	c, err := parseChain(data)
	switch {
	case err != nil:
	case c.foreign != nil:
		err = c.foreign
	case len(data) == 0:
		err = errors.New("it is empty, as after a failed download or a lost cache")
	case len(c.order) == 0:
		err = errors.New("it has no whole record, as when a copy is cut short")
	}
	if err != nil {
		return Attempts{}, fmt.Errorf("%w: %s: %w", ErrBrokenChain, path, err)
	}
	return Attempts{c}, nil
}

// EndsTorn reports whether the last line is torn. A crash leaves that, but so does a copy that was cut short.
func (a Attempts) EndsTorn() bool { return a.chain.endsTorn }

// Starts reports whether the chain has the start of the attempt with this id.
func (a Attempts) Starts(id string) bool {
	_, ok := a.chain.starts[id]
	return ok
}

// Holds returns an error unless the chain continues the intact run's own copy, and ends its attempt
// with that very run.
func (a Attempts) Holds(v Verification) error {
	end, ended := a.chain.ends[v.Run.ID]
	switch {
	case len(v.chain) == 0 || !bytes.HasPrefix(a.chain.data, v.chain):
		return errors.New("it does not begin with the copy that the run sealed, so it was cut or rewritten")
	case !ended:
		return errors.New("it lacks the run's end record, so it was cut or is an old copy")
	case end.RunSHA256 != v.runSHA256 || end.Verdict != v.Run.Verdict:
		return fmt.Errorf("it ends the attempt with another %s or verdict (%s)", runFile, end.Verdict)
	}
	return nil
}

// On lists every attempt on the operator image with this manifest digest, in the order of their starts.
func (a Attempts) On(image string) []Outcome {
	var outcomes []Outcome
	for _, id := range a.chain.order {
		if start := a.chain.starts[id]; start.Image == image {
			outcomes = append(outcomes, Outcome{ID: id, Started: start.Time, Verdict: a.chain.ends[id].Verdict})
		}
	}
	return outcomes
}
