package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

// backupSizes are in MiB. The smaller already fills every buffer.
var backupSizes = []int{128, 512}

// jobFinished matches the last line in the log of a backup or restore job.
var jobFinished = regexp.MustCompile(`"msg":"finished".*"bytes":(\d+).*"peakMemoryMiB":(\d+)`)

// benchBackupMemory backs up and restores data of each size, and prints each job's peak memory.
func benchBackupMemory(ctx context.Context) error {
	builtin, err := subject.Load("")
	if err != nil {
		return err
	}
	s := scenarios.Scenario{Name: "backup-memory", Checks: []string{"restored"}, Timeout: time.Hour, Run: func(ctx context.Context, t *scenarios.T) error {
		t.Check(ctx, "restored", "each backup is restored", func() (string, error) { return "it was", backUpEachSize(ctx, t) })
		return nil
	}}
	result, err := run.Run(ctx, run.Options{
		Subject: builtin, Scenarios: []scenarios.Scenario{s}, BinDir: inRepo("bin"), Lab: os.Getenv(labVariable),
		Out: inRepo("out", "bench"), Scratch: os.TempDir(), Parallel: 1, Timeout: time.Hour, Progress: io.Discard,
	})
	if err != nil {
		return err
	}
	if result.Run.Verdict != evidence.Pass {
		return errors.New(outcome{Result: *result}.summary())
	}
	return printJobMemory(filepath.Join(result.Dir, s.Name, "logs"))
}

func printJobMemory(dir string) error {
	var lines []string
	for _, kind := range []string{"backup", "restore"} {
		logs, _ := filepath.Glob(filepath.Join(dir, "*", kind+"-*."+kind+".*.log")) // the pattern is sound
		for _, name := range logs {
			log, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			if match := jobFinished.FindSubmatch(log); match != nil {
				size, _ := strconv.Atoi(string(match[1])) // digits
				lines = append(lines, fmt.Sprintf("%-60s %7s MiB\n", fmt.Sprintf("  peak memory of a %s of %d MiB", kind, size>>20), match[2]))
			}
		}
	}
	if len(lines) != 2*len(backupSizes) {
		return fmt.Errorf("the logs in %s tell of %d finished jobs", dir, len(lines))
	}
	fmt.Println("backup-memory")
	slices.Sort(lines)
	fmt.Print(strings.Join(lines, ""))
	return nil
}

func backUpEachSize(ctx context.Context, t *scenarios.T) error {
	store, err := t.StartS3(ctx)
	if err != nil {
		return err
	}
	if _, err := t.OpenBucket(ctx, store); err != nil {
		return err
	}
	source := scenarios.Args{Name: "source", Members: 1, Store: store}
	if err := t.Do(ctx, scenarios.OpStore, source); err != nil {
		return err
	}
	db, err := t.Provide(ctx, scenarios.OpCreate, source)
	if err != nil {
		return err
	}
	c, err := mongo.Connect(db.Options(db.Application))
	if err != nil {
		return err
	}
	defer func() { _ = c.Disconnect(ctx) }()
	filled := 0
	for _, size := range backupSizes {
		for ; filled < size; filled++ {
			if _, err := c.Database(db.Name).Collection("noise").InsertMany(ctx, randomMebibyte()); err != nil {
				return err
			}
		}
		target := source
		target.Name = fmt.Sprint("of-", size)
		source.Params = map[string]string{"backup": target.Name, "restore": target.Name}
		target.Params = source.Params
		if err := errors.Join(t.Do(ctx, scenarios.OpBackup, source), t.Do(ctx, scenarios.OpCreate, target)); err != nil {
			return err
		}
		if err := t.Do(ctx, scenarios.OpRestore, target); err != nil {
			return err
		}
	}
	return nil
}

// randomMebibyte does not compress, so the archive is as large as the data.
func randomMebibyte() []bson.D {
	documents := make([]bson.D, 64)
	for i := range documents {
		noise := make([]byte, 16<<10)
		_, _ = rand.Read(noise) // documented never to fail
		documents[i] = bson.D{{Key: "noise", Value: noise}}
	}
	return documents
}
