package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"os"
)

// ErrBrokenChain says that a file could be read, and is not a whole attempt chain.
var ErrBrokenChain = errors.New("the attempt chain is broken")

// Attempts is the chain of an output folder, which unlike a run's own copy knows of later attempts.
type Attempts struct{ chain *chain }

// ReadAttempts reads and checks an attempts.jsonl.
func ReadAttempts(path string) (Attempts, error) {
	file, err := os.Open(path)
	if err != nil {
		return Attempts{}, err
	}
	defer file.Close()
	data, err := readLimited(file, maxChainSize)
	if err != nil {
		return Attempts{}, fmt.Errorf("%s: %w", path, err)
	}
	c, err := parseChain(data)
	if err != nil {
		return Attempts{}, fmt.Errorf("%w: %s: %w", ErrBrokenChain, path, err)
	}
	return Attempts{c}, nil
}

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
