package main

import (
	"context"
	"errors"
	"os"

	"k8s.io/client-go/rest"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/fixture/install"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/subject"
)

const labVariable = "ASSAY_TEST_LAB"

// withLab runs a command while a lab with the built-in operator's CRDs is up, and names it in labVariable.
// The command finds our programs on PATH, as the examples do for a user.
func withLab(ctx context.Context, args []string) (err error) {
	if err := need(args, 1, "a command"); err != nil {
		return err
	}
	builtin, err := subject.Load("")
	if err != nil {
		return err
	}
	tools, err := toolchain.Ensure(ctx, os.Stderr)
	if err != nil {
		return err
	}
	store, err := image.Open(tools.Cache)
	if err != nil {
		return err
	}
	l, err := lab.Start(ctx, lab.Options{
		Tools: tools, Store: store, BinDir: inRepo("bin"),
		Prepare: func(ctx context.Context, config *rest.Config) error { return install.CRDs(ctx, config, builtin) },
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	cmd := command(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), labVariable+"="+l.Name(), "PATH="+inRepo("bin")+":"+os.Getenv("PATH"))
	return cmd.Run()
}
