package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	status = path{"status"}

	readyCount      = regexp.MustCompile(`(?i)^((ready|available)(Replicas|Members|Instances|Nodes)?|(replicas|members|instances|nodes)Ready)$`)
	presentCount    = regexp.MustCompile(`(?i)^((current\w*)?(Replicas|Members|Instances|Nodes)|size)$`)
	stateName       = regexp.MustCompile(`(?i)^(phase|state|status|health)$`)
	conditionColumn = regexp.MustCompile(`^\.status\.conditions\[\?\(@\.type ?== ?['"](\w*(?:Ready|Available))['"]\)\]\.status$`)
)

// upState matches what operators call a database that is up.
var upState = regexp.MustCompile(`(?i)^(ready|running|healthy|available|online|green|completed)$`)

// readiness is how a resource says that its database is up.
type readiness struct {
	expression, basis string
	// counts says that it also tells one size from another.
	counts bool
}

// findReadiness prefers what the CRD spells out to what must be guessed.
func (s *sample) findReadiness(members path) (r readiness, found bool) {
	// With groups of members, the status counts more than the one field asks for.
	if count := s.statusFields("integer", readyCount); len(count) > 0 && members.depth() == 2 {
		return readiness{count[0].cel() + " == " + members.cel(), count[0].String() + " reaches the number of members", true}, true
	}
	for _, column := range s.version.AdditionalPrinterColumns {
		if match := conditionColumn.FindStringSubmatch(column.JSONPath); match != nil {
			return readiness{expression: conditionIn(match[1]), basis: "its condition " + match[1] + ", which kubectl shows, is true"}, true
		}
	}
	for _, field := range s.statusFields("string", stateName) {
		known := s.schemaAt(field).Enum
		if len(known) == 0 {
			return readiness{
				expression: fmt.Sprintf("%s.matches(%q)", field.cel(), upState),
				basis:      field.String() + ", whose values the CRD does not list, is Ready, Running or the like",
			}, true
		}
		for _, value := range known {
			if word := strings.Trim(string(value.Raw), `"`); upState.MatchString(word) {
				return readiness{expression: fmt.Sprintf("%s == %q", field.cel(), word), basis: field.String() + " is " + word}, true
			}
		}
	}
	if s.schemaAt(status.child("ready")).Type == "boolean" {
		return readiness{expression: "self.status.ready", basis: "status.ready is true"}, true
	}
	if s.schemaAt(status.child("conditions")).Type == "array" {
		return readiness{expression: conditionIn("Ready", "Available"), basis: "it has a true condition Ready or Available, though the CRD names none"}, true
	}
	return readiness{}, false
}

func conditionIn(types ...string) string {
	return fmt.Sprintf(`self.status.conditions.exists(c, c.type in [%s] && c.status == "True")`, list(types, func(t string) string { return `"` + t + `"` }))
}

// statusFields returns the status's fields of a type and a kind of name, with those that kubectl shows first.
func (s *sample) statusFields(typ string, name *regexp.Regexp) (found []path) {
	for _, column := range s.version.AdditionalPrinterColumns {
		p := parsePath(column.JSONPath)
		if len(p) != 2 || p[0] != "status" || !name.MatchString(p.last()) {
			continue
		}
		// A CRD that does not describe its status may still give a column's type.
		if known := s.schemaAt(p).Type; known == typ || known == "" && column.Type == typ {
			found = append(found, p)
		}
	}
	return append(found, s.schemaFields(status, typ, name)...)
}

// schemaFields returns the CRD's fields under parent that have a type and a kind of name.
func (s *sample) schemaFields(parent path, typ string, name *regexp.Regexp) (found []path) {
	fields := s.schemaAt(parent).Properties
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if fields[key].Type == typ && name.MatchString(key) {
			found = append(found, parent.child(step(key)))
		}
	}
	return found
}

// freshness returns what tells a status that is about the new size from one that is left from the old.
func (s *sample) freshness(members path, r readiness) (terms []string) {
	if s.schemaAt(status.child("observedGeneration")).Type == "integer" {
		terms = append(terms, "self.status.observedGeneration == self.metadata.generation")
	}
	counts := s.statusFields("integer", presentCount)
	if sub := s.version.Subresources; sub != nil && sub.Scale != nil && parsePath(sub.Scale.StatusReplicasPath) != nil {
		counts = []path{parsePath(sub.Scale.StatusReplicasPath)}
	} else if members.depth() > 2 || r.counts {
		return terms
	}
	if len(counts) > 0 {
		terms = append(terms, counts[0].cel()+" == "+members.cel())
	}
	return terms
}
