package operator

import (
	"testing"

	"github.com/assay/assay/internal/testkit/released"
)

func TestTheReleasedFlagsAreAccepted(t *testing.T) {
	released.Commands(t, newManagerCommand(), "../internal/testkit/released/testdata/commands/assay-operator.txt")
}
