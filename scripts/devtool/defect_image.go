package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/testkit/defects"
)

func imageOf(name string) string { return inRepo("bin", "defects", name+".tar") }

// defectImages builds the named images, or else all that the matrix runs.
func defectImages(ctx context.Context, args []string) error {
	if err := need(args, 1, "the linker's flags"); err != nil {
		return err
	}
	all, err := defects.All(inRepo())
	if err != nil {
		return err
	}
	names := args[1:]
	if len(names) == 0 {
		names = defects.Images(all)
	}
	for _, name := range names {
		list, err := defects.Within(all, name)
		if err != nil {
			return err
		}
		if err := defectImage(ctx, name, list, args[0]); err != nil {
			return fmt.Errorf("building %s: %w", name, err)
		}
	}
	return nil
}

// defectImage builds the operator's image with defects, from a copy of the sources.
func defectImage(ctx context.Context, name string, list []defects.Defect, ldflags string) error {
	source, err := os.MkdirTemp("", "assay-defect-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(source) }()
	if err := copyOperator(source); err != nil {
		return err
	}
	if err := defects.Apply(ctx, source, list); err != nil {
		return err
	}
	// The program stays, so that go links it again only when it changes.
	program := inRepo("bin", "defects", "programs", name)
	if err := command(ctx, "go", "build", "-C", source, "-ldflags", ldflags, "-o", program, "./cmd/assay-operator").Run(); err != nil {
		return err
	}
	return writeOperatorImage(ctx, program, imageOf(name))
}

func writeOperatorImage(ctx context.Context, program, path string) error {
	archive, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644), renameio.WithTempDir(filepath.Dir(program)))
	if err != nil {
		return err
	}
	defer func() { _ = archive.Cleanup() }()
	if _, err := image.WriteOperatorArchive(ctx, program, archive); err != nil {
		return err
	}
	return archive.CloseAtomicallyReplace()
}

func copyOperator(to string) error {
	for _, dir := range []string{"internal/shared", "operator", "cmd/assay-operator"} {
		if err := os.CopyFS(filepath.Join(to, dir), os.DirFS(inRepo(dir))); err != nil {
			return err
		}
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(inRepo(name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(to, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
