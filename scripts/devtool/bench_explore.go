package main

import (
	"context"
	"fmt"
	"os"

	"github.com/assay/assay/evidence"
)

// benchExplore tries every plan on the built-in operator. The measurement plans.wall-time-each is its figure.
func benchExplore(ctx context.Context) error {
	o, cpu, err := timeAssay(ctx, "explore", "--budget", "30m")
	if err != nil {
		return err
	}
	if o.Run.Verdict != evidence.Pass {
		return fmt.Errorf("it did not pass:\n%s", o.summary())
	}
	printTimes(os.Stdout, "explore", o, cpu)
	for _, m := range o.Scenarios[0].Measurements {
		fmt.Printf("  %-58s %7.1f %s\n", m.Name, m.Value, m.Unit)
	}
	return nil
}
