package engine

import (
	"errors"
	"slices"
	"strings"
)

// Reason is why a server turned a request down.
type Reason int

// The reasons that checks look for.
const (
	// NeedsTLS is for a client without it.
	NeedsTLS Reason = iota + 1
	// LoginRefused is for a wrong password or an unknown account, and Forbidden for a client that lacks a right.
	LoginRefused
	Forbidden
	// NotPrimary is for a write to a member that takes none.
	NotPrimary
	// Unreplicated is for a write that a member cannot confirm for want of replicas. It may still take effect.
	Unreplicated
)

// Refusal is a driver's error that an engine has recognised.
type Refusal struct {
	Reason Reason
	Err    error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Refused returns a test for a refusal for any of the reasons.
func Refused(reasons ...Reason) func(error) bool {
	return func(err error) bool {
		r, ok := errors.AsType[*Refusal](err)
		return ok && slices.Contains(reasons, r.Reason)
	}
}

// NotListening says whether a dial of the address was refused. It goes by the text, which is all that
// is left of an error that has come through a tunnel.
func NotListening(err error, address string) bool {
	return err != nil && strings.Contains(err.Error(), "dial tcp "+address) && strings.Contains(err.Error(), "connection refused")
}
