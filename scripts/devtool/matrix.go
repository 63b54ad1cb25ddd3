package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/defects"
)

// missed returns nil only when the defect's own check failed. Any other failure is no reproduction.
func missed(d defects.Defect, scenarios []evidence.Scenario, exitCode int) error {
	for _, s := range scenarios {
		for _, c := range s.Checks {
			switch {
			case s.Scenario != d.Scenario || c.ID != d.Check:
			case c.Verdict != evidence.Fail:
				return fmt.Errorf("its check is %s, and the scenario %s", c.Verdict, s.Verdict)
			case exitCode != 1:
				return fmt.Errorf("its check failed, but assay exited %d", exitCode)
			default:
				return nil
			}
		}
	}
	return errors.New("its check was never made")
}

// reproduce runs one defect's scenario on an image with it alone, and succeeds if that shows the defect.
func reproduce(ctx context.Context, args []string) error {
	if err := need(args, 1, "DEFECT=NAME"); err != nil {
		return err
	}
	d, err := defects.Find(inRepo(), args[0])
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", d.Name, d.Summary)
	d.Image = d.Name
	o, err := runsOf([]defects.Defect{d})[0].run(ctx, os.Stderr, args[1:]...)
	if err != nil {
		return err
	}
	fmt.Print(o.summary())
	if err := missed(d, o.Scenarios, o.state.ExitCode()); err != nil {
		return fmt.Errorf("%s was not reproduced: %w", d.Name, err)
	}
	fmt.Printf("%s was reproduced: %s caught it\n", d.Name, d.Check)
	return nil
}

// matrix runs every defect on the lab of with-lab, side by side, and fails unless each is caught.
func matrix(ctx context.Context, _ []string) error {
	all, err := defects.All(inRepo())
	if err != nil {
		return err
	}
	runs := runsOf(all)
	outcomes, errs := make([]outcome, len(runs)), make([]error, len(runs))
	machineSlots(ctx).each(len(runs), func(i int) {
		r := runs[i]
		outcomes[i], errs[i] = r.run(ctx, io.Discard, "--lab", os.Getenv(labVariable))
		fmt.Fprintf(os.Stderr, "%s on %s ended after %.0f s\n", r.scenario, r.image, outcomes[i].wall.Seconds())
	})

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "DEFECT\tIMAGE\tSCENARIO\tCHECK\tSECONDS\tRESULT")
	misses := 0
	for i, r := range runs {
		o, before := outcomes[i], misses
		for _, d := range r.defects {
			result, err := "caught", errs[i]
			if err == nil {
				err = missed(d, o.Scenarios, o.state.ExitCode())
			}
			if err != nil {
				misses++
				result = "MISSED: " + err.Error()
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.0f\t%s\n", d.Name, d.Image, d.Scenario, d.Check, o.wall.Seconds(), result)
		}
		if misses > before {
			fmt.Printf("%s on %s:\n%s\n", r.scenario, r.image, o.summary())
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if misses > 0 || len(all) == 0 {
		return fmt.Errorf("%d of %d checks missed their defect", misses, len(all))
	}
	fmt.Printf("all %d checks caught their defect\n", len(all))
	return nil
}
