package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/host/sudo"
)

// Reporter renders the reports, by their names, from a run and the files sealed so far.
type Reporter func(run Run, scenarios []Scenario, files fs.FS) (map[string][]byte, error)

// Seal finishes the run and returns it as written. In order, it copies the attempt chain into
// inputs/, writes the files that reports returns, run.json, the attestation and SHA256SUMS, appends
// the end record and moves the latest link. reports may be nil.
//
// Seal sets FormatVersion, ID, Verdict, NotRun, Signer, Earlier and Files, and Started and Seconds
// where they are zero. It rebuilds Scenarios from what WriteScenario wrote, keeping only Requested.
// If it fails before the run is sealed, Abort still ends the attempt. If only the Log fails, Seal
// returns both the run and the error.
func (w *Writer) Seal(run Run, reports Reporter) (Run, error) {
	w.ending.Lock()
	defer w.ending.Unlock()
	if w.closed {
		return Run{}, fmt.Errorf("seal %s: %w", w.Dir(), errClosed)
	}
	w.close()
	run, sum, err := w.seal(run, reports)
	if err != nil {
		return Run{}, fmt.Errorf("seal %s: %w", w.Dir(), err)
	}
	w.ended = true
	return run, errors.Join(w.unlogged, w.recordEnd(record{Verdict: run.Verdict, RunSHA256: sum}), w.out.pointLatest(w.ID()))
}

func (w *Writer) seal(run Run, reports Reporter) (Run, string, error) {
	if err := checkImage(w.start, run); err != nil {
		return run, "", err
	}
	if _, named := run.Image(RoleOperator); w.signer != nil && !named {
		return run, "", errors.New("the run names no operator image to sign for")
	}
	// A key service that has gone away must cost the pass, and not the evidence.
	if w.signer != nil {
		if err := w.signer.try(); err != nil {
			w.signer, run.Keyless = nil, false
			run.Problems = append(list(run.Problems), "the evidence could not be signed: "+err.Error())
		}
	}
	run, scenarios := w.complete(run)
	if err := w.copyChain(&run); err != nil {
		return run, "", err
	}
	var err error
	if run.Files, err = w.listFiles(); err != nil {
		return run, "", err
	}
	run.Verdict = run.Judge()
	if _, run, err = runSchema.encode(run); err != nil {
		return run, "", fmt.Errorf("%s %w", runFile, err)
	}
	if reports != nil {
		files, err := w.writeReports(reports(run, scenarios, sealedFS{w.Dir(), run.Files}))
		if err != nil {
			run.Problems = append(run.Problems, "the reports could not be written: "+err.Error())
			run.Verdict = run.Judge()
		}
		run.Files = sortedFiles(slices.Concat(run.Files, files))
	}
	sum, err := w.writeManifests(run, scenarios)
	return run, sum, err
}

// complete fills in what the Writer knows of the run, and returns its scenarios in order.
func (w *Writer) complete(run Run) (Run, []Scenario) {
	run.FormatVersion, run.ID, run.Signer = FormatVersion, w.ID(), ""
	if w.signer != nil {
		run.Signer = w.signer.Public().ID()
	}
	if run.Started.IsZero() {
		run.Started = w.start.Time
	}
	run.Seconds = cmp.Or(run.Seconds, time.Since(run.Started).Seconds())
	run.Images, run.Preflight, run.Steps = list(run.Images), list(run.Preflight), list(run.Steps)
	run.Cluster.Nodes, run.NotTested, run.Problems = list(run.Cluster.Nodes), list(run.NotTested), list(run.Problems)
	for _, rel := range slices.Sorted(maps.Keys(w.lost)) {
		run.Problems = append(run.Problems, fmt.Sprintf("%s could not be saved: %v", rel, w.lost[rel]))
	}

	names, requested := list(w.start.Scenarios), map[string]bool{}
	for _, s := range run.Scenarios {
		names, requested[s.Scenario] = append(names, s.Scenario), s.Requested
	}
	names = append(names, slices.Sorted(maps.Keys(w.scenarios))...)
	var scenarios []Scenario
	run.Scenarios, run.NotRun = []Summary{}, nil
	for i, name := range names {
		switch s, written := w.scenarios[name]; {
		case slices.Contains(names[:i], name):
		case written:
			scenarios = append(scenarios, s)
			run.Scenarios = append(run.Scenarios, Summary{Scenario: name, Verdict: s.Verdict, Seconds: s.Seconds, Requested: requested[name]})
		default:
			run.NotRun = append(run.NotRun, name)
		}
	}
	return run, scenarios
}

