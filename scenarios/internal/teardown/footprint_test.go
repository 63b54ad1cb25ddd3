package teardown

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

func TestAClaimMustGoIfItsDeletionIsAskedForOrTheResourceOwnsIt(t *testing.T) {
	db := &tenant.DB{Args: sdk.Args{Name: "orders"}, UID: "uid"}
	named := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "orders-1"}}
	owned := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "orders-1", OwnerReferences: []metav1.OwnerReference{{UID: "uid"}}}}
	assert.False(t, mustGo(db, named, false))
	assert.True(t, mustGo(db, named, true))
	assert.True(t, mustGo(db, owned, false))
	assert.False(t, mustGo(db, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "another"}}, true))
}
