//go:build linux && !audit

package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/host/choice"
	"github.com/assay/assay/internal/orphan"
)

var orphanFormats = map[string]func(*orphan.Report, io.Writer) error{
	"table":      (*orphan.Report).WriteTable,
	"text":       (*orphan.Report).WriteTable,
	"json":       (*orphan.Report).WriteJSON,
	"prometheus": (*orphan.Report).WritePrometheus,
}

type orphansCommand struct {
	Streams
	orphanScope
	format       string
	reclaim, yes bool
	minAge       time.Duration
}

func newOrphansCommand(s Streams) *cobra.Command {
	c := &orphansCommand{Streams: s}
	cmd := &cobra.Command{
		Use:   "orphans [--reclaim [ID...]]",
		Short: "List the PVCs, volumes, backups, backup plans, S3 prefixes and DNS records whose owner is gone",
		Long: `List the PVCs, volumes, backups, backup plans, S3 prefixes and DNS records whose owner is gone.

  assay orphans --kubeconfig kubeconfig --context staging

Exits 1 if any of them was not retained on purpose. --reclaim deletes the orphans, or only the items
whose ids you give. Retained items and DNS records are deleted only by id. Items that have no
ownership marker, or belong to another cluster, are never deleted.`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	c.addFlags(flags)
	flags.StringVarP(&c.format, "output", "o", "table", "print results as table, json or prometheus")
	choice.Offer(flags, "output", "table", "json", "prometheus")
	flags.BoolVar(&c.reclaim, "reclaim", false, "delete the orphans, or only the items whose ids are given")
	flags.BoolVar(&c.yes, "yes", false, "do not ask before deleting")
	flags.DurationVar(&c.minAge, "min-age", 24*time.Hour, "do not delete items that were created or written to within this time")
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		switch {
		case orphanFormats[c.format] == nil:
			return fmt.Errorf("there is no format %q; use table, json or prometheus", c.format)
		case !c.reclaim && (len(ids) > 0 || c.yes || flags.Changed("min-age")):
			return errors.New("ids, --yes and --min-age go only with --reclaim")
		case c.minAge < 0:
			return errors.New("--min-age cannot be negative")
		}
		return c.validate(flags)
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error { return c.run(cmd.Context(), ids) }
	return cmd
}

func (c *orphansCommand) run(ctx context.Context, ids []string) error {
	// The items are most of the heap, and by default it would grow to twice their size.
	defer debug.SetGCPercent(debug.SetGCPercent(50))
	scope, err := c.open(ctx)
	if err != nil {
		return err
	}
	report, err := orphan.Scan(ctx, scope)
	if err != nil {
		return err
	}
	var chosen []orphan.Item
	if c.reclaim {
		if chosen, err = c.choose(report, ids); err != nil {
			return exit(exitUsage, fmt.Errorf("%w\nnothing was deleted", err))
		}
		if err := takeCharge(ctx); err != nil {
			return err
		}
	}
	// What has been deleted is told even when the next delete fails.
	if err := errors.Join(report.Reclaim(ctx, chosen, c.minAge), orphanFormats[c.format](report, c.Out)); err != nil {
		return err
	}
	if left := len(chosen) - len(report.Reclaimed); left > 0 {
		return exit(exitRejected, fmt.Errorf("%d of %d items were kept; their notes say why", left, len(chosen)))
	}
	if report.Count(orphan.Orphaned) > 0 {
		return exit(exitRejected, nil)
	}
	return nil
}

func (c *orphansCommand) choose(report *orphan.Report, ids []string) ([]orphan.Item, error) {
	chosen, err := report.Choose(ids, c.minAge)
	if err != nil {
		return nil, err
	}
	for i := range report.Items {
		if item := &report.Items[i]; len(ids) == 0 && item.State == orphan.Orphaned && item.Remove != nil {
			if why := item.Reclaimable(false, c.minAge); why != nil {
				item.Note = why.Error()
			}
		}
	}
	if c.yes || len(chosen) == 0 {
		return chosen, nil
	}
	if err := orphan.WriteItems(c.Err, chosen); err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(c.Err, "Delete these %d items of %s permanently? Type yes: ", len(chosen), c.where())
	if answer, _ := bufio.NewReader(c.In).ReadString('\n'); strings.TrimSpace(answer) != "yes" {
		return nil, errors.New("--reclaim needs the answer yes, or --yes")
	}
	return chosen, nil
}