// checkImage makes sure that the attempt was counted against the image that the run tested.
func checkImage(start record, run Run) error {
	for _, image := range run.Images {
		if image.Role == RoleOperator && start.Image != "" && start.Image != image.Manifest {
			return fmt.Errorf("the attempt began for the operator image %s, but the run names %s", start.Image, image.Manifest)
		}
	}
	return nil
}

// copyChain saves the chain as it is now or, if it has been damaged, as it was at the start.
func (w *Writer) copyChain(run *Run) error {
	saved := w.atStart
	err := w.out.withChain(func(now *chain, file *os.File) error {
		if start, ok := now.starts[w.ID()]; !ok || start.Image != w.start.Image {
			return fmt.Errorf("%s has lost this attempt's start record", file.Name())
		}
		saved = now
		return nil
	})
	if err != nil {
		run.Problems = append(run.Problems, "the attempt chain became unusable during the run: "+err.Error())
	}
	run.Earlier = saved.earlier(w.ID())
	return w.put(chainCopy, saved.data)
}

// listFiles hashes what is in the folder, so that files put there by other means are sealed too.
func (w *Writer) listFiles() ([]File, error) {
	folder := os.DirFS(w.Dir())
	var files []File
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == unfinishedDir:
			return fs.SkipDir
		case entry.IsDir():
			return sudo.Give(w.path(path))
		case !entry.Type().IsRegular():
			return fmt.Errorf("%s is not a regular file", path)
		}
		file, err := hashFile(folder, path)
		files = append(files, file)
		return errors.Join(err, checkPath(path), sudo.Give(w.path(path)))
	})
	return sortedFiles(files), err
}

// writeReports writes all of the reports or none, since a failure changes the verdict they state.
func (w *Writer) writeReports(reports map[string][]byte, err error) ([]File, error) {
	if err != nil {
		return nil, err
	}
	var files []File
	for _, rel := range slices.Sorted(maps.Keys(reports)) {
		err := fmt.Errorf("%q is not the name of a report", rel)
		if rel == ReportMarkdown || rel == ReportHTML || rel == ReportJUnit {
			err = w.put(rel, reports[rel])
		}
		if err != nil {
			for _, file := range files {
				err = errors.Join(err, os.Remove(w.path(file.Path)))
			}
			return nil, err
		}
		files = append(files, fileOf(rel, reports[rel]))
	}
	return files, nil
}

// writeManifests writes run.json, its attestation and SHA256SUMS, and returns the hash of the first.
func (w *Writer) writeManifests(run Run, scenarios []Scenario) (string, error) {
	data, run, err := runSchema.encode(run)
	if err != nil {
		return "", fmt.Errorf("%s %w", runFile, err)
	}
	if err := w.put(runFile, data); err != nil {
		return "", err
	}
	self := fileOf(runFile, data)
	files := append(list(run.Files), self)
	if w.signer != nil {
		signatures, err := w.writeSignatures(statementOf(run, scenarios, self.SHA256))
		if err != nil {
			return "", err
		}
		files = append(files, signatures...)
	}
	if err := w.put(sumsFile, formatSums(files)); err != nil {
		return "", err
	}
	if err := os.RemoveAll(w.path(unfinishedDir)); err != nil {
		return "", err
	}
	return self.SHA256, syncDir(w.Dir())
}

// writeSignatures writes the attestation and, if the log takes it, the bundle.
func (w *Writer) writeSignatures(st statement) ([]File, error) {
	envelope, err := w.signer.attest(st)
	if err != nil {
		return nil, err
	}
	files := []File{fileOf(AttestationFile, envelope)}
	if err := w.put(AttestationFile, envelope); err != nil || w.log == nil {
		return files, err
	}
	bundle, err := w.log.Enter(envelope)
	if err == nil {
		err = w.put(BundleFile, bundle)
	}
	if w.unlogged = err; err == nil {
		files = append(files, fileOf(BundleFile, bundle))
	}
	return files, nil
}
