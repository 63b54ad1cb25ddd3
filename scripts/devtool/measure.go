package main

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

const measuredRuns = 3

// cost is the shortest time and the most memory of several runs of one command.
type cost struct {
	wall time.Duration
	// peak is in KiB. Linux counts this program's own memory into it, so it is an upper bound.
	peak int64
}

// measure runs a command, which must succeed, in dir.
func measure(ctx context.Context, dir, name string, args ...string) (cost, error) {
	var c cost
	for i := range measuredRuns {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = dir
		began := time.Now()
		said, err := cmd.CombinedOutput()
		if err != nil {
			return c, fmt.Errorf("%s: %w\n%s", cmd, err, said)
		}
		if wall := time.Since(began); i == 0 || wall < c.wall {
			c.wall = wall
		}
		c.peak = max(c.peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	return c, nil
}

func printComparison(title, ourName string, ours cost, theirName string, theirs cost) {
	line := func(label string, c cost) {
		fmt.Printf("  %-58s %7.1f s %7.0f MiB\n", label, c.wall.Seconds(), float64(c.peak)/1024)
	}
	fmt.Printf("%-60s %7.2f times %s\n", title, ours.wall.Seconds()/theirs.wall.Seconds(), theirName)
	line(ourName, ours)
	line(theirName, theirs)
}
