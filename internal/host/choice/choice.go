// Package choice defines flags whose value is one of a few words.
package choice

import (
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"
)

const annotation = "choices"

// Offer names the words that the shell completes for a flag.
func Offer(flags *pflag.FlagSet, name string, words ...string) {
	if err := flags.SetAnnotation(name, annotation, words); err != nil {
		panic(err) // no such flag is defined
	}
}

// Offered returns the words that Offer named.
func Offered(flag *pflag.Flag) []string { return flag.Annotations[annotation] }

// Output adds -o, which takes one of formats. The first is the default.
func Output(flags *pflag.FlagSet, formats ...string) *string {
	f := &format{formats[0], formats}
	flags.VarP(f, "output", "o", "print results as "+english.WordSeries(formats, "or"))
	Offer(flags, "output", formats...)
	return &f.chosen
}

type format struct {
	chosen  string
	choices []string
}

func (f *format) String() string { return f.chosen }
func (f *format) Type() string   { return "format" }

func (f *format) Set(word string) error {
	if !slices.Contains(f.choices, word) {
		return errors.New("use " + english.WordSeries(f.choices, "or"))
	}
	f.chosen = word
	return nil
}
