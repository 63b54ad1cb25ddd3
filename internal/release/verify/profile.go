package verify

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/host/strictyaml"
)

// profileCopy is what one saved profile says of the things that run.json must repeat. A key that it leaves
// out is a zero node, and is inherited from the next; null removes what would be inherited.
type profileCopy struct {
	path     string
	StandIns yaml.Node `yaml:"standIns"`
	Declares yaml.Node `yaml:"declares"`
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
