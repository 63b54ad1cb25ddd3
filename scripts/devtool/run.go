package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
)

// outcome is what one 'assay run' gave.
type outcome struct {
	run.Result
	state *os.ProcessState
	wall  time.Duration
}

func (o outcome) summary() string { return report.Summary(o.Dir, o.Run, o.Scenarios) }

// assay runs the program that users run. An error means that it left no evidence.
func assay(ctx context.Context, progress io.Writer, verb string, args ...string) (outcome, error) {
	var out, said bytes.Buffer
	cmd := command(ctx, inRepo("bin", "assay"), append([]string{verb, "-o", "json"}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, io.MultiWriter(progress, &said)
	began := time.Now()
	err := cmd.Run()
	o := outcome{state: cmd.ProcessState, wall: time.Since(began)}
	if out.Len() == 0 {
		return o, fmt.Errorf("assay %s left no evidence: %w\n%s", verb, err, said.Bytes())
	}
	return o, json.Unmarshal(out.Bytes(), &o.Result)
}
