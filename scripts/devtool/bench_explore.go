package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/assay/assay/evidence"
)

// benchExplore tries every plan on the built-in operator. The measurement plans.wall-time-each is its figure.
func benchExplore(ctx context.Context) error {
	var o outcome
	var err error
	cpu, unlogged := logCPU(func() { o, err = assay(ctx, io.Discard, "explore", "--budget", "30m", "--out", inRepo("out", "bench")) })
	if err := errors.Join(err, unlogged); err != nil {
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
