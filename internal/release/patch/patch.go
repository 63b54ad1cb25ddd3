// Package patch builds a patched image of a Go operator, and records how it was made.
package patch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/sudo"
	"github.com/assay/assay/internal/image"
)

// The files that Run writes.
const (
	ArchiveFile    = "image.tar"
	ProvenanceFile = "provenance.json"
)

// InputError is a fault in the patch file or in what it names.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Rejection says that the patches were not shown to mend the program.
type Rejection struct{ error }

func (e Rejection) Unwrap() error { return e.error }

func badInput(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

func reject(format string, args ...any) error { return Rejection{fmt.Errorf(format, args...)} }

type job struct {
	*Plan
	// scratch holds the copies and the program, and staging the results until they are whole.
	scratch, staging, out string

	env       []string
	committed time.Time
	baseImage *image.Image
	stored    *image.Base
	unpatched string
	firstTest testRun
	record    evidence.Provenance
}

// Run tests and builds the patched source, and writes the image and its record into the folder out.
// It writes both or neither, and never replaces an earlier result. It calls step as each step begins.
func (p *Plan) Run(ctx context.Context, out string, step func(string)) (evidence.Provenance, error) {
	j := &job{Plan: p, out: out}
	defer j.cleanUp()
	for _, s := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"check the source", j.begin},
		{"verify the base image", j.openBase},
		{"test before the patches", j.testBefore},
		{"test after the patches", j.testAfter},
		{"build the program", j.build},
		{"write and verify the image", j.writeImage},
	} {
		step(s.name)
		if err := s.do(ctx); err != nil {
			return evidence.Provenance{}, err
		}
	}
	err := j.deliver()
	return j.record, err
}

func (j *job) begin(ctx context.Context) (err error) {
	for _, program := range []string{"git", "go"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing: install it and put it on PATH", program)
		}
	}
	for _, name := range []string{ArchiveFile, ProvenanceFile} {
		if _, err := os.Lstat(filepath.Join(j.out, name)); err == nil {
			return badInput("%s exists and may have been qualified; remove it, or give another --out", filepath.Join(j.out, name))
		}
	}
	if j.committed, err = j.checkSource(ctx); err != nil {
		return err
	}
	if err = sudo.MkdirAll(j.out); err == nil {
		j.staging, err = os.MkdirTemp(j.out, ".partial-")
	}
	if err != nil {
		return badInput("--out: %w", err)
	}
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		j.scratch, err = os.MkdirTemp(temp, "assay-patch-")
	}
	if err != nil {
		return err
	}
	j.env, err = goEnv(ctx, j.scratch)
	return err
}

func (j *job) cleanUp() {
	for _, dir := range []string{j.scratch, j.staging} {
		if dir != "" {
			_ = os.RemoveAll(dir)
		}
	}
}

func (j *job) openBase(ctx context.Context) (err error) {
	source, digest := j.base()
	if j.baseImage, err = image.Resolve(ctx, source); err != nil {
		return fmt.Errorf("image.base: %w", err)
	}
	if pin := j.baseImage.Pin; digest != pin.Manifest && digest != pin.Index {
		return reject("image.base: %s has the digest %s, not %s", source, pin.Manifest, digest)
	}
	store, err := image.Open(j.scratch)
	if err != nil {
		return err
	}
	j.stored, err = store.Base(ctx, j.baseImage, j.Image.Replace)
	return err
}

// newCopy gives each use a copy of its own, since a test may write into the source.
func (j *job) newCopy(ctx context.Context, at stage) (module, error) {
	parent, err := os.MkdirTemp(j.scratch, string(at))
	if err != nil {
		return module{}, err
	}
	root := filepath.Join(parent, "source")
	return module{tool{"go", filepath.Join(root, j.Source.Module), j.env}, root}, j.copySource(ctx, root, at)
}

