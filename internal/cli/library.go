package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/scenarios"
)

// RunScenarios is 'assay run' for a Go program that brings its own scenarios and prints its own
// result. It takes the same flags, asks for no password, and returns what run.Run does.
func RunScenarios(ctx context.Context, list []scenarios.Scenario, flags []string, binDir string, progress io.Writer) (*run.Result, error) {
	cmd, s := &cobra.Command{}, Streams{In: strings.NewReader(""), Out: progress, Err: progress}
	cmd.SetIn(s.In)
	cmd.SetErr(s.Err)
	f := addRunFlags(cmd, s)
	if err := cmd.ParseFlags(flags); err != nil {
		return nil, fmt.Errorf("%w; the flags are those of 'assay run --help'", err)
	}
	if stray := cmd.Flags().Args(); len(stray) > 0 {
		return nil, fmt.Errorf("%q is not a flag; the scenarios are chosen in Go", stray[0])
	}
	o, err := f.options()
	if err != nil {
		return nil, err
	}
	o.Requested, o.BinDir = true, binDir
	if err := f.suite.adopt(&o, list); err != nil {
		return nil, err
	}
	if err := f.shard.apply(&o); err != nil {
		return nil, err
	}
	return f.execute(ctx, o)
}
