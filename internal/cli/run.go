//go:build linux && !audit

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/interrupt"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/runflags"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func newRunCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Test an operator image and write the evidence",
		Long: `Run the named scenarios, or the whole suite, against an operator and write the evidence.

  sudo assay run standalone --subject profile.yaml --operator-image operator.tar

Exits 0 if the run passes, 1 if it fails, 2 for bad input, and 3 if there is no verdict.`,
		ValidArgs: catalog.Names(),
	}
	f := addRunFlags(cmd, s)
	runflags.FailFast(cmd.Flags(), f.Request)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		o, err := f.ForNames(names)
		if err != nil {
			return exit(exitUsage, err)
		}
		result, err := f.execute(cmd.Context(), o)
		if result == nil {
			return err
		}
		err = errors.Join(err, f.out.print(s.Out, result, report.Summary(result.Dir, result.Run, result.Scenarios)))
		return verdictExit(result.Run.Verdict, err)
	}
	return cmd
}

// runFlags are the flags of every command that makes a run.
type runFlags struct {
	*run.Request
	streams Streams
	out     output
}

func addRunFlags(cmd *cobra.Command, s Streams) *runFlags {
	f := &runFlags{Request: run.NewRequest(), streams: s, out: addOutputFlag(cmd)}
	f.AskPassword = func() ([]byte, error) { return s.askPassword(cmd.Context()) }
	runflags.Run(cmd.Flags(), f.Request)
	return f
}

// execute makes the run, showing its progress. Without a result, the error carries the exit code.
func (f *runFlags) execute(ctx context.Context, o run.Options) (*run.Result, error) {
	if err := takeCharge(ctx); err != nil {
		return nil, err
	}
	o.Progress = f.streams.Err
	result, err := run.Run(ctx, o)
	if result == nil {
		return nil, startExit(err)
	}
	return result, err
}

// startExit gives its exit code to what kept a run from starting.
func startExit(err error) error {
	switch {
	case errors.As(err, new(run.InputError)):
		return exit(exitUsage, err)
	case errors.As(err, new(image.Rejection)):
		return exitByType(err)
	}
	return err
}

// verdictExit gives err, which may be nil, the exit code of a verdict.
func verdictExit(verdict evidence.Verdict, err error) error {
	switch verdict {
	case evidence.Pass:
		return err
	case evidence.Fail:
		return exit(exitRejected, err)
	}
	return exit(exitNoVerdict, err)
}

// askPassword reads the signing key's password at the terminal, as cosign does. Without one it is empty.
func (s Streams) askPassword(ctx context.Context) ([]byte, error) {
	in, isFile := s.In.(*os.File)
	if !isFile || !term.IsTerminal(int(in.Fd())) {
		return []byte{}, nil
	}
	// The terminal must get its echo back, even after a signal.
	release, err := interrupt.Hold(ctx)
	if err != nil {
		return nil, err
	}
	state, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	restore := sync.OnceFunc(func() {
		_ = term.Restore(int(in.Fd()), state)
		release()
	})
	defer restore()
	context.AfterFunc(ctx, restore)
	password, err := term.NewTerminal(prompt{in, s.Err}, "").ReadPassword("Password of the private key: ")
	if err != nil {
		return nil, fmt.Errorf("no password was given: %w", err)
	}
	return []byte(password), nil
}

type prompt struct {
	io.Reader
	io.Writer
}
