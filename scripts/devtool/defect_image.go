package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/testkit/defects"
)

func imageOf(defect string) string { return inRepo("bin", "defects", defect+".tar") }

// defectImage builds the operator's image with a defect, from a copy of the sources.
func defectImage(ctx context.Context, args []string) error {
	if err := need(args, 2, "a defect's name and the linker's flags"); err != nil {
		return err
	}
	defect, err := defects.Find(inRepo(), args[0])
	if err != nil {
		return err
	}
	source, err := os.MkdirTemp("", "assay-defect-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(source) }()
	if err := copyOperator(source); err != nil {
		return err
	}

	patch := command(ctx, "git", "apply")
	patch.Dir, patch.Stdin = source, bytes.NewReader(defect.Patch)
	// Inside another repository, git would pass over the patch without a word.
	patch.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(source))
	if err := patch.Run(); err != nil {
		return fmt.Errorf("applying %s: %w", defect.Name, err)
	}
	// The program stays, so that go links it again only when it changes.
	program := inRepo("bin", "defects", "programs", defect.Name)
	if err := command(ctx, "go", "build", "-C", source, "-ldflags", args[1], "-o", program, "./cmd/assay-operator").Run(); err != nil {
		return fmt.Errorf("building %s: %w", defect.Name, err)
	}

	archive, err := renameio.NewPendingFile(imageOf(defect.Name), renameio.WithPermissions(0o644), renameio.WithTempDir(filepath.Dir(program)))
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
