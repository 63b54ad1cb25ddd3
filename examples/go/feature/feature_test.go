//go:build e2e

// Package feature_test runs a built-in scenario as a feature of e2e-framework.
//
//	make build
//	go test -tags e2e -exec "sudo env PATH=$PWD/bin:$PATH" -v ./examples/go/feature
package feature_test

import (
	"os"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/assay/assay/harness"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/scenarios/e2eframework"
)

var testenv env.Environment

func TestMain(m *testing.M) {
	name := envconf.RandomName("feature", 16)
	testenv = env.New().
		Setup(envfuncs.CreateCluster(e2eframework.NewLab(), name)).
		Finish(envfuncs.DestroyCluster(name))
	os.Exit(testenv.Run(m))
}

func TestStandalone(t *testing.T) {
	standalone, err := scenarios.Named("standalone")
	if err != nil {
		t.Fatal(err)
	}
	// Subject and OperatorImage would name your operator. A lasting Out keeps the evidence.
	testenv.Test(t, e2eframework.Feature(standalone, harness.Options{Out: t.TempDir()}))
}
