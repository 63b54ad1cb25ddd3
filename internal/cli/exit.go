package cli

import "fmt"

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
