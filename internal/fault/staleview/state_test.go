package staleview

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
)

func object(t *testing.T, fields string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	require.NoError(t, o.UnmarshalJSON([]byte(`{"kind":"Thing",`+fields+`}`)))
	return o
}

func TestStateOf(t *testing.T) {
	state := func(fields, key string) check.ObjectState { return stateOf("things", object(t, fields), []byte(key)) }
	const first = `"spec":{"replicas":3},"status":{"phase":"Ready","seen":"2030-01-01T00:00:00Z"}`
	base := state(first, "key")
	assert.EqualValues(t, 3, *base.Replicas)
	assert.Equal(t, base, state(`"spec":{"replicas":3},"status":{"phase":"Ready","seen":"2030-01-01T00:00:05Z"}`, "key"), "a heartbeat is no change")
	assert.NotEqual(t, base.Status, state(`"spec":{"replicas":3},"status":{"phase":"Deleting","seen":"2030-01-01T00:00:00Z"}`, "key").Status)
	assert.NotEqual(t, base.Content, state(first+`,"data":{"a":"b"}`, "key").Content)
	assert.NotEqual(t, base.Content, state(first, "another key").Content)
}

func TestWhatBelongsToTheNewDatabase(t *testing.T) {
	scope := scope{oldUID: "old", trace: trace.Trace{{Request: trace.Request{Verb: trace.Create}, Code: 201, Objects: []trace.Object{{UID: "made"}}}}}
	const lasting = `,"spec":{"restartPolicy":"Always"}`
	for _, row := range []struct {
		resource, fields string
		want             bool
	}{
		{"persistentvolumeclaims", `"metadata":{"name":"no owner and no label"}`, true},
		{"persistentvolumeclaims", `"metadata":{"labels":{"owner":"old"}}`, false},
		{"secrets", `"metadata":{"ownerReferences":[{"uid":"old"}]}`, false},
		{"secrets", `"metadata":{"deletionTimestamp":"2030-01-01T00:00:00Z"}`, false},
		{"configmaps", `"metadata":{"name":"kube-root-ca.crt"}`, false},
		{"pods", `"metadata":{"ownerReferences":[{"uid":"set"}]}` + lasting, true},
		{"pods", `"metadata":{"uid":"made"}` + lasting, true},
		{"pods", `"metadata":{"uid":"probe"}` + lasting, false},
		{"pods", `"metadata":{"ownerReferences":[{"uid":"job"}]},"spec":{"restartPolicy":"Never"}`, false},
	} {
		assert.Equal(t, row.want, scope.includes(row.resource, object(t, row.fields)), row.fields)
	}
}

func TestChoose(t *testing.T) {
	for canLag, want := range map[bool]Way{true: ByAPIServer, false: ByProxy} {
		way, err := Choose("", canLag)
		require.NoError(t, err)
		assert.Equal(t, want, way)
	}
	_, err := Choose(ByAPIServer, false)
	assert.ErrorContains(t, err, "only the lab")
	_, err = Choose("luck", true)
	assert.ErrorContains(t, err, "use apiserver or proxy")
}
