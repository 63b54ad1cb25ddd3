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
		Short: "Remove what runs that are no longer alive have left",
		Long: "Remove what runs that are no longer alive have left: the folders and cgroups of labs, kind clusters, " +
			"or, on an attached cluster, their faults and the objects that they made. No finalizer is ever stripped.",
		Example: "  sudo assay clean\n  assay clean --cluster attach --context staging",
		Args:    cobra.NoArgs,
	}
	r, out := run.NewRequest(), addOutputFlag(cmd)
	runflags.Cluster(cmd.Flags(), r)
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "give up, and say what is in the way, after this long")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := r.Target()
		if err := cmp.Or(run.CheckTimeout(*timeout), err); err != nil {
			return exit(exitUsage, err)
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), *timeout, fmt.Errorf("the --timeout of %s passed", *timeout))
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
		return "removed what was left of: " + strings.Join(result.Removed, ", ") + "\n"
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
	list("still alive, and left alone:", result.Alive)
	return text.String()
}
