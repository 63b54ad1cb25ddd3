package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject"
)

// profileFlags choose a profile, and replace its variables and its number of nodes.
type profileFlags struct {
	cmd   *cobra.Command
	path  string
	set   []string
	nodes int
}

func addProfileFlags(cmd *cobra.Command) *profileFlags {
	f := addVariantFlags(cmd)
	cmd.Flags().StringVar(&f.path, "subject", "", "the operator's profile (default: the built-in operator)")
	return f
}

// addVariantFlags is for a command whose argument is the profile.
func addVariantFlags(cmd *cobra.Command) *profileFlags {
	f, flags := &profileFlags{cmd: cmd}, cmd.Flags()
	flags.StringArrayVar(&f.set, "set", nil, "give a variable of the profile another value, as `NAME=VALUE`; repeat it for several")
	flags.IntVar(&f.nodes, "nodes", 0, "the number of nodes to make, or the fewest that a running lab must have (default: the profile's, or 2)")
	return f
}

// load returns the subject, with the number of nodes that is in force on the target.
func (f *profileFlags) load(t run.Target) (*subject.Subject, error) {
	s, err := subject.Load(f.path, f.set...)
	if err != nil {
		return nil, err
	}
	switch given := f.cmd.Flags().Changed("nodes"); {
	case given && t.Cluster == run.Attach:
		return nil, fmt.Errorf("--nodes is only for --cluster lab or kind, and the cluster is %s; to require a number of nodes there, give the profile nodes", t.Cluster)
	case given:
		s.Nodes = f.nodes
		return s, checkNodes("--nodes", s.Nodes)
	case s.Nodes == 0, s.Nodes > 0 && t.Cluster == run.Attach:
		return s, nil
	}
	return s, checkNodes("the profile's nodes:", s.Nodes)
}

// checkNodes is for a lab, and for kind, whose nodes share one machine too.
func checkNodes(source string, count int) error {
	if err := lab.CheckNodes(count); err != nil {
		return fmt.Errorf("%s %d: %w", source, count, err)
	}
	return nil
}
