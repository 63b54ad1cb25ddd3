package image

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Rejection says that an image is not what it claims or was expected to be. An error that is neither
// this nor a SourceError leaves the question open: a registry could not be reached, for example.
type Rejection struct{ error }

func (e Rejection) Unwrap() error { return e.error }

// Rejected makes a Rejection of a check that another package made.
func Rejected(err error) error { return Rejection{err} }

// SourceError says that what the user named is no image at all.
type SourceError struct{ error }

func (e SourceError) Unwrap() error { return e.error }

func reject(format string, args ...any) error { return Rejection{fmt.Errorf(format, args...)} }

func badSource(format string, args ...any) error { return SourceError{fmt.Errorf(format, args...)} }

// notFound reports whether a registry answered that it has no such thing.
func notFound(err error) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && answer.StatusCode == http.StatusNotFound
}
