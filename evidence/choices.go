package evidence

import "cmp"

// NotReached is what a check observed that its scenario never came to.
const NotReached = "the scenario ended before it"

// SuiteNumber returns the run's suite, which is 1 if it records none.
func (r Run) SuiteNumber() int { return cmp.Or(r.Suite, 1) }

// Variable is a variable of the profile, with the value that was in force. A secret in it is redacted.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Set says that the value came from --set, and not from the profile.
	Set bool `json:"set,omitempty"`
}

// Declaration is something that the profile says its operator promises in place of a check's default.
type Declaration struct {
	Name string `json:"name"`
	// Means is the promise, and Reason the profile's ground for it.
	Means  string `json:"means"`
	Reason string `json:"reason"`
	// Checks are those that judge the promise in place of their default.
	Checks []string `json:"checks"`
}
