package staleview

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestWhichPodsAreMembers(t *testing.T) {
	const withClaim = "spec: {restartPolicy: Never, volumes: [{persistentVolumeClaim: {claimName: data}}]}"
	for text, want := range map[string]bool{
		"spec: {restartPolicy: Always}": true,
		"spec: {restartPolicy: Never}":  false,
		withClaim:                       true,
		withClaim + "\nmetadata: {ownerReferences: [{kind: Job}]}": false,
	} {
		var pod unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(text), &pod.Object))
		require.Equal(t, want, Serves(&pod), text)
	}
}
