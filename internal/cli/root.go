// Package cli is the command line of assay.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/assay/assay/internal/host/choice"
	"github.com/assay/assay/internal/host/interrupt"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/report"
	"github.com/spf13/cobra"
)

// Streams are a command's standard streams. Results go to Out and progress to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

func commands(s Streams) []*cobra.Command {
	audits := auditCommands(s)
	for _, cmd := range audits {
		watchRepeats(cmd)
	}
	return slices.Concat(harnessCommands(s), audits, []*cobra.Command{newVersionCommand(s)})
}

// auditCommands judge evidence and images, on any system.
func auditCommands(s Streams) []*cobra.Command {
	reportCommand := newReportCommand(s)
	choice.Offer(reportCommand.Flags(), "format", slices.Sorted(maps.Keys(reportFiles))...)
	return []*cobra.Command{
		newVerifyCommand(s),
		reportCommand,
		newDiffCommand(s),
		newGateCommand(s),
		group("image", "Verify an image, or publish one that passes the gate", newImageVerifyCommand(s), newPublishCommand(s)),
	}
}

// group returns a command that only holds others.
func group(name, short string, members ...*cobra.Command) *cobra.Command {
	var names []string
	for _, member := range members {
		names = append(names, member.Name())
	}
	// Without Args and RunE, a mistyped subcommand would print the help and exit 0.
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return exit(exitUsage, errors.New("give a command: "+english.WordSeries(names, "or")))
	}}
	cmd.AddCommand(members...)
	return cmd
}

func newRoot(s Streams) *cobra.Command {
	root := &cobra.Command{
		Use:           "assay",
		Short:         "Test whether the image of a Kubernetes database operator is fit to release",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	version := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		// Cobra passes over an empty name and all after --, so 'assay -- gate' would exit 0.
		case len(args) > 0:
			return exit(exitUsage, cobra.NoArgs(root, args))
		case *version:
			_, err := io.WriteString(s.Out, thisVersion().text())
			return err
		}
		return root.Help()
	}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	root.AddCommand(commands(s)...)
	addCompletions(root)
	addHelp(root)
	return root
}

// Run executes one command line and returns its exit code. After a signal the command may still be
// running, so the caller must end the process.
func Run(args []string, s Streams) int {
	interrupted, err := interrupt.Watch(func(ctx context.Context) error { return execute(ctx, args, s) })
	switch {
	case err == nil:
		return 0
	case errors.Is(err, interrupt.ErrAbandoned):
		return exitInterrupted // without a word, since stderr may be what blocks
	}
	code := exitNoVerdict
	if coded, ok := errors.AsType[*exitError](err); ok {
		code, err = coded.code, coded.err
	}
	if interrupted {
		code = exitInterrupted
	}
	if err != nil {
		_, _ = fmt.Fprintln(s.Err, "assay:", report.Lines(err.Error()))
	}
	return code
}

func execute(ctx context.Context, args []string, s Streams) error {
	root := newRoot(s)
	// Cobra reports bad flags and arguments before this hook, which tells them from a command's own errors.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := refuseRepeats(cmd.Flags())
		started = err == nil
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started && !errors.As(err, new(*exitError)) {
		return exit(exitUsage, fmt.Errorf("%w\nsee '%s --help'", err, cmd.CommandPath()))
	}
	return err
}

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
	case errors.As(err, new(image.SourceError)):
		return exit(exitUsage, err)
	case errors.As(err, new(image.Rejection)):
		return exit(exitRejected, err)
	}
	return err
}

// output prints a result in the format of -o.
type output struct{ format *string }

func addOutputFlag(cmd *cobra.Command) output {
	return output{choice.Output(cmd.Flags(), "text", "json")}
}

// print writes result as JSON when that was asked for, and text otherwise.
func (o output) print(w io.Writer, result any, text string) error {
	if *o.format == "json" {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(result)
	}
	_, err := io.WriteString(w, text)
	return err
}
