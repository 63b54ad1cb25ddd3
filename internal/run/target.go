package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kind"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/run/preflight"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The kinds of cluster.
const (
	Lab    = "lab"
	Kind   = "kind"
	Attach = "attach"
)

// Target says where a run takes place. The zero value is the lab.
type Target struct {
	// Cluster is Lab, Kind or Attach.
	Cluster string
	// Config reaches the cluster to attach to, and Registry, if set, is where its nodes get the images.
	Config   *rest.Config
	Registry string
	// Repository is like Registry, but holds all the images itself.
	Repository string
	// PullSecret, if it has a name, lets the nodes pull.
	PullSecret client.ObjectKey
	// NodeImage replaces kind's.
	NodeImage string
}

// OnLab says whether the target is the lab.
func (t Target) OnLab() bool { return t.Cluster == "" || t.Cluster == Lab }

// Preflight returns the readings that need nothing to be started or changed.
func Preflight(ctx context.Context, o Options) []evidence.Reading {
	host := preflight.ReadHost(o.Scratch)
	switch o.Cluster {
	case Attach:
		return append(host.JudgeClient(), attach.Survey(ctx, o.Config, o.Subject, cmp.Or(o.Suite, o.Subject.Suite), o.MinScratch, o.Faults.Resources()...)...)
	case Kind:
		return append(host.JudgeClient(), host.JudgeMemory(o.Subject.Nodes), kind.Engine())
	}
	if o.Lab != "" {
		return slices.Concat(host.Judge(o.MinScratch, 0), readLabSize(o.Lab, o.Subject.Nodes), readKubernetes(o))
	}
	return append(host.Judge(o.MinScratch, o.Subject.Nodes), readKubernetes(o)...)
}

// readKubernetes refuses a lab of another version than was asked for, or one that lacks a kind of the profile's.
func readKubernetes(o Options) []evidence.Reading {
	asked := o.Subject.Kubernetes
	version, err := asked, error(nil)
	if o.Lab != "" {
		if version, err = lab.KubernetesOf(o.Lab); err != nil {
			return nil // the run says why when it opens the lab
		}
	}
	if err = o.Subject.Unserved(version); asked != "" && asked != version {
		err = fmt.Errorf("the lab %s has Kubernetes %s; start one with 'assay lab up --kubernetes %s'", o.Lab, version, asked)
	}
	if err == nil {
		return nil
	}
	return []evidence.Reading{preflight.Reading("kubernetes", "the version that was asked for, with every kind that the profile uses", "", err)}
}

// readLabSize refuses a running lab that is too small before an attempt is recorded against the image.
// Why a lab cannot be read is said when the run opens it.
func readLabSize(name string, least int) []evidence.Reading {
	nodes, err := lab.CountNodes(name)
	if least = cmp.Or(least, preflight.DefaultNodes); err != nil || nodes >= least {
		return nil
	}
	return []evidence.Reading{{Name: "lab-nodes", Required: fmt.Sprintf("at least %d nodes", least), Observed: fmt.Sprintf("the lab %s has %d", name, nodes)}}
}

// readFaults judges whether the cluster has what is to make the faults.
func readFaults(ctx context.Context, o Options) []evidence.Reading {
	if o.Faults != fault.ByChaosMesh {
		return nil
	}
	conn, err := connectRunning(o)
	if err == nil {
		err = fault.CheckMesh(ctx, conn)
	}
	return []evidence.Reading{preflight.Reading(string(o.Faults),
		"a running Chaos Mesh that accepts PodChaos and NetworkChaos", "its admission webhook accepted a dry run of each", err)}
}

func (r *runner) readPullSecret(ctx context.Context) []evidence.Reading {
	if r.PullSecret.Name == "" {
		return nil
	}
	conn, err := kube.Connect(r.Config)
	if err == nil {
		r.dockerConfig, err = attach.ReadPullSecret(ctx, conn, r.PullSecret)
	}
	return []evidence.Reading{preflight.Reading("pull-secret", "a Secret of the type kubernetes.io/dockerconfigjson", r.PullSecret.String(), err)}
}

func connectRunning(o Options) (*kube.Conn, error) {
	if o.Cluster == Attach {
		return kube.Connect(o.Config)
	}
	l, err := lab.Open(o.Lab)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return kube.Connect(l.RESTConfig())
}
