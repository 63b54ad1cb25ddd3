//go:build linux && !audit

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/kubeversion"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/host/choice"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/run"
)

func newLabCommand(s Streams) *cobra.Command {
	name := new(string)
	cmd := group("lab", "Start and stop a lab, Assay's local Kubernetes cluster", newLabUpCommand(s, name), newLabKubeconfigCommand(s, name), newLabDownCommand(s, name))
	cmd.PersistentFlags().StringVar(name, "name", "default", "the lab's name")
	for _, member := range cmd.Commands() {
		member.PreRunE = func(*cobra.Command, []string) error {
			if err := lab.CheckName(*name); err != nil {
				return exit(exitUsage, err)
			}
			return nil
		}
	}
	return cmd
}

func newLabUpCommand(s Streams, name *string) *cobra.Command {
	options, kubernetes := lab.Options{Detach: true}, ""
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a lab that keeps running, and print its kubeconfig",
		Long: `Start a lab that keeps running, and print its kubeconfig.

  sudo assay lab up > kubeconfig
  kubectl --kubeconfig kubeconfig get nodes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := run.CheckNodes("--nodes", options.Nodes); err != nil {
				return exit(exitUsage, err)
			}
			if err := kubeversion.Check(kubernetes); err != nil {
				return exit(exitUsage, fmt.Errorf("--kubernetes: %w", err))
			}
			if err := takeCharge(cmd.Context()); err != nil {
				return err
			}
			options.Name = *name
			return labUp(cmd.Context(), s, options, kubernetes)
		},
	}
	cmd.Flags().StringVar(&options.Scratch, "scratch", lab.DefaultScratch, "the folder for the lab's images, volumes and logs")
	cmd.Flags().IntVar(&options.Nodes, "nodes", lab.DefaultNodes, "the number of nodes")
	cmd.Flags().StringVar(&kubernetes, "kubernetes", kubeversion.Default, "the version of Kubernetes: "+strings.Join(kubeversion.All(), ", "))
	choice.Offer(cmd.Flags(), "kubernetes", kubeversion.All()...)
	return cmd
}

func labUp(ctx context.Context, s Streams, options lab.Options, kubernetes string) (err error) {
	if options.Tools, options.Store, err = openCache(ctx, kubernetes, s.Err); err != nil {
		return err
	}
	kubectl, err := toolchain.Kubectl(ctx, options.Tools.Cache, s.Err)
	if err != nil {
		return err
	}
	mongod, err := options.Store.Builtin(ctx, image.Mongod, image.Sources{Progress: s.Err})
	if err != nil {
		return err
	}
	options.Prepull = []string{mongod.Reference}
	l, err := lab.Start(ctx, options)
	if err != nil {
		return err
	}
	defer l.Close()
	if _, err := s.Out.Write(l.Kubeconfig()); err != nil {
		return errors.Join(fmt.Errorf("print the kubeconfig: %w", err), lab.Down(ctx, l.Name()))
	}
	_, _ = fmt.Fprintf(s.Err, "lab %s is ready\n  logs:    %s\n  kubectl: %s\n  stop it: assay lab down --name %s\n",
		l.Name(), l.LogDir(), kubectl, l.Name())
	return nil
}

func newLabKubeconfigCommand(s Streams, name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print the kubeconfig of a running lab",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			defer l.Close()
			_, err = s.Out.Write(l.Kubeconfig())
			return err
		},
	}
}

func newLabDownCommand(s Streams, name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop a lab and remove everything that it created",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := takeCharge(cmd.Context()); err != nil {
				return err
			}
			err := lab.Down(cmd.Context(), *name)
			if errors.Is(err, lab.ErrNotRunning) {
				_, _ = fmt.Fprintf(s.Err, "no lab named %s is running\n", *name)
				return nil
			}
			return err
		},
	}
}
