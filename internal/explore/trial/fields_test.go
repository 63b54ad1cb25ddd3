package trial

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check/oracle"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	require.NoError(t, o.UnmarshalJSON([]byte(text)))
	return o
}

func TestFieldsAreAlikeAcrossRunsAndHoldNoText(t *testing.T) {
	fields := func(namespace, owner, env string) map[string]string {
		return flattener{[]byte("key"), strings.NewReplacer(namespace, "NAMESPACE", "live-"+namespace, "things/db")}.fields(object(t, fmt.Sprintf(`{
			"kind": "Thing", "metadata": {"ownerReferences": [{"kind": "Thing", "uid": %q}], "annotations": {"volume.kubernetes.io/selected-node": %[2]q}},
			"spec": {"replicas": 3, "host": "db.%[2]s.svc", "password": "hunter2", "env": [%s]},
			"status": {"ready": 2, "since": "2026-12-25T12:00:0%[4]dZ", "unix": %[5]d, "size": 1073741824, "conditions": [{"type": %[2]q}]}}`, owner, namespace, env, namespace[0]%10, time.Now().Unix()+int64(namespace[0]))), true)
	}
	first := fields("one", "live-one", `{"name": "A"}, {"name": "B"}`)
	require.Equal(t, first, fields("two", "live-two", `{"name": "B"}, {"name": "A"}`))
	require.NotEqual(t, first, fields("two", "gone", `{"name": "A"}, {"name": "B"}`), "an owner that is gone shows")
	require.Equal(t, []string{"3", "1073741824"}, []string{first["spec.replicas"], first["status.size"]})
	require.NotContains(t, fmt.Sprint(first), "hunter2")
}

func TestTheOrderOfAListCountsOnlyOutsideTheStatus(t *testing.T) {
	fields := func(part, list string) map[string]string {
		return flattener{nil, strings.NewReplacer()}.fields(object(t, fmt.Sprintf(`{"kind": "Thing", %q: {"members": [%s]}}`, part, list)), true)
	}
	require.Equal(t, fields("status", `"db-0", "db-1"`), fields("status", `"db-1", "db-0"`))
	require.Equal(t, "1", fields("status", `{"address": "b", "id": 1}, {"address": "a", "id": 2}`)["status.members[0].id"])
	require.NotEqual(t, fields("status", `"db-0", "db-1"`), fields("status", `"db-0", "db-2"`))
	require.NotEqual(t, fields("spec", `"db-0", "db-1"`), fields("spec", `"db-1", "db-0"`))
}

func TestOnlyRandomNamesShareAKey(t *testing.T) {
	name := func(name string) string {
		return keyOf("pods", object(t, fmt.Sprintf(`{"kind": "Pod", "metadata": {"generateName": "db-", "name": %q}}`, name))).Name
	}
	require.Equal(t, []string{"db-12", oracle.Generated, oracle.Generated}, []string{name("db-12"), name("db-x7k2p"), name("db-24567")})
}
