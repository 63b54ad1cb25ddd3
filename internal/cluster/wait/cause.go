package wait

import (
	"cmp"
	"errors"
	"strings"
)

// Blame says whose fault a cause is.
type Blame int

// A cause that is Undecided leaves the verdict to the health of the cluster and the host. Cluster includes
// what the harness runs in it.
const (
	Undecided Blame = iota
	Operator
	Cluster
)

// Cause is why something that is waited for does not come.
type Cause struct {
	Text  string
	Blame Blame
	// Certain says that waiting cannot mend it.
	Certain bool
}

func (c *Cause) lead() string {
	switch {
	case c.Text == "":
		return ""
	case c.Certain:
		return c.Text + "; "
	}
	return "likely cause: " + c.Text + "; "
}

type explained struct {
	cause *Cause
	err   error
}

func (e explained) Error() string {
	return e.cause.lead() + strings.ReplaceAll(e.err.Error(), e.cause.lead(), "")
}

func (e explained) Unwrap() error { return e.err }

// Because puts a cause, which may be nil, before an error.
func Because(cause *Cause, err error) error {
	if cause == nil {
		return err
	}
	return explained{cause, err}
}

// BlameCluster says that an error is not the operator's fault, whatever its cause, if it has one, says.
// Only its text is kept, so that no caller takes it for the operator's stall.
func BlameCluster(err error) error {
	cause := *cmp.Or(CauseOf(err), &Cause{})
	cause.Blame = Cluster
	return explained{&cause, errors.New(err.Error())}
}

// CauseOf returns the cause that an error carries, or nil.
func CauseOf(err error) *Cause {
	e, _ := errors.AsType[explained](err)
	return e.cause
}

// Text is an error's text with its cause first and only once, however the error was wrapped and joined.
func Text(err error) string { return Because(CauseOf(err), err).Error() }
