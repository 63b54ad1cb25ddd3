package strictyaml

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

type part struct {
	Name  string
	Parts []part
}

type layered struct {
	Keys   []string
	Limits struct {
		MaxAge string `yaml:"maxAge"`
		Retry  *struct{ Count int }
	}
	Pins       struct{ Key, Name string }
	Waivers    []struct{ Reason string }
	Operations map[string]struct{ Timeout string }
	Labels     map[string]string
	Part       part
}

func TestAKeyAtTheWrongLevelIsToldWhereItBelongs(t *testing.T) {
	for text, want := range map[string]string{
		"\nmaxAge: 1s":                    `line 2: unknown key "maxAge" at the top level; it belongs under "limits"`,
		"count: 1":                        `line 1: unknown key "count" at the top level; it belongs under "limits.retry"`,
		"reason: a":                       `line 1: unknown key "reason" at the top level; it belongs in an item of "waivers"`,
		"timeout: 1s":                     `line 1: unknown key "timeout" at the top level; it belongs under "operations.NAME"`,
		"name: a":                         `line 1: unknown key "name" at the top level; it belongs under "part" or under "pins"`,
		"limits: {waivers: []}":           `line 1: unknown key "waivers" under "limits"; it belongs at the top level`,
		"limits: {retry: {maxAge: 1s}}":   `line 1: unknown key "maxAge" under "limits.retry"; it belongs under "limits"`,
		"pins: {maxAge: 1s}":              `line 1: unknown key "maxAge" under "pins"; it belongs under "limits"`,
		"waivers: [{limits: {}}]":         `line 1: unknown key "limits" in an item of "waivers"; it belongs at the top level`,
		"operations: {scale: {pins: {}}}": `line 1: unknown key "pins" under "operations.scale"; it belongs at the top level`,
		"operations: {timeout: 1s}":       `line 1: "timeout" does not fit under "operations"; it belongs under "operations.NAME"`,
		"labels: {limits: {maxAge: 1s}}":  `line 1: "limits" does not fit under "labels"; it belongs at the top level`,
		"key: a":                          `line 1: unknown key "key"; did you mean "keys"? Otherwise it belongs under "pins"`,
		"limts: {}":                       `line 1: unknown key "limts"; did you mean "limits"?`,
	} {
		assert.EqualError(t, Decode([]byte(text), new(layered)), want, text)
	}
	assert.NoError(t, Decode([]byte("{labels: {maxAge: old}, operations: {limits: {timeout: 1s}}}"), new(layered)))
}
