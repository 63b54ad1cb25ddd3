package draft

import (
	"fmt"
	"regexp"
	"slices"
)

var membersName = regexp.MustCompile(`(?i)^(replicas|members|instances|nodes|size|clusterSize|(replica|node|member|instance)?Count)$`)

// findMembers returns the field with the number of members, or nil if the resource seems to have none.
func (d *Draft) findMembers(s *sample) (path, error) {
	if d.options.Members != "" {
		return s.namedMembers(d.options.Members)
	}
	if sub := s.version.Subresources; sub != nil && sub.Scale != nil && parsePath(sub.Scale.SpecReplicasPath) != nil {
		return parsePath(sub.Scale.SpecReplicasPath), nil
	}
	candidates := s.memberFields()
	switch len(candidates) {
	case 0:
		d.toDo("database.resource", "no field looks like the number of members, so every database has the sample's size and none is scaled (--members)")
		return nil, nil
	case 1:
		d.guess("database.resource", "%s is the number of members (--members)", candidates[0])
		return candidates[0], nil
	}
	return nil, fmt.Errorf("the number of members could be any of %s; name it with --members", list(candidates, path.String))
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

// memberFields returns the likely fields that are nearest to the top. Among equals it prefers those
// that the sample sets.
func (s *sample) memberFields() []path {
	spec := path{"spec"}
	var found []path
	leaves(s.resource.Object["spec"], spec, func(p path, value any) {
		if _, whole := value.(int64); whole && membersName.MatchString(p.last()) {
			found = append(found, p)
		}
	})
	if !slices.ContainsFunc(found, func(p path) bool { return p.depth() == 2 }) {
		found = append(found, s.schemaFields(spec, "integer", membersName)...)
	}
	return filter(found, func(p path) bool {
		return !slices.ContainsFunc(found, func(q path) bool { return q.depth() < p.depth() })
	})
}
