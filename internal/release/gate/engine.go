package gate

import "github.com/assay/assay/evidence"

// engine returns the engine whose scenarios and checks are required.
func (g *gate) engine() string {
	if len(g.runs) == 0 {
		return evidence.EngineMongoDB
	}
	return g.runs[0].Run.EngineName()
}
