package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/check/oracle"
)

func TestOnlyAnObjectThatLostEveryOwnerAwaitsTheCollector(t *testing.T) {
	changes := []oracle.Change{{UID: "old"}, {UID: "old", Gone: true}, {UID: "new"}}
	assert.True(t, ownersGone([]metav1.OwnerReference{{UID: "old"}}, changes))
	assert.False(t, ownersGone([]metav1.OwnerReference{{UID: "old"}, {UID: "new"}}, changes))
	assert.False(t, ownersGone([]metav1.OwnerReference{{UID: "unseen"}}, changes))
	assert.False(t, ownersGone(nil, changes))
}
