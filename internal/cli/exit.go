package cli

import (
	"errors"
	"fmt"

	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/patch"
	"github.com/assay/assay/internal/run"
)

const (
	exitRejected    = 1
	exitUsage       = 2
	exitNoVerdict   = 3
	exitInterrupted = 130
)

type exitError struct {
	code int
	err  error
}

// exit gives err an exit code; without one it means that there is no verdict. err is nil when the
// command has already said why.
func exit(code int, err error) error { return &exitError{code: code, err: err} }

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// exitByType gives its exit code to an error whose type says that the input is bad, or is rejected.
func exitByType(err error) error {
	switch {
	case errors.As(err, new(run.InputError)), errors.As(err, new(patch.InputError)), errors.As(err, new(image.SourceError)):
		return exit(exitUsage, err)
	case errors.As(err, new(patch.Rejection)), errors.As(err, new(image.Rejection)):
		return exit(exitRejected, err)
	}
	return err
}
