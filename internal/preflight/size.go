package preflight

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes. As a flag it takes 16Gi, 16GiB and 16G alike, all as powers of 1024, so
// that no spelling lowers a threshold.
type Size int64

func (s Size) String() string { return humanize.IBytes(uint64(max(s, 0))) }

// Type names the value in a command's help.
func (*Size) Type() string { return "size" }

// Set parses a size.
func (s *Size) Set(text string) error {
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "b"), "i")
	if strings.TrimRight(unit, "kmgtpe") != unit {
		unit += "i"
	}
	// The library drops commas, which would read 1,5G as 15G.
	n, err := humanize.ParseBytes(unit)
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("write a size such as 16Gi or 512Mi")
	}
	*s = Size(n)
	return nil
}
