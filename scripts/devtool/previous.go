package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// previousRelease builds the operator's image at a commit, and puts that commit's manifests beside it.
func previousRelease(ctx context.Context, args []string) error {
	dir := inRepo("bin", "previous")
	return buildAt(ctx, args, dir, "./cmd/assay-operator", func(source string) error {
		for _, name := range []string{"crds", "install"} {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
			if err := os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(source, "operator", "deploy", name))); err != nil {
				return err
			}
		}
		return writeOperatorImage(ctx, filepath.Join(dir, "assay-operator"), filepath.Join(dir, "operator.tar"))
	})
}

// releasedPrograms builds all three programs at a commit, to be timed beside the present ones.
func releasedPrograms(ctx context.Context, args []string) error {
	return buildAt(ctx, args, inRepo("bin", "released"), "./cmd/...", func(string) error { return nil })
}

// buildAt builds packages of a commit into dir, and gives then that commit's source.
func buildAt(ctx context.Context, args []string, dir, packages string, then func(source string) error) error {
	if err := need(args, 2, "a commit and the linker's flags"); err != nil {
		return err
	}
	commit := args[0]
	// Unpacked inside another repository, a source archive must not be taken for a part of that one.
	git := []string{"--git-dir", inRepo(".git")}
	if exec.CommandContext(ctx, "git", append(git, "cat-file", "-e", commit+"^{commit}")...).Run() != nil {
		return fmt.Errorf("this checkout lacks the released commit %s; use a full clone and not a source archive, or run 'git fetch --unshallow'", commit)
	}
	source, err := os.MkdirTemp("", "assay-previous-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(source) }()
	archive := filepath.Join(source, "source.tar")
	for _, step := range []*exec.Cmd{
		command(ctx, "git", append(git, "archive", "-o", archive, commit)...),
		command(ctx, "tar", "-xf", archive, "-C", source),
		command(ctx, "go", "build", "-C", source, "-ldflags", args[1], "-o", dir+"/", packages),
	} {
		if err := step.Run(); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return then(source)
}
