// Package fuzztest makes each fuzz target a quick, seeded property test as well.
package fuzztest

import (
	"bytes"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var mutants = flag.Int("mutants", 200, "how many damaged copies of its samples each fuzz target gets")

// Run tries a property on the samples, and on damaged copies of them that are the same on every run.
// Under go test -fuzz the search starts from all of those.
func Run(f *testing.F, samples [][]byte, property func(t *testing.T, data []byte)) {
	for _, sample := range samples {
		f.Add(sample)
	}
	damaged := rapid.Custom(func(t *rapid.T) []byte {
		data := rapid.SampledFrom(samples).Draw(t, "sample")
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			data = damage(t, data)
		}
		return data
	})
	for seed := range *mutants {
		f.Add(damaged.Example(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("the input was %q", data)
			}
		})
		property(t, data)
	})
}

// tokens mean something to YAML, JSON, templates, URLs or protobuf.
var tokens = []string{
	"", " ", "\t", "\n", "\r", "\n---\n", "\n- ", ": ", ",", "#", "?", "/", "..", "%", "&", "=", `"`, "'", `\`, "|", "[", "]", "{", "}", "[]", "{}",
	"&a ", "*a", "<<: ", "!!binary ", "!!map ", "~", "null", "true", "no", "0", "-1", "1.5", "1e999", "18446744073709551616",
	"{{", "}}", "\ufeff", "\u00a0", "\x00", "\xff", "\xff\xff\xff\xff\x0f",
}

const separators = " \n:,\"[]{}/"

func damage(t *rapid.T, data []byte) []byte {
	// Rapid prefers small numbers, and all of a file deserves the same attention.
	at := int(rapid.Uint64().Draw(t, "place") * 0x9e3779b97f4a7c15 >> 32 % uint64(len(data)+1))
	token := []byte(tokens[rapid.Uint64().Draw(t, "token")*0x9e3779b97f4a7c15>>32%uint64(len(tokens))])
	around := func(ends string) (from, to int) {
		return bytes.LastIndexAny(data[:at], ends) + 1, at + bytes.IndexAny(append(slices.Clone(data[at:]), '\n'), ends)
	}
	switch from, to := around("\n"); rapid.SampledFrom([]string{"word", "drop", "insert", "repeat", "byte", "cut"}).Draw(t, "edit") {
	case "word":
		from, to = around(separators)
		return slices.Concat(data[:from], token, data[to:])
	case "drop":
		return slices.Concat(data[:from], data[min(to+1, len(data)):])
	case "insert":
		return slices.Concat(data[:at], token, data[at:])
	case "repeat":
		return slices.Concat(data[:to], []byte("\n"), data[from:])
	case "byte":
		return slices.Concat(data[:at], []byte{rapid.Byte().Draw(t, "byte")}, data[min(at+1, len(data)):])
	}
	return data[:at]
}
