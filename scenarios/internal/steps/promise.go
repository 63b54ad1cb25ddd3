package steps

import (
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// Promise returns the promise for a history, which names only an asynchronous one.
func Promise(t *sdk.T) evidence.Promise {
	if t.Declares(declaration.Asynchronous) {
		return t.Promise()
	}
	return evidence.Promise{}
}
