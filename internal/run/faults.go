package run

import (
	"context"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/run/preflight"
)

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
