package verify

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/strictyaml"
	"github.com/assay/assay/scenarios"
)

const profileCopy = "inputs/profile.yaml"

// checkStandIns holds what run.json says of stand-in pods to the rest of the evidence.
func (r *Result) checkStandIns() {
	damaged := func(path, format string, args ...any) {
		r.Damage = append(r.Damage, evidence.Damage{Path: path, Problem: fmt.Sprintf(format, args...)})
	}
	if !r.Run.StandIns {
		if witness := r.standInWitness(); witness != "" {
			damaged("run.json", "does not say that the pods were stand-ins, but %s does", witness)
		}
		return
	}
	onData := []string{"stale.data-intact"}
	for _, s := range scenarios.Builtin() {
		if s.NeedsData {
			onData = append(onData, s.Checks...)
		}
	}
	for _, s := range r.Scenarios {
		for _, c := range s.Checks {
			if c.Verdict == evidence.Pass && slices.Contains(onData, c.ID) {
				damaged(s.Scenario+".evidence.json", "passes %s, which needs a database, but the pods were stand-ins", c.ID)
			}
		}
	}
}

// standInWitness returns a file that shows stand-ins, if there is one. What cannot be read shows nothing.
func (r *Result) standInWitness() string {
	for _, s := range r.Scenarios {
		var ran check.Containers
		name := path.Join(s.Scenario, check.ContainersFile)
		data, _ := check.ReadRecording(r.Files(), name)
		if json.Unmarshal(data, &ran) == nil && slices.ContainsFunc(ran.Ran, func(c check.Container) bool { return c.StandIn }) {
			return name
		}
	}
	var profile struct {
		StandIns bool `yaml:"standIns"`
	}
	data, _ := check.ReadRecording(r.Files(), profileCopy)
	if docs, _ := strictyaml.Documents(data); len(docs) > 0 && docs[0].Decode(&profile) == nil && profile.StandIns {
		return profileCopy
	}
	return ""
}
