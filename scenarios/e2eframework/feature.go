// Package e2eframework joins Assay to sigs.k8s.io/e2e-framework: a scenario as a feature, and the lab
// as a cluster provider. No other package of Assay imports the framework.
package e2eframework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/assay/assay/harness"
	"github.com/assay/assay/scenarios"
)

// Feature plays a scenario as a run of its own, with sealed evidence, and fails the test unless the
// scenario passes. It has the scenario's name, and the label assay=NAME.
//
// It runs on the cluster that o names, or else on the environment's Lab, or in a new lab if the
// environment has no cluster. It refuses to guess at any other: the framework falls back to the user's
// own kubeconfig, and a scenario installs an operator and injects faults.
func Feature(s scenarios.Scenario, o harness.Options) features.Feature {
	// One assessment, so that no filter on assessments can leave out the check that would have failed.
	return features.New(s.Name).WithLabel("assay", s.Name).
		Assess("passes", func(ctx context.Context, t *testing.T, cfg *envconf.Config) context.Context {
			o, err := onClusterOf(cfg, o)
			if err != nil {
				t.Fatal(err)
			}
			if o.Progress == nil {
				o.Progress = t.Output()
			}
			bounded, cancel := beforeDeadline(ctx, t)
			defer cancel()
			result, err := harness.Run(bounded, o, s)
			if err != nil {
				t.Fatal(err)
			}
			t.Log(result)
			return ctx
		}).Feature()
}

func onClusterOf(cfg *envconf.Config, o harness.Options) (harness.Options, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	cluster, lab := flags.String("cluster", "", ""), flags.String("lab", o.Lab, "")
	if err := flags.Parse(o.Flags); err != nil {
		return o, fmt.Errorf("the flags: %w", err)
	}
	switch l := labWith(cfg.KubeconfigFile()); {
	case *cluster == "attach" && cfg.KubeconfigFile() != "":
		// A --kubeconfig of the user's own comes later, and wins.
		o.Flags = slices.Concat([]string{"--kubeconfig=" + cfg.KubeconfigFile()}, o.Flags)
	case *cluster != "" || *lab != "":
	case l != nil:
		o.Lab, o.BinDir = l.name, cmp.Or(o.BinDir, l.binDir)
	case cfg.KubeconfigFile() != "" || cfg.KubeContext() != "" || cfg.GetClient() != nil:
		return o, errors.New("the environment's cluster is not a running Lab of this package, so say in Options.Flags where the scenario is to run: " +
			"--cluster=attach with --context for that cluster, or --cluster=lab for a new lab")
	}
	return o, nil
}

// beforeDeadline stops a run in time to heal and seal, which the panic at go test's -timeout would not.
func beforeDeadline(ctx context.Context, t *testing.T) (context.Context, context.CancelFunc) {
	deadline, ok := t.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	margin := min(time.Until(deadline)/4, time.Minute)
	return context.WithDeadlineCause(ctx, deadline.Add(-margin), fmt.Errorf("only %s of go test's -timeout was left", margin.Round(time.Second)))
}
