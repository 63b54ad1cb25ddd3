package fault

import (
	"cmp"
	"fmt"
)

// Maker is what makes kills and partitions: the value of --faults. The zero value means ByAssay.
type Maker string

// The makers, as the evidence names them.
const (
	ByAssay     Maker = "assay"
	ByChaosMesh Maker = "chaos-mesh"
)

// Type names the flag's value in the help.
func (*Maker) Type() string { return "INJECTOR" }

func (m *Maker) String() string { return string(cmp.Or(*m, ByAssay)) }

// Resources are those, beside Kubernetes' own, whose objects the harness makes for its faults.
func (m *Maker) Resources() []string {
	if *m != ByChaosMesh {
		return nil
	}
	return []string{"podchaos.chaos-mesh.org", "networkchaos.chaos-mesh.org"}
}

// Set accepts the name of a maker.
func (m *Maker) Set(text string) error {
	if named := Maker(text); named != ByAssay && named != ByChaosMesh {
		return fmt.Errorf("use %s or %s", ByAssay, ByChaosMesh)
	}
	*m = Maker(text)
	return nil
}

// NamespaceAnnotations are what a namespace needs before its pods can be hurt. Chaos Mesh can be set
// to leave alone any namespace that has not opted in.
func (m *Maker) NamespaceAnnotations() map[string]string {
	if *m != ByChaosMesh {
		return nil
	}
	return map[string]string{"chaos-mesh.org/inject": "enabled"}
}

func makerOf(m mechanism) Maker {
	switch m.(type) {
	case *meshKill, meshDeletion, *meshPartition:
		return ByChaosMesh
	}
	return ByAssay
}
