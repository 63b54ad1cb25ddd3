//go:build e2e

package lab

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/cluster/kubeversion/served"
)

func servedBy(t *testing.T, l *Lab) (kinds []schema.GroupVersionKind) {
	_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(l.RESTConfig()).ServerGroupsAndResources()
	require.NoError(t, err)
	for _, list := range lists {
		for _, r := range list.APIResources {
			// A shared lab has the built-in operator's definitions.
			if !strings.Contains(r.Name, "/") && !strings.Contains(list.GroupVersion, "assay.internal/") {
				kinds = append(kinds, schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind))
			}
		}
	}
	return kinds
}

func TestTheOldestKubernetes(t *testing.T) {
	assert.ElementsMatch(t, served.Kinds(kubeversion.Default), servedBy(t, sharedUser(t).lab))
	name, oldest := labName(t), kubeversion.All()[0]
	kubeconfig, stderr, err := assay("lab", "up", "--name", name, "--kubernetes", oldest)
	require.NoError(t, err, stderr)
	u := newUser(t, open(t, name), kubeconfig)
	assert.ElementsMatch(t, served.Kinds(oldest), servedBy(t, u.lab))
	assert.Equal(t, oldest, kubeversion.Minor(u.get("node/node-1", ".status.nodeInfo.kubeletVersion")))

	ip := u.start(guest{name: "near", node: "node-1"}, guest{name: "far", node: "node-2", app: "far"})
	u.apply(`{apiVersion: v1, kind: Service, metadata: {name: balanced}, spec: {selector: {app: far}, ports: [{port: 80, targetPort: second}]}}`)
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, "seen as "+ip["near"], u.dial("near", "balanced:80")) }, patience, tick)

	_, stderr, err = assay("run", "standalone", "--lab", name, "--kubernetes", kubeversion.Default, "--min-scratch", "0", "--out", t.TempDir())
	require.Error(t, err)
	assert.Contains(t, stderr, "the lab "+name+" has Kubernetes "+oldest)
}
