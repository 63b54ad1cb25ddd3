package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/subject"
)

const (
	requestTimeout = 30 * time.Second
	surveyTimeout  = 3 * time.Minute
	// leastVersion is the first that has ValidatingAdmissionPolicy.
	leastVersion = "1.30"
)

// Survey reads whether a cluster can carry a run of the subject, and changes nothing. Each node that
// takes pods must have minFree bytes, and the user may make faults with faultResources.
func Survey(ctx context.Context, config *rest.Config, s *subject.Subject, minFree int64, faultResources ...string) []evidence.Reading {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	conn, found, err := reach(ctx, config)
	readings := []evidence.Reading{preflight.Reading("apiserver", "Kubernetes "+leastVersion+" or later", found, err)}
	if err != nil {
		return readings
	}
	op, err := describeOperator(conn, s)
	if err != nil {
		return append(readings, preflight.Reading("crds", "a definition of the database's kind", "", err))
	}
	crds, makesCRDs := readCRDs(ctx, conn, op)
	permissions := readPermissions(ctx, conn, needs(conn.RESTMapper(), op, makesCRDs, faultResources))
	if readings = append(readings, permissions); !permissions.OK {
		return readings // the rest would only repeat it
	}
	readings = append(readings, readNodes(ctx, conn, s.Nodes, minFree)...)
	return append(readings, readStorage(ctx, conn), crds, readOperators(ctx, conn, op))
}

func reach(ctx context.Context, config *rest.Config) (*kube.Conn, string, error) {
	conn, err := kube.Connect(config)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	text, err := conn.Clientset.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return nil, "", err
	}
	var info version.Info
	if err := json.Unmarshal(text, &info); err != nil {
		return nil, "", fmt.Errorf("what answers is no apiserver: %w", err)
	}
	if v, err := utilversion.ParseGeneric(info.GitVersion); err != nil || v.LessThan(utilversion.MustParseGeneric(leastVersion)) {
		return nil, "", fmt.Errorf("version %q", info.GitVersion)
	}
	return conn, info.GitVersion, nil
}

func readOperators(ctx context.Context, conn *kube.Conn, op *operator) evidence.Reading {
	found, err := conflicts(ctx, conn, op, func(string) bool { return false })
	if name := op.Install.Namespace; name != "" && err == nil {
		if err = conn.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{}); err == nil {
			found = append(found, "the namespace "+name+", which the profile's operator must have, is taken")
		}
	}
	return preflight.Reading("operators", "no other operator that would act on the run's databases, and no other database that its operator would act on",
		"none, by roles, pods and webhooks", errors.Join(causes(found), client.IgnoreNotFound(err)))
}

func await(ctx context.Context, what string, limit time.Duration, try func(context.Context) error) error {
	ctx, cancel := wait.Limit(ctx, limit)
	defer cancel()
	return wait.Poll(ctx, what, 250*time.Millisecond, try)
}
