package evidence

// Definition is all that Assay knows about a check apart from the code that makes it.
type Definition struct {
	ID string `json:"id"`
	// Suite is the first suite that has the check. Zero means every suite.
	Suite int `json:"suite,omitempty"`
	// Engine is the only engine that has the check. Empty means every engine.
	Engine string `json:"engine,omitempty"`
	// Expected is the short expectation that is recorded beside what was observed.
	Expected string `json:"expected,omitempty"`
	// Manual says in full sentences when the check passes, for the manual and 'assay list'.
	Manual string `json:"manual,omitempty"`
	// Declaration names the profile declaration that changes the check, if one does.
	// ExpectedIfDeclared, unless it is empty, then replaces Expected.
	Declaration        string `json:"declaration,omitempty"`
	ExpectedIfDeclared string `json:"expectedIfDeclared,omitempty"`
	// NeedsData says that the check cannot pass on stand-in pods, although its scenario runs on them.
	NeedsData bool `json:"needsData,omitempty"`
	// Recording names the saved data from which 'assay verify' judges a built-in check again.
	Recording string `json:"recording,omitempty"`
	// Includes is for a check that rests only in part on its Recording. It is the id of the check on
	// that recording which must pass for this one to pass.
	Includes string `json:"includes,omitempty"`
}

// Result returns the check as it is recorded.
func (d Definition) Result(verdict Verdict, observed string) Check {
	return Check{ID: d.ID, Verdict: verdict, Expected: d.Expected, Observed: observed}
}
