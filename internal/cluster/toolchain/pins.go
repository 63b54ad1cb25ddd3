package toolchain

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/host/sudo"
)

func environment(cache, name, title string, packages []string, programs ...string) part {
	p := part{
		title: title + " from conda-forge",
		dir:   partDir(cache, name, strings.Join(packages, " ")),
		// The variables are how a shell that only has a function of that name finds the program.
		installers: []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")},
		remedy:     "micromamba is missing: install it, mamba or conda on PATH (see https://mamba.readthedocs.io)",
		install:    func(ctx context.Context, j job) error { return installConda(ctx, j, packages) },
	}
	for _, program := range programs {
		p.programs = append(p.programs, filepath.Join("bin", program))
	}
	return p
}

func condaPackages(pins string) []string {
	var packages []string
	for line := range strings.Lines(pins) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			packages = append(packages, line)
		}
	}
	return packages
}

func installConda(ctx context.Context, j job, packages []string) error {
	args := []string{"create", "--yes", "--quiet", "--prefix", j.dir, "--override-channels", "--channel", "conda-forge"}
	// Links into the package cache would dangle in the lab, and after `conda clean`.
	env := []string{"CONDA_ALLOW_SOFTLINKS=false", "CONDA_ALWAYS_SOFTLINK=false", "MAMBA_ALLOW_SOFTLINKS=false", "MAMBA_ALWAYS_SOFTLINK=false"}
	return j.run(ctx, filepath.Dir(j.dir), env, append(args, packages...)...)
}

// These are a go.mod and a go.sum under other names, since a folder with a go.mod cannot be embedded.
var (
	//go:embed pins/programs.mod
	programsMod string
	//go:embed pins/programs.sum
	programsSum string
)

const buildTags = "no_btrfs,no_devmapper,no_zfs"

var goPrograms = []struct{ name, pkg string }{
	{"containerd", "github.com/containerd/containerd/v2/cmd/containerd"},
	{"containerd-shim-runc-v2", "github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2"},
	{"etcd", "go.etcd.io/etcd/server/v3"},
	{"ptp", "github.com/containernetworking/plugins/plugins/main/ptp"},
	{"host-local", "github.com/containernetworking/plugins/plugins/ipam/host-local"},
	{"loopback", "github.com/containernetworking/plugins/plugins/main/loopback"},
}

// buildEnv overrides the settings, inherited or saved by `go env -w`, that would change the build.
var buildEnv = []string{
	"GOFLAGS=-mod=readonly", "GOWORK=off", "GO111MODULE=on", "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOAMD64=v1",
}

// ShippedDir is where a release has the programs that would otherwise be built, relative to the parent of assay's folder.
// It is named after their pins, so that those of another release are never taken for them.
func ShippedDir() string { return filepath.Join("libexec", "assay", filepath.Base(goPart("").dir)) }

// shipped returns that folder, if it is whole.
func shipped() (dir string, ok bool) {
	self, err := os.Executable()
	p := goPart("")
	p.dir = filepath.Join(filepath.Dir(self), "..", ShippedDir())
	return p.dir, err == nil && p.lacks(p.programs...) == nil
}

// BuiltPrograms returns the files in Built.
func (t *Tools) BuiltPrograms() (paths []string) {
	for _, program := range goPrograms {
		paths = append(paths, t.Path(program.name))
	}
	return paths
}

func goPart(cache string) part {
	p := part{
		title:      "containerd, etcd and the CNI plugins",
		dir:        partDir(cache, "go", programsMod+programsSum+buildTags),
		installers: []string{"go", "/usr/local/go/bin/go"},
		remedy:     "go is missing: install Go 1.26 or later on PATH (see https://go.dev/doc/install), or use a release's archive with its libexec folder",
		install:    buildPrograms,
	}
	for _, program := range goPrograms {
		p.programs = append(p.programs, program.name)
	}
	return p
}

func buildPrograms(ctx context.Context, j job) error {
	module := filepath.Join(j.dir, "module")
	if err := sudo.MkdirAll(module); err != nil {
		return err
	}
	err := errors.Join(
		writeUserFile(filepath.Join(module, "go.mod"), programsMod),
		writeUserFile(filepath.Join(module, "go.sum"), programsSum),
	)
	if err != nil {
		return err
	}
	for i, program := range goPrograms {
		_, _ = fmt.Fprintf(j.progress, "setup: building %s (%d of %d)\n", program.name, i+1, len(goPrograms))
		err := j.run(ctx, module, buildEnv, "build", "-trimpath", "-buildvcs=false", "-tags", buildTags,
			"-ldflags", "-s -w", "-o", filepath.Join(j.dir, program.name), program.pkg)
		if err != nil {
			return err
		}
	}
	return os.RemoveAll(module)
}
