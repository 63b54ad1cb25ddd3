package draft

import (
	"fmt"
	"regexp"
	"slices"
)

var membersName = regexp.MustCompile(`(?i)^((num|numberOf)?(replicas|members|instances|nodes)|size|clusterSize|((replica|node|member|instance)s?)?Count)$`)

// findMembers notes the fields that may be the number of members, and returns the likeliest, or nil.
func (d *Draft) findMembers(s *sample) (path, error) {
	if d.options.Members != "" {
		named, err := s.namedMembers(d.options.Members)
		d.memberCandidates = []path{named}
		return named, err
	}
	if sub := s.version.Subresources; sub != nil && sub.Scale != nil && parsePath(sub.Scale.SpecReplicasPath) != nil {
		d.memberCandidates = []path{parsePath(sub.Scale.SpecReplicasPath)}
		return d.memberCandidates[0], nil
	}
	likeliest, others := s.memberFields()
	d.memberCandidates = slices.Concat(likeliest, others)
	switch len(likeliest) {
	case 0:
		d.toDo("database.resource", "no field looks like the number of members, so every database has the sample's size and none is scaled (--members)")
		return nil, nil
	case 1:
	default:
		d.doubt = fmt.Errorf("the number of members could be any of %s; name it with --members", list(likeliest, path.String))
	}
	d.guess("database.resource", "%s is the number of members (--members)", likeliest[0])
	return likeliest[0], nil
}

// namedMembers refuses a misspelt field, which the apiserver would drop or refuse only during a run.
func (s *sample) namedMembers(name string) (path, error) {
	p := parsePath(name)
	if len(p) < 2 || p[0] != "spec" {
		return nil, fmt.Errorf("--members %s: give a field of the spec, such as spec.replicas or spec.groups[0].size", name)
	}
	known := s.schemaAt(p).Type == "integer" || s.schemaAt(p).XIntOrString
	leaves(s.resource.Object, nil, func(at path, value any) {
		_, whole := value.(int64)
		known = known || whole && slices.Equal(at, p)
	})
	if !known {
		return nil, fmt.Errorf("--members %s: neither the sample nor its CRD has a whole number there", name)
	}
	return p, nil
}

// memberFields returns the likely fields that are nearest to the top, and then the rest. Below the top,
// one that the sample sets goes before any that it does not.
func (s *sample) memberFields() (likeliest, others []path) {
	found := filter(s.fields(2), func(f field) bool { return f.isInteger() && membersName.MatchString(f.at.last()) })
	distance := func(f field) int {
		switch {
		case f.at.depth() == 2:
			return f.missing
		case f.missing == 0:
			return f.at.depth()
		}
		// Of the fields that only the CRD has, those in a part that the sample uses come first.
		return 100*f.missing + f.at.depth()
	}
	slices.SortStableFunc(found, func(a, b field) int { return distance(a) - distance(b) })
	for _, f := range found {
		if distance(f) == distance(found[0]) && (f.missing == 0 || f.at.depth() == 2 || len(likeliest) == 0) {
			likeliest = append(likeliest, f.at)
		} else {
			others = append(others, f.at)
		}
	}
	return likeliest, others
}

// ownSize is the number of members that the sample asks for, or else a usual one.
func (s shape) ownSize() int {
	if size, set := s.members.get(s.resource.Object).(int64); set && size > 0 {
		return int(size)
	}
	return 3
}
