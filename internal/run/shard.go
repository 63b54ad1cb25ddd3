package run

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/run/schedule"
	"github.com/assay/assay/scenarios"
)

// Shard is one of Count parts, counted from 1. The zero value is the whole.
type Shard struct{ Index, Count int }

// Type names the value in a command's help.
func (*Shard) Type() string { return "I/N" }

func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Set parses I/N.
func (s *Shard) Set(text string) error {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(first)
	count, badCount := strconv.Atoi(second)
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return errors.New("write I/N with I from 1 to N, such as 2/3")
	}
	*s = Shard{index, count}
	return nil
}

// Record is what the gate joins shards by. whole names, in order, all that the shards share out.
func (s *Shard) Record(whole []string) *evidence.Shard {
	if s.Count == 0 {
		return nil
	}
	return &evidence.Shard{Index: s.Index, Count: s.Count, Whole: hash(fmt.Appendf(nil, "%q", whole))}
}

// of returns its part of the scenarios. The N shards together hold each exactly once, and cost about the same.
func (s *Shard) of(all []scenarios.Scenario, suite int) ([]scenarios.Scenario, error) {
	if s.Count == 0 {
		return all, nil
	}
	if s.Count > len(all) {
		return nil, fmt.Errorf("--shard %s: that is more shards than the %d scenarios to run", s, len(all))
	}
	var part []scenarios.Scenario
	for i, shard := range schedule.Split(costsOf(all, suite), s.Count) {
		if shard == s.Index-1 {
			part = append(part, all[i])
		}
	}
	return part, nil
}
