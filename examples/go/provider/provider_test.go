//go:build e2e

// Package provider_test uses the lab as the cluster of an ordinary e2e-framework suite.
//
//	make build
//	go test -tags e2e -exec "sudo env PATH=$PWD/bin:$PATH" -v ./examples/go/provider
package provider_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/assay/assay/scenarios/e2eframework"
)

var (
	testenv env.Environment
	lab     = e2eframework.NewLab()
)

func TestMain(m *testing.M) {
	name := envconf.RandomName("provider", 16)
	testenv = env.New().
		Setup(envfuncs.CreateCluster(lab.WithVersion("v1.34"), name)).
		Finish(envfuncs.DestroyCluster(name))
	os.Exit(testenv.Run(m))
}

func TestAPodRuns(t *testing.T) {
	testenv.Test(t, features.New("pod").
		Assess("becomes ready", func(ctx context.Context, t *testing.T, cfg *envconf.Config) context.Context {
			// The source could be a registry reference, or an archive from 'docker save'.
			image, err := lab.Import(ctx, "builtin:agent")
			require.NoError(t, err)
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "example"},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
			}
			resources := cfg.Client().Resources()
			require.NoError(t, resources.Create(ctx, pod))
			require.NoError(t, wait.For(conditions.New(resources).PodReady(pod), wait.WithContext(ctx), wait.WithInterval(200*time.Millisecond)))
			return ctx
		}).
		Assess("leaves logs", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			dir := t.TempDir()
			require.NoError(t, lab.ExportLogs(ctx, dir))
			require.FileExists(t, filepath.Join(dir, "kube-apiserver.log"))
			return ctx
		}).Feature())
}
