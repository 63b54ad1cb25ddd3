package check

import (
	"fmt"
	"slices"

	"github.com/assay/assay/evidence"
)

// ExposuresFile is the name, inside a scenario's folder, of the search of its objects for secrets.
const ExposuresFile = "exposures.json"

var notExposed = evidence.Definition{
	ID:       "secrets.not-exposed",
	Suite:    2,
	Expected: "no password, keyfile or private key in any object that is not a Secret",
	Manual: "No object other than a Secret holds a password, keyfile or private key at any time, whether raw, base64 or URL-encoded. Assay " +
		"watches every kind, so this covers pod arguments and variables, ConfigMaps, Events, status and annotations. A value that the " +
		"profile itself puts into such an object is not held against the operator, unless the operator copies it into an object of its " +
		"own. The check is inconclusive if a kind could not be watched, and skipped if there was no secret to search for and the profile " +
		"names no account.",
	Recording: ExposuresFile,
}

// Exposures is the result of searching every version of a scenario's objects. It holds no value.
type Exposures struct {
	Found []Exposure `json:"found,omitempty"`
	// Secrets is the number of values that were searched for, and Objects that of the objects searched.
	Secrets int `json:"secrets"`
	Objects int `json:"objects"`
	// Gaps say why a value or a version of an object may have been missed.
	Gaps []string `json:"gaps,omitempty"`
	// NoAccounts says that the profile names no account, so that there may rightly be no secret.
	NoAccounts bool `json:"noAccounts,omitempty"`
}

// Exposure is one secret in one field of an object.
type Exposure struct {
	Object   string `json:"object"`
	Field    string `json:"field"`
	Secret   string `json:"secret"`
	Encoding string `json:"encoding"`
	// Given says that Assay wrote the field, for the profile or for the scenario.
	Given bool `json:"given,omitempty"`
	// OperatorMade says that the operator made the object, or one of its owners.
	OperatorMade bool `json:"operatorMade,omitempty"`
	// Previous says that it was there before the candidate replaced the previous release.
	Previous bool `json:"previous,omitempty"`
}

// NotExposed judges whether a secret got into an object that is not a Secret.
func NotExposed(r Exposures) evidence.Check {
	f := findings{doubts: slices.Clone(r.Gaps)}
	given := map[string]bool{}
	for _, e := range r.Found {
		given[e.Secret] = given[e.Secret] || e.Given
	}
	excused := 0
	for _, e := range r.Found {
		if e.Previous {
			continue // the candidate may be the very release that mends a leak
		}
		// Kubernetes copies what it is given, as from a template into a pod.
		if e.Given || given[e.Secret] && !e.OperatorMade {
			excused++
		} else {
			f.violations = append(f.violations, fmt.Sprintf("%s holds %s (%s) in %s", e.Object, e.Secret, e.Encoding, e.Field))
		}
	}
	if r.Objects == 0 {
		f.doubts = append(f.doubts, "no object was seen")
	}
	if r.Secrets == 0 && !r.NoAccounts {
		f.doubts = append(f.doubts, "no secret was seen that could be searched for")
	}
	passed := fmt.Sprintf("none of %d secret values is in any version of %d objects", r.Secrets, r.Objects)
	if excused > 0 {
		passed += fmt.Sprintf(", apart from %d fields that come from the profile or the scenario", excused)
	}
	c := f.check(notExposed, passed)
	if c.Verdict == evidence.Pass && r.Secrets == 0 {
		c.Verdict, c.Observed = evidence.Skipped, "the namespaces held no secret to search for, and the profile names none"
	}
	return c
}
