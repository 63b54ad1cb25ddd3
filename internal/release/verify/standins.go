package verify

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
)

// checkStandIns holds what run.json says of stand-in pods to the rest of the evidence.
func (r *Result) checkStandIns(copies []profileCopy) {
	if !r.Run.StandIns {
		if file := r.fileShowingStandIns(copies); file != "" {
			r.damaged("run.json", "does not say that the pods were stand-ins, but %s does", file)
		}
		return
	}
	var onData []string
	for _, s := range catalog.Newest() {
		for _, d := range s.Definitions {
			if s.NeedsData || d.NeedsData {
				onData = append(onData, d.ID)
			}
		}
	}
	for _, s := range r.Scenarios {
		for _, c := range s.Checks {
			resizes := s.Scenario == catalog.Scaling && catalog.Pattern(c.ID) == catalog.ScaleStep
			if c.Verdict == evidence.Pass && (resizes || slices.Contains(onData, c.ID)) {
				r.damaged(s.Scenario+".evidence.json", "passes %s, which needs a database, but the pods were stand-ins", c.ID)
			}
		}
	}
}

// fileShowingStandIns returns a file that shows stand-ins, if there is one. What cannot be read shows nothing.
func (r *Result) fileShowingStandIns(copies []profileCopy) string {
	for _, s := range r.Scenarios {
		var ran check.Containers
		name := path.Join(s.Scenario, check.ContainersFile)
		data, _ := check.ReadRecording(r.Files(), name)
		if json.Unmarshal(data, &ran) == nil && slices.ContainsFunc(ran.Ran, func(c check.Container) bool { return c.StandIn }) {
			return name
		}
	}
	var standIns bool
	i := slices.IndexFunc(copies, func(c profileCopy) bool { return !c.StandIns.IsZero() })
	if i >= 0 && copies[i].StandIns.Decode(&standIns) == nil && standIns {
		return copies[i].path
	}
	return ""
}
