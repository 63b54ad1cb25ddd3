package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/scenarios"
)

// shard is the value of --shard: one of count parts, counted from 1. The zero value is the whole.
type shard struct{ index, count int }

func (*shard) Type() string { return "I/N" }

func (s *shard) String() string {
	if s.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.index, s.count)
}

func (s *shard) Set(text string) error {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(first)
	count, badCount := strconv.Atoi(second)
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return errors.New("write I/N with I from 1 to N, such as 2/3")
	}
	*s = shard{index, count}
	return nil
}

// apply narrows a run to this shard's scenarios, and has its evidence say so.
func (s *shard) apply(o *run.Options) (err error) {
	var names []string
	for _, scenario := range o.Scenarios {
		names = append(names, scenario.Name)
	}
	o.Shard = s.record(names)
	o.Scenarios, err = s.of(o.Scenarios)
	return err
}

// record is what the gate joins shards by. whole names, in order, all that the shards share out.
func (s *shard) record(whole []string) *evidence.Shard {
	if s.count == 0 {
		return nil
	}
	return &evidence.Shard{Index: s.index, Count: s.count, Whole: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", whole)))}
}

// of deals the scenarios out in turn, so that the N shards together hold each exactly once.
func (s *shard) of(all []scenarios.Scenario) ([]scenarios.Scenario, error) {
	if s.count == 0 {
		return all, nil
	}
	if s.count > len(all) {
		return nil, fmt.Errorf("--shard %s: that is more shards than the %d scenarios to run", s, len(all))
	}
	var part []scenarios.Scenario
	for i := s.index - 1; i < len(all); i += s.count {
		part = append(part, all[i])
	}
	return part, nil
}
