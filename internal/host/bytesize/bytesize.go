// Package bytesize reads and prints sizes such as 16Gi.
package bytesize

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes. As a flag it takes 16Gi, 16GiB and 16G alike, all as powers of 1024, so
// that no spelling lowers a threshold.
type Size int64

func (s Size) String() string { return humanize.IBytes(uint64(max(s, 0))) }

// Type names the value in a command's help.
func (*Size) Type() string { return "size" }

// sizeForm allows no comma, which may part thousands or start a fraction.
var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgtpe])i?)?(b?)$`)

// Set parses a size.
func (s *Size) Set(text string) error {
	refusal := errors.New("write a size such as 16Gi or 512Mi")
	parts := sizeForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if parts == nil {
		return refusal
	}
	number, unit, bare := parts[1], parts[2], parts[2]+parts[3] == ""
	if unit != "" {
		unit += "i"
	}
	n, err := humanize.ParseBytes(number + unit)
	switch {
	case err != nil || n > math.MaxInt64:
		return refusal
	case bare && n < humanize.MiByte && number != "0":
		return fmt.Errorf("%s would be that many bytes; give its unit, such as %[1]sGi", number)
	}
	*s = Size(n)
	return nil
}
