package verify

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/strictyaml"
	"go.yaml.in/yaml/v3"
)

// profileCopy is what one saved profile says of the things that run.json must repeat. A key that it leaves
// out is a zero node, and is inherited from the next; null removes what would be inherited.
type profileCopy struct {
	path          string
	StandIns      yaml.Node `yaml:"standIns"`
	Declares      yaml.Node `yaml:"declares"`
	Engine        yaml.Node `yaml:"engine"`
	MaxLostWrites yaml.Node `yaml:"maxLostWrites"`
}

// profileCopies returns the saved profile, and then those that it extends. They end at the first that
// cannot be read, since that one may have removed whatever the later ones give.
func (r *Result) profileCopies() (copies []profileCopy) {
	for path := "inputs/profile.yaml"; ; path = fmt.Sprintf("inputs/extends/%02d.yaml", len(copies)) {
		c := profileCopy{path: path}
		data, _ := check.ReadRecording(r.Files(), path)
		if docs, _ := strictyaml.Documents(data); len(docs) == 0 || docs[0].Decode(&c) != nil {
			return copies
		}
		copies = append(copies, c)
	}
}

func isNull(n yaml.Node) bool { return !n.IsZero() && n.ShortTag() == "!!null" }

// checkDeclarations rejects a run.json that leaves out a declaration of its own profile.
func (r *Result) checkDeclarations(copies []profileCopy) {
	settled := map[string]bool{}
	for _, c := range copies {
		if isNull(c.Declares) {
			return
		}
		var declares map[string]yaml.Node
		_ = c.Declares.Decode(&declares) // what cannot be read shows nothing
		for _, name := range slices.Sorted(maps.Keys(declares)) {
			recorded := slices.ContainsFunc(r.Run.Declarations, func(d evidence.Declaration) bool { return d.Name == name })
			if !settled[name] && !isNull(declares[name]) && !recorded {
				r.damaged("run.json", "leaves out the declaration %s, which %s makes", name, c.path)
			}
			settled[name] = true
		}
	}
}

func (r *Result) damaged(path, format string, args ...any) {
	r.Damage = append(r.Damage, evidence.Damage{Path: path, Problem: fmt.Sprintf(format, args...)})
}

// checkStandIns holds what run.json says of stand-in pods to the rest of the evidence.
func (r *Result) checkStandIns(copies []profileCopy) {
	if !r.Run.StandIns {
		if file := r.fileShowingStandIns(copies); file != "" {
			r.damaged("run.json", "does not say that the pods were stand-ins, but %s does", file)
		}
		return
	}
	ofItsSuite, ofTheNewest := checksOnData(r.Run.EngineName(), r.Run.SuiteNumber()), checksOnData(r.Run.EngineName(), catalog.NewestSuite)
	for _, s := range r.Scenarios {
		// A user's scenario of an older suite may have taken an id before a newer suite did.
		onData := ofItsSuite
		if len(s.Rules) > 0 {
			onData = ofTheNewest
		}
		for _, c := range s.Checks {
			resizes := s.Scenario == catalog.Scaling && catalog.Pattern(c.ID) == catalog.ScaleStep
			if c.Verdict == evidence.Pass && (resizes || slices.Contains(onData, c.ID)) {
				r.damaged(s.Scenario+".evidence.json", "passes %s, which needs a database, but the pods were stand-ins", c.ID)
			}
		}
	}
}

func checksOnData(engine string, suite int) (ids []string) {
	for _, s := range catalog.Suite(engine, suite, nil) {
		for _, d := range s.Definitions {
			if s.NeedsData || d.NeedsData {
				ids = append(ids, d.ID)
			}
		}
	}
	return ids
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