func (j *job) testBefore(ctx context.Context) error {
	m, err := j.newCopy(ctx, before)
	if err != nil {
		return err
	}
	if j.unpatched, err = m.fingerprint(ctx, j.Build); err != nil {
		return fmt.Errorf("compiling %s before the patches: %w", j.Build.Package, err)
	}
	if j.firstTest, err = m.test(ctx, j.Regression, j.Build); err != nil {
		return err
	}
	return judgeBefore(j.firstTest)
}

func (j *job) testAfter(ctx context.Context) error {
	m, err := j.newCopy(ctx, after)
	if err != nil {
		return err
	}
	run, err := m.test(ctx, j.Regression, j.Build)
	if err != nil {
		return err
	}
	j.record.Regression = evidence.Regression{Package: j.Regression.Package, Run: j.Regression.Run, Files: describe(j.testFiles)}
	j.record.Regression.Cases, err = judgeAfter(j.firstTest, run)
	return err
}

func (j *job) program() string { return filepath.Join(j.scratch, "program") }

func (j *job) build(ctx context.Context) error {
	m, err := j.newCopy(ctx, release)
	if err != nil {
		return err
	}
	patched, err := m.fingerprint(ctx, j.Build)
	if err != nil {
		return fmt.Errorf("compiling %s after the patches: %w", j.Build.Package, err)
	}
	if patched == j.unpatched {
		return reject("the patches change nothing that %s is built from, so the image would not have the fix", j.Build.Package)
	}
	if j.record.GoVersion, err = m.build(ctx, j.Build, j.program()); err != nil {
		return err
	}
	j.record.Binary, err = describeFile(j.Image.Replace, j.program())
	return err
}

func (j *job) writeImage(ctx context.Context) error {
	path := filepath.Join(j.staging, ArchiveFile)
	err := create(path, func(w io.Writer) error { return j.stored.Derive(ctx, j.program(), j.committed, w) })
	if err != nil {
		return err
	}
	pin, err := image.Verify(ctx, path, image.VerifyOptions{Base: j.baseImage, Replaced: j.Image.Replace, SHA256: j.record.Binary.SHA256})
	if err != nil {
		return err
	}
	j.record.Manifest, j.record.Config = pin.Manifest, pin.Config
	j.record.Archive, err = describeFile(ArchiveFile, path)
	return err
}

// deliver writes the record, and moves it and the image into place.
func (j *job) deliver() error {
	r, base := &j.record, j.baseImage.Pin
	r.FormatVersion, r.Repository, r.Commit = evidence.FormatVersion, j.Source.Repository, j.Source.Commit
	r.Package, r.BuildFlags, r.Patches = j.Build.Package, j.Build.flags(), describe(j.patches)
	r.Base = evidence.Image{Role: "base", Reference: base.Reference, Index: base.Index, Manifest: base.Manifest, Config: base.Config}
	data, err := r.Encode()
	if err != nil {
		return fmt.Errorf("the provenance record %w", err)
	}
	err = create(filepath.Join(j.staging, ProvenanceFile), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	// Unlike a rename, a link fails if another run has got there first.
	place := func(name string) error { return os.Link(filepath.Join(j.staging, name), filepath.Join(j.out, name)) }
	if err := place(ArchiveFile); err != nil {
		return err
	}
	if err := place(ProvenanceFile); err != nil {
		return errors.Join(err, os.Remove(filepath.Join(j.out, ArchiveFile)))
	}
	return nil
}

func create(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close(), sudo.Give(path))
}

func describe(inputs []input) []evidence.File {
	files := []evidence.File{}
	for _, in := range inputs {
		files = append(files, evidence.File{Path: in.name, Size: int64(len(in.data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(in.data))})
	}
	return files
}

func describeFile(name, path string) (evidence.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return evidence.File{}, err
	}
	defer file.Close()
	hash, size, err := v1.SHA256(file)
	return evidence.File{Path: name, Size: size, SHA256: hash.Hex}, err
}
