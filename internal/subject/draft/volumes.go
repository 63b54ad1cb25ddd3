package draft

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	volumeWords   = `(pvc|claim|volume|storage)`
	deleteVolumes = ".DeleteVolumes"
)

var (
	deletesSwitch = regexp.MustCompile(`(?i)(delet|remove|clean_?up|purge|wipe).*` + volumeWords + `|` + volumeWords + `.*(delet|clean_?up)`)
	keepsSwitch   = regexp.MustCompile(`(?i)(keep|retain|preserve).*(` + volumeWords + `|delet)`)
	// volumeFinalizer matches a name that a sample often has in a comment, and a CRD in a description.
	volumeFinalizer = regexp.MustCompile(`(?:[a-z0-9.-]+/)?(?:delete|remove|cleanup)-[a-z0-9-]*(?:pvc|claim|volume)s?\b`)
)

// volumeSwitches returns what might make the operator delete a database's volumes, each with its name in words.
func (s shape) volumeSwitches() (names []string, switches []setting) {
	add := func(name string, one setting) {
		if one.when = deleteVolumes; !slices.Contains(names, name) && s.fits(one) {
			names, switches = append(names, name), append(switches, one)
		}
	}
	crd, _ := json.Marshal(s.version) // it was decoded from JSON
	for _, name := range volumeFinalizer.FindAllString(s.text+string(crd), -1) {
		others := slices.DeleteFunc(s.resource.GetFinalizers(), func(other string) bool { return other == name })
		one := setting{at: path{"metadata", "finalizers"}, value: "[" + strings.Join(append(others, name), ", ") + "]"}
		if len(s.resource.GetFinalizers()) > 0 {
			one.otherwise = "[" + strings.Join(others, ", ") + "]"
		}
		add("the finalizer "+name, one)
	}
	for _, f := range s.fields(3) {
		switch name := f.at.String(); {
		case backupField.MatchString(name) || f.at.get(s.portable) == markVolumes:
		case f.isBoolean() && keepsSwitch.MatchString(f.at.last()):
			add(name, setting{at: f.at, value: "false", otherwise: "true"})
		case f.isBoolean() && deletesSwitch.MatchString(f.at.last()):
			add(name, setting{at: f.at, value: "true", otherwise: "false"})
		case f.allows("Delete") && f.allows("Retain") && !strings.HasSuffix(name, "whenScaled"):
			add(name, setting{at: f.at, value: "Delete", otherwise: "Retain"})
		case f.allows("Delete") && volumePolicy.MatchString(name):
			add(name, setting{at: f.at, value: "Delete"})
		}
	}
	return names, switches
}

// volumeTrials look for the setting that makes a delete end the other way than the first one did.
func (l *learner) volumeTrials() (trials []trial) {
	const field = "database.resource"
	if len(l.first.state(1).claims()) == 0 {
		l.toDo(field, "the operator made no PersistentVolumeClaim; give a sample with storage, or no check can catch it deleting one")
		return nil
	}
	if len(l.first.States) < 2 {
		l.toDo("operations.delete", "%s", l.first.why(2, "the delete was not made"))
		return nil
	}
	// An operator may make a claim again, or even the database.
	went := func(seen Seen) bool {
		return slices.ContainsFunc(seen.state(1).claims(), func(claim *unstructured.Unstructured) bool {
			left := seen.state(2).find(claim.GetKind(), claim.GetName())
			return left == nil || left.GetUID() != claim.GetUID()
		})
	}
	usually := went(l.first)
	otherwise := Note{field, "the claims stayed when their database was deleted, and no setting that was tried changed that"}
	if usually {
		otherwise.Text = "the operator deletes a database's claims with it, and no setting that was tried changed that"
	}
	l.Confirmed = append(l.Confirmed, otherwise)
	try := func(name string, in shape) {
		trials = append(trials, trial{
			title: "delete a database, with " + name, shape: in, keepVolumes: usually,
			steps: []workload.Step{create(l.count.small), {Operation: sdk.OpDelete}},
			conclude: func(seen Seen) {
				i := slices.Index(l.Confirmed, otherwise)
				if i >= 0 && len(seen.States) == 2 && len(seen.state(1).claims()) > 0 && went(seen) != usually {
					l.forget(volumes)
					l.shape.settings, l.Confirmed[i].Text = in.settings, name+" decides whether a database's claims are deleted with it"
				}
			},
		})
	}
	if len(l.policies) > 0 && usually {
		try(list(l.policies, path.String), l.shape)
	}
	names, switches := l.shape.volumeSwitches()
	for i, one := range switches[:min(len(switches), mostCandidates)] {
		try(names[i], l.shape.with(one))
	}
	return trials
}
