//go:build slow

// Package cgroup2_test runs in the virtual machine of 'make test-cgroup2'.
package cgroup2_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/harness"
	"github.com/assay/assay/scenarios"
)

func TestUnderSystemdOnCgroupV2(t *testing.T) {
	own, err := os.ReadFile("/proc/self/cgroup")
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(string(own), "0::/system.slice/"), "run this with 'make test-cgroup2', and not in %s", own)

	standalone, err := scenarios.Named("standalone")
	require.NoError(t, err)
	options := harness.Options{Out: "/out", Flags: []string{"--parallel=1", "--min-scratch=2Gi"}, Progress: t.Output()}
	result, err := harness.Run(t.Context(), options, standalone, pause, partition)
	require.NoError(t, err)
	t.Log(result, result.Scenarios[1].Faults, result.Scenarios[2].Faults)

	left, err := filepath.Glob("/sys/fs/cgroup/system.slice/assay-lab-*")
	require.NoError(t, err)
	require.Empty(t, left)
}

var pause = scenarios.Scenario{
	Name:      "pause",
	Summary:   "A paused member is silent, and answers again once it is resumed",
	Checks:    []string{"pause.silent", "pause.resumed"},
	Needs:     []string{scenarios.OpCreate},
	NeedsData: true,
	Timeout:   10 * time.Minute,
	Run:       runPause,
}

func runPause(ctx context.Context, t *scenarios.T) error {
	t.Step("create the database")
	db, err := t.Provide(ctx, scenarios.OpCreate, scenarios.Args{Name: "db", Members: 1})
	if err != nil {
		return err
	}
	client, err := mongo.Connect(db.Options(db.Application))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	ping := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return client.Ping(ctx, nil)
	}
	if err := scenarios.Await(ctx, "an answer", time.Minute, ping); err != nil {
		return err
	}

	t.Step("pause the member")
	faults := t.Faults(ctx)
	t.Check(ctx, "pause.silent", "no answer for 10 s", func() (string, error) {
		fault, err := faults.Pause(ctx, db, db.Members[0])
		if err != nil {
			return "", err
		}
		return "a ping timed out", scenarios.Under(ctx, func() error {
			if err := ping(ctx); !mongo.IsTimeout(err) {
				return errors.Join(errors.New("the ping did not time out"), err)
			}
			return nil
		}, fault)
	})
	t.Check(ctx, "pause.resumed", "the same container answers", func() (string, error) {
		if err := scenarios.Await(ctx, "an answer", time.Minute, ping); err != nil {
			return "", err
		}
		now, err := t.Database(ctx, scenarios.Args{Name: "db", Members: 1})
		if err == nil && now.Members[0].ContainerID != db.Members[0].ContainerID {
			err = errors.New("the container was replaced")
		}
		return "it did", err
	})
	return faults.Close()
}

var partition = scenarios.Scenario{
	Name:      "partition",
	Summary:   "A member is cut off from the others, and they find each other again",
	Checks:    []string{"partition.holds", "partition.heals"},
	Needs:     []string{scenarios.OpCreate},
	NeedsData: true,
	Timeout:   20 * time.Minute,
	Run:       runPartition,
}

func runPartition(ctx context.Context, t *scenarios.T) error {
	t.Step("create the database")
	db, err := t.Provide(ctx, scenarios.OpCreate, scenarios.Args{Name: "db", Members: 3})
	if err != nil {
		return err
	}
	primary, err := db.AwaitHealthyWithin(ctx, 2*time.Minute)
	if err != nil {
		return err
	}
	victim := db.Members[slices.IndexFunc(db.Members, func(m scenarios.Member) bool { return m.Host != primary.Host })]

	t.Step("cut a secondary off")
	faults := t.Faults(ctx)
	t.Check(ctx, "partition.holds", "the members no longer agree", func() (string, error) {
		fault, err := faults.Partition(ctx, db, victim)
		if err != nil {
			return "", err
		}
		return "they missed each other", scenarios.Under(ctx, func() error {
			return scenarios.Await(ctx, "the members to notice", 2*time.Minute, func(ctx context.Context) error {
				_, err := db.AwaitHealthyWithin(ctx, 15*time.Second)
				if stall, ok := errors.AsType[*scenarios.Stall](err); !ok || !strings.Contains(stall.Last, victim.Host) {
					return errors.Join(errors.New("no member was seen to miss "+victim.Pod), err)
				}
				return nil
			})
		}, fault)
	})
	t.Check(ctx, "partition.heals", "they agree again", func() (string, error) {
		_, err := db.AwaitHealthyWithin(ctx, 2*time.Minute)
		return "they did", err
	})
	return faults.Close()
}
