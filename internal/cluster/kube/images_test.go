package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestTwoDigestsAreOneImageOnlyInOneEntryOfANode(t *testing.T) {
	build := []string{"a.test/build@sha256:01", "r.test/operator@sha256:02", "a.test/build:v1"}
	node := &corev1.Node{Status: corev1.NodeStatus{Images: []corev1.ContainerImage{{Names: []string{"r.test/db@sha256:12"}}, {Names: build}}}}
	require.Equal(t, build, namesOfImage(node, "a.test/build@sha256:01", "mirror.test/operator@sha256:02"))
	require.Nil(t, namesOfImage(node, "a.test/build@sha256:01", "r.test/db@sha256:12"))
	require.Nil(t, namesOfImage(node, "a.test/build@sha256:01", "a.test/build:v1"), "a tag can move")
}
