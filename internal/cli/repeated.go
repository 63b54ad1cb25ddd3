package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// single is the value of a flag that may have only one. Left to itself the last would win, so a
// flag that a script appends could replace the policy or the image without a word.
type single struct {
	pflag.Value
	given []string
}

func (s *single) Set(text string) error {
	err := s.Value.Set(text)
	if s.Type() == "bool" {
		text = s.String() // true has many spellings
	}
	if !slices.Contains(s.given, text) {
		s.given = append(s.given, text)
	}
	return err
}

// watchRepeats lets refuseRepeats see each flag of cmd and its subcommands that is not a list.
func watchRepeats(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if _, list := flag.Value.(pflag.SliceValue); !list {
			flag.Value = &single{Value: flag.Value}
		}
	})
	for _, member := range cmd.Commands() {
		watchRepeats(member)
	}
}

// refuseRepeats runs after parsing, since the parser's own error would print a secret value.
func refuseRepeats(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if s, watched := flag.Value.(*single); watched && len(s.given) > 1 {
			err = errors.Join(err, fmt.Errorf("--%s is given as both %s and %s; it takes one value",
				flag.Name, shown(flag.Name, s.given[0]), shown(flag.Name, s.given[1])))
		}
	})
	return err
}

var (
	secretFlag = regexp.MustCompile(`token|password|secret`)
	// secretValue matches a pasted key, and an address with a user or a query.
	secretValue = regexp.MustCompile(`PRIVATE KEY|:(//)?[^/\\]*@|\?`)
)

func shown(flag, value string) string {
	if secretFlag.MatchString(flag) || secretValue.MatchString(strings.ReplaceAll(value, "@sha256:", "/")) {
		return "a value that may be secret"
	}
	return `"` + value + `"` // %q would double the backslashes of a path on Windows
}
