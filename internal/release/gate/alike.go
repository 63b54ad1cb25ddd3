package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// usage is what one scenario ran with.
type usage struct {
	name   string
	inputs map[string]string
	// storeless says that its run may have left out the images that only backups need.
	storeless bool
}

// checkAlike requires all scenarios to have run with the same inputs and images.
func (g *gate) checkAlike() {
	var all [][]usage
	var fullest usage
	for _, v := range g.runs {
		var ofRun []usage
		storeless := !slices.ContainsFunc(v.Scenarios, func(s evidence.Scenario) bool { return !catalog.Storeless(s.Scenario) })
		for _, s := range v.Scenarios {
			u := usage{fmt.Sprintf("%s of run %s", s.Scenario, v.Run.ID), inputsOf(v.Run, s), storeless}
			if ofRun = append(ofRun, u); len(u.inputs) > len(fullest.inputs) {
				fullest = u
			}
		}
		all = append(all, ofRun)
	}
	for _, ofRun := range all {
		for _, u := range ofRun {
			if differing := u.differences(fullest); len(differing) > 0 {
				g.refuse("%s and %s did not use the same inputs and images: they differ in %s", fullest.name, u.name, strings.Join(differing, ", "))
				break
			}
		}
	}
}

func inputsOf(run evidence.Run, s evidence.Scenario) map[string]string {
	inputs := map[string]string{"the harness": run.Harness.SHA256, "the profile": run.Profile.SHA256, "the sizes": catalog.FormatSizes(sizesOf(run))}
	for _, image := range run.Images {
		if !ofPrevious(image.Role) {
			inputs["the "+image.Role+" image"] += image.Manifest + image.Config
		}
	}
	for _, input := range s.Inputs.Before {
		if !ofPrevious(input.Name) {
			inputs["the input "+input.Name] += input.SHA256
		}
	}
	// A run without the scenario that upgrades the engine does not fetch this image.
	for _, name := range namesOfImage(evidence.RoleOlderDatabase) {
		delete(inputs, name)
	}
	return inputs
}

func namesOfImage(role string) []string {
	return []string{"the " + role + " image", "the input image/" + role}
}

// differences names what is not as in other, which has no fewer inputs.
func (u usage) differences(other usage) []string {
	both := maps.Clone(u.inputs)
	maps.Copy(both, other.inputs)
	for _, role := range catalog.StoreRoles() {
		names := namesOfImage(role)
		if u.storeless && u.inputs[names[0]]+u.inputs[names[1]] == "" {
			maps.DeleteFunc(both, func(name, _ string) bool { return slices.Contains(names, name) })
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return u.inputs[name] == other.inputs[name] })
}
