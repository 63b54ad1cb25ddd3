//go:build linux && !audit

package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/image"
)

type setupResult struct {
	Cache   string                   `json:"cache"`
	Kubectl string                   `json:"kubectl"`
	Images  map[image.Role]image.Pin `json:"images"`
}

func newSetupCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Install the programs that the lab needs, and build the built-in images",
		Long: `Install the programs that the lab needs, and build the usual built-in images, in your cache folder or
$ASSAY_CACHE. It does not need root, and is safe to interrupt or to run twice at once.
Without it, each run installs what it needs.`,
		Args: cobra.NoArgs,
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		tools, store, err := openCache(cmd.Context(), "", s.Err)
		if err != nil {
			return err
		}
		kubectl, err := toolchain.Kubectl(cmd.Context(), tools.Cache, s.Err)
		if err != nil {
			return err
		}
		result := setupResult{Cache: tools.Cache, Kubectl: kubectl, Images: map[image.Role]image.Pin{}}
		text := fmt.Sprintf("%-11s %s\n%-11s %s\n", "cache", result.Cache, "kubectl", result.Kubectl)
		for _, role := range []image.Role{image.Operator, image.Agent, image.Mongod, image.MongoTools, image.S3} {
			pin, err := store.Builtin(cmd.Context(), role, image.Sources{Progress: s.Err})
			if err != nil {
				return err
			}
			result.Images[role] = pin
			text += fmt.Sprintf("%-11s %s\n", role, pin.Reference)
		}
		return out.print(s.Out, result, text)
	}
	return cmd
}

// openCache installs what is missing and opens the image store.
func openCache(ctx context.Context, kubernetes string, progress io.Writer) (*toolchain.Tools, *image.Store, error) {
	tools, err := toolchain.EnsureFor(ctx, kubernetes, progress)
	if err != nil {
		return nil, nil, err
	}
	store, err := image.Open(tools.Cache)
	return tools, store, err
}
