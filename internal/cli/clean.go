//go:build linux && !audit

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kind"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/runflags"
)

func newCleanCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove what crashed or killed runs left behind",
		Long: `Remove what crashed or killed runs left behind.

  sudo assay clean
  assay clean --cluster attach --context staging

This removes the folders and cgroups of labs, or kind clusters. On an attached cluster it undoes the
runs' faults and deletes the objects that they created. The only finalizer that it removes is Assay's own.`,
		Args: cobra.NoArgs,
	}
	r, out := run.NewRequest(), addOutputFlag(cmd)
	runflags.Cluster(cmd.Flags(), r)
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "give up after this long, and say what blocks the clean-up")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := r.Target()
		if err := cmp.Or(run.CheckTimeout(*timeout), err); err != nil {
			return exit(exitUsage, err)
		}
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), *timeout, fmt.Errorf("the clean-up reached its --timeout of %s", *timeout))
		defer cancel()
		result, err := clean(ctx, target)
		text := cleanText(result, target)
		if text == "" {
			if err != nil {
				return err
			}
			text = "nothing to remove\n"
		}
		result.Removed = append([]string{}, result.Removed...)
		return errors.Join(err, out.print(s.Out, result, text))
	}
	return cmd
}

func clean(ctx context.Context, target run.Target) (result attach.Cleaned, err error) {
	switch target.Cluster {
	case run.Attach:
		return attach.Clean(ctx, target.Config)
	case run.Kind:
		var cache string
		if cache, err = toolchain.CacheDir(); err == nil {
			result.Removed, result.Alive, err = kind.Clean(cache)
		}
	default:
		result.Removed, err = lab.Clean(ctx)
	}
	return result, err
}

func cleanText(result attach.Cleaned, target run.Target) string {
	if target.OnLab() && len(result.Removed) > 0 {
		return "removed the leftovers of these labs: " + strings.Join(result.Removed, ", ") + "\n"
	}
	var text strings.Builder
	list := func(what string, items []string) {
		for _, item := range items {
			fmt.Fprintln(&text, what, report.Lines(item))
		}
	}
	list("healed", result.Healed)
	list("removed", result.Removed)
	list("kept", result.Kept)
	list("still running, so not removed:", result.Alive)
	return text.String()
}
