// Package operator is the program assay-operator: a Kubernetes operator for
// MongoDB, and the helper that it runs in database pods.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/member"
)

// Run runs the program until it is done or ctx ends.
func Run(ctx context.Context, args []string) error {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	root := newManagerCommand()
	root.AddCommand(
		&cobra.Command{
			Use: "install-helper PATH", Short: "Copy this program into a database pod", Args: cobra.ExactArgs(1),
			RunE: func(_ *cobra.Command, args []string) error { return member.Install(args[0]) },
		},
		&cobra.Command{
			Use: "member MONGOD-FLAG...", Short: "Run mongod in a database pod", DisableFlagParsing: true,
			RunE: func(cmd *cobra.Command, args []string) error { return member.Run(cmd.Context(), args) },
		},
		&cobra.Command{
			Use: "job SPEC", Short: "Take or load a backup in a job's pod", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error { return job.Run(cmd.Context(), args[0]) },
		},
	)
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

type settings struct {
	control.Installation
	watchNamespace, podUID                    string
	metricsAddress, probeAddress              string
	leaseDuration, renewDeadline, retryPeriod time.Duration
}

func newManagerCommand() *cobra.Command {
	s := settings{
		Installation:   control.Installation{HelperImage: os.Getenv("OPERATOR_IMAGE"), OwnNamespace: os.Getenv("POD_NAMESPACE")},
		watchNamespace: os.Getenv("WATCH_NAMESPACE"), podUID: os.Getenv("POD_UID"),
	}
	cmd := &cobra.Command{
		Use:   "assay-operator",
		Short: "Run MongoDB replica sets on Kubernetes",
		Long: "Run MongoDB replica sets on Kubernetes.\n\n" +
			"The environment gives OPERATOR_IMAGE (this program's own image), POD_NAMESPACE and\n" +
			"POD_UID (for the leader's lease) and WATCH_NAMESPACE (all namespaces if empty).",
		Args:         cobra.NoArgs,
		SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.validate(); err != nil {
				return err
			}
			return runManager(cmd.Context(), s)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.ClusterDomain, "cluster-domain", cmp.Or(os.Getenv("CLUSTER_DOMAIN"), "cluster.local"), "the cluster's DNS domain; CLUSTER_DOMAIN sets the default")
	flags.StringVar(&s.metricsAddress, "metrics-address", ":8080", "where to serve /metrics")
	flags.StringVar(&s.probeAddress, "probe-address", ":8081", "where to serve /healthz and /readyz")
	flags.DurationVar(&s.leaseDuration, "lease-duration", 15*time.Second, "how long a silent leader keeps the lease")
	flags.DurationVar(&s.renewDeadline, "lease-renew-deadline", 10*time.Second, "how long the leader tries to renew the lease before it exits")
	flags.DurationVar(&s.retryPeriod, "lease-retry-period", 2*time.Second, "the time between attempts to take or renew the lease")
	return cmd
}

func (s settings) validate() error {
	var errs []error
	for _, env := range [][2]string{{"OPERATOR_IMAGE", s.HelperImage}, {"POD_NAMESPACE", s.OwnNamespace}, {"POD_UID", s.podUID}} {
		if env[1] == "" {
			errs = append(errs, fmt.Errorf("the environment variable %s is not set", env[0]))
		}
	}
	if s.retryPeriod <= 0 || s.renewDeadline <= s.retryPeriod || s.leaseDuration <= s.renewDeadline {
		errs = append(errs, errors.New("--lease-retry-period, --lease-renew-deadline and --lease-duration must each be longer than the one before"))
	}
	return errors.Join(errs...)
}
