package evidence

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/host/sudo"
)

// Attempt is what a run sets out to do. It is recorded before anything can go wrong.
type Attempt struct {
	// Image is the operator image's manifest digest. Attempts are counted by it.
	Image string
	// Scenarios are those to be run. The run cannot pass unless each of them leaves evidence.
	Scenarios []string
	// Signer signs the run, whatever its verdict. Without one the run is only hashed.
	Signer *Signer
	// Log, if set with Signer, gets the signed envelope, and its answer is sealed as BundleFile.
	Log Log
}

// Log is a transparency log.
type Log interface {
	// Enter records a DSSE envelope, and returns a Sigstore bundle with the proof of that.
	Enter(envelope []byte) (bundle []byte, err error)
}

// Writer writes one run's folder. It is safe for concurrent use.
type Writer struct {
	out     outDir
	start   record
	atStart *chain
	signer  *Signer
	log     Log
	reserve reserve

	// ending lets writes run side by side, and Seal and Abort run alone. It guards closed and ended.
	ending sync.RWMutex
	closed bool // no more files are taken
	ended  bool // the end record has been written, or the run is sealed
	// unlogged is why the sealed run has no bundle.
	unlogged error

	mu        sync.Mutex
	temps     int
	pending   map[string]*pendingFile
	lost      map[string]error
	scenarios map[string]Scenario
}

var errClosed = errors.New("the run has ended")

// Begin makes a new run's folder under out and appends the attempt's start record to the chain.
// The caller ends it with Seal or Abort. Under sudo, all that it makes belongs to the invoking user.
func Begin(out string, attempt Attempt) (*Writer, error) {
	if out == "" {
		return nil, errors.New("no output folder was given")
	}
	for i, name := range attempt.Scenarios {
		if err := checkScenarioName(name); err != nil {
			return nil, err
		}
		if slices.Contains(attempt.Scenarios[:i], name) {
			return nil, fmt.Errorf("scenario %s is named twice", name)
		}
	}
	out, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	w := &Writer{
		out:       outDir{path: out},
		start:     record{Event: eventStart, ID: newID(now), Time: now, Image: attempt.Image, Scenarios: slices.Clone(attempt.Scenarios)},
		signer:    attempt.Signer,
		log:       attempt.Log,
		pending:   map[string]*pendingFile{},
		lost:      map[string]error{},
		scenarios: map[string]Scenario{},
	}
	if err := w.begin(); err != nil {
		return nil, fmt.Errorf("begin a run in %s: %w", out, err)
	}
	return w, nil
}

func (w *Writer) begin() error {
	if err := sudo.MkdirAll(w.out.path); err != nil {
		return err
	}
	if err := os.Mkdir(w.Dir(), 0o755); err != nil {
		return err
	}
	err := errors.Join(sudo.Give(w.Dir()), sudo.MkdirAll(w.path(unfinishedDir)))
	if err == nil {
		w.atStart, err = w.out.append(w.start)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(w.Dir()))
	}
	w.reserve.take(w.path(unfinishedDir + "/reserve"))
	return nil
}

func newID(now time.Time) string {
	var random [4]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return fmt.Sprintf("%s-%x", now.Format("20060102-150405"), random)
}

// ID returns the run's id, which names its folder and is a valid Kubernetes label value.
func (w *Writer) ID() string { return w.start.ID }

// Dir returns the absolute path of the run's folder.
func (w *Writer) Dir() string { return filepath.Join(w.out.path, w.ID()) }

func (w *Writer) path(rel string) string { return filepath.Join(w.Dir(), filepath.FromSlash(rel)) }

// WriteFile adds a file at the slash-separated path rel, as Create does.
func (w *Writer) WriteFile(rel string, data []byte) error {
	file, err := w.Create(rel)
	if err != nil {
		return err
	}
	_, _ = file.Write(data) // Close reports the error
	return file.Close()
}

// Create starts a file at the slash-separated path rel, which appears there only once Close
// succeeds. A path can be written once; after that the error is fs.ErrExist. A file that could
// not be written, or is still open at Seal, is dropped and becomes one of the run's Problems.
func (w *Writer) Create(rel string) (io.WriteCloser, error) {
	if err := checkPath(rel); err != nil {
		return nil, err
	}
	if reserved(rel) {
		return nil, fmt.Errorf("the path %q is reserved by the evidence format", rel)
	}
	w.ending.RLock()
	defer w.ending.RUnlock()
	if w.closed {
		return nil, fmt.Errorf("write %s: %w", rel, errClosed)
	}
	file, err := w.open(rel)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// WriteScenario writes a scenario's evidence, with the verdict that Judge gives it. A measurement
// that is not a finite number is left out, because JSON cannot hold it.
func (w *Writer) WriteScenario(s Scenario) error {
	if err := checkScenarioName(s.Scenario); err != nil {
		return err
	}
	rel := s.Scenario + scenarioSuffix
	w.ending.RLock()
	defer w.ending.RUnlock()
	if w.closed {
		return fmt.Errorf("write %s: %w", rel, errClosed)
	}
	data, s, err := scenarioSchema.encode(s.normalized())
	if err != nil {
		return w.lose(rel, err)
	}
	if err := w.putVital(rel, data); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.scenarios[s.Scenario] = s
	return nil
}

func (s Scenario) normalized() Scenario {
	s.Verdict = s.Judge()
	s.Steps, s.Checks, s.Faults = list(s.Steps), list(s.Checks), list(s.Faults)
	s.Inputs = Inputs{Before: list(s.Inputs.Before), After: list(s.Inputs.After)}
	for i := range s.Faults {
		s.Faults[i].Proofs = list(s.Faults[i].Proofs)
	}
	s.Measurements = slices.DeleteFunc(list(s.Measurements), func(m Measurement) bool {
		return math.IsNaN(m.Value) || math.IsInf(m.Value, 0)
	})
	return s
}

// list returns a copy that is never nil, and so is never written as null.
func list[T any](items []T) []T { return append([]T{}, items...) }

// Abort ends an attempt that got no sealed run, and records why. Its files stay, marked as
// unfinished. Once the attempt has ended Abort does nothing, so it can be deferred.
func (w *Writer) Abort(reason string) error {
	w.ending.Lock()
	defer w.ending.Unlock()
	if w.ended {
		return nil
	}
	w.close()
	// A failure that was observed must count against the image even though no run was sealed.
	verdict := Inconclusive
	for _, s := range w.scenarios {
		if s.Verdict == Fail {
			verdict = Fail
		}
	}
	err := w.recordEnd(record{Verdict: verdict, Reason: reason})
	w.ended = err == nil
	return err
}

// close stops taking files, and drops those that are still open.
func (w *Writer) close() {
	w.closed = true
	for _, file := range w.pending {
		_ = file.drop(errors.New("it was still open when the run ended"))
	}
	w.reserve.release()
}

func (w *Writer) recordEnd(end record) error {
	end.Event, end.ID, end.Time, end.Image = eventEnd, w.ID(), time.Now().UTC(), w.start.Image
	_, err := w.out.append(end)
	return err
}
