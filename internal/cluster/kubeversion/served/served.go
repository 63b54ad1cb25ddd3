// Package served knows the built-in kinds of each version of Kubernetes that a lab can run.
package served

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/cluster/kubeversion"
)

//go:embed served.txt
var table string

// Kinds returns the built-in kinds that a lab of a version serves.
func Kinds(version string) (kinds []schema.GroupVersionKind) {
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); f[0] != "#" && kubeversion.AtLeast(version, f[2]) && kubeversion.AtLeast(f[3], cmp.Or(version, kubeversion.Default)) {
			kinds = append(kinds, schema.FromAPIVersionAndKind(f[0], f[1]))
		}
	}
	return kinds
}

// Newest returns the newest version that serves all of the built-in kinds, or nothing.
func Newest(kinds ...schema.GroupVersionKind) string {
	for _, version := range slices.Backward(kubeversion.All()) {
		served := Kinds(version)
		if !slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool { return !slices.Contains(served, kind) }) {
			return version
		}
	}
	return ""
}

// Lacks returns an error if a kind is of a built-in group and a version does not serve it.
func Lacks(version string, kind schema.GroupVersionKind) error {
	builtIn := kind.Group == "extensions" || slices.ContainsFunc(Kinds(kubeversion.Default), func(k schema.GroupVersionKind) bool { return k.Group == kind.Group })
	if !builtIn || slices.Contains(Kinds(version), kind) {
		return nil
	}
	other := "no version of the lab does"
	if serving := Newest(kind); serving != "" {
		other = "--kubernetes " + serving + " does"
	}
	return fmt.Errorf("the lab's Kubernetes %s does not serve %s of %s; %s", cmp.Or(version, kubeversion.Default), kind.Kind, kind.GroupVersion(), other)
}
