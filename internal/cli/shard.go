package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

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
