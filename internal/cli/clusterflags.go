package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/run"
)

// clusterFlags choose a cluster.
type clusterFlags struct {
	cmd                 *cobra.Command
	given               run.Target
	context, kubeconfig string
}

// onlyFor gives the flags that belong to one kind of cluster. To ignore one could send a run to
// another cluster than its user means.
var onlyFor = [][2]string{
	{"lab", run.Lab}, {"node-image", run.Kind}, {"context", run.Attach}, {"kubeconfig", run.Attach}, {"registry", run.Attach},
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	f, flags := &clusterFlags{cmd: cmd}, cmd.Flags()
	flags.StringVar(&f.given.Cluster, "cluster", run.Lab, "the kind of cluster: lab, kind, or attach for one of your own")
	flags.StringVar(&f.context, "context", "", "attach: the kubeconfig's context, which has no default")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "attach: the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)")
	return f
}

// withImages adds the flags of commands that put images on the cluster.
func (f *clusterFlags) withImages() *clusterFlags {
	f.cmd.Flags().StringVar(&f.given.Registry, "registry", "", "attach: push the images under this HOST[/PATH], from which the nodes pull them")
	f.cmd.Flags().StringVar(&f.given.NodeImage, "node-image", "", "kind: the nodes' image (default: the one that kind pins)")
	return f
}

func (f *clusterFlags) target() (t run.Target, err error) {
	t = f.given
	if t.Cluster != run.Lab && t.Cluster != run.Kind && t.Cluster != run.Attach {
		return t, fmt.Errorf("--cluster %s: use lab, kind or attach", t.Cluster)
	}
	for _, only := range onlyFor {
		if flag, cluster := only[0], only[1]; f.cmd.Flags().Changed(flag) && t.Cluster != cluster {
			return t, fmt.Errorf("--%s is only for --cluster %s, and the cluster is %s", flag, cluster, t.Cluster)
		}
	}
	if f.cmd.Flags().Changed("registry") {
		if _, err := image.RepositoryUnder(t.Registry, "operator"); err != nil {
			return t, fmt.Errorf("--registry: %w", err)
		}
	}
	if t.Cluster == run.Attach {
		t.Config, err = attach.LoadContext(f.kubeconfig, f.context)
	}
	return t, err
}
