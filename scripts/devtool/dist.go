package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/operator/deploy"
)

// harnessTarget gets the programs in bin/. Every other target gets the audit build.
const harnessTarget = "linux/amd64"

var (
	auditTargets = []string{"linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	targets      = append([]string{harnessTarget}, auditTargets...)
	programs     = []string{"assay", "assay-agent", "assay-operator"}
	completions  = map[string]string{"bash": "assay.bash", "zsh": "_assay", "fish": "assay.fish", "powershell": "assay.ps1"}
)

// dist packs a release into dist/. The result depends on the programs in bin/, the checkout's content
// and Go's version alone.
func dist(ctx context.Context, args []string) error {
	if err := need(args, 1, "the linker's flags, and then the targets unless all are wanted"); err != nil {
		return err
	}
	chosen, err := chooseTargets(args[1:])
	if err != nil {
		return err
	}
	release := files{}
	for _, target := range chosen {
		var made files
		if target == harnessTarget {
			made, err = harnessRelease(ctx)
		} else {
			made, err = auditRelease(ctx, target, args[0])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		maps.Copy(release, made)
	}
	release[sumsFile] = release.sums()
	if err := errors.Join(os.RemoveAll(inRepo("dist")), os.Mkdir(inRepo("dist"), 0o755)); err != nil {
		return err
	}
	for name, data := range release {
		if err := os.WriteFile(inRepo("dist", name), data, 0o644); err != nil {
			return err
		}
	}
	fmt.Printf("%s", release[sumsFile])
	return nil
}

func chooseTargets(names []string) ([]string, error) {
	for _, name := range names {
		if !slices.Contains(targets, name) {
			return nil, fmt.Errorf("there is no target %q; the targets are %s", name, strings.Join(targets, ", "))
		}
	}
	if len(names) == 0 {
		return targets, nil
	}
	return names, nil
}

// harnessRelease returns the archive of the three programs, and the operator's image.
func harnessRelease(ctx context.Context) (files, error) {
	var built []string
	for _, program := range programs {
		built = append(built, inRepo("bin", program))
	}
	content, err := distContent(ctx, built...)
	if err != nil {
		return nil, err
	}
	if err := addLabPrograms(ctx, content); err != nil {
		return nil, err
	}
	content["operator/install.yaml"] = slices.Concat(deploy.CRDs(), deploy.Install())
	release, err := content.pack("assay", harnessTarget)
	if err != nil {
		return nil, err
	}
	var operator bytes.Buffer
	_, err = image.WriteOperatorArchive(ctx, inRepo("bin", "assay-operator"), &operator)
	release["assay-operator-"+version.Number+".oci.tar"] = operator.Bytes()
	return release, err
}

// addLabPrograms ships containerd, etcd and the CNI plugins, so that a user needs no Go.
func addLabPrograms(ctx context.Context, content files) error {
	tools, err := toolchain.Ensure(ctx, os.Stderr)
	if err != nil {
		return err
	}
	for _, program := range tools.BuiltPrograms() {
		if content[filepath.Join(toolchain.ShippedDir(), filepath.Base(program))], err = os.ReadFile(program); err != nil {
			return err
		}
	}
	licenses, err := thirdPartyLicenses(ctx, "libexec/", tools.BuiltPrograms(), "-modfile="+inRepo("internal/cluster/toolchain/pins/programs.mod"))
	content[licensesFile] = slices.Concat(content[licensesFile], []byte("\n\n"), licenses)
	return err
}

// auditPrograms cross-compiles every audit build into bin/audit.
func auditPrograms(ctx context.Context, args []string) error {
	if err := need(args, 1, "the linker's flags"); err != nil {
		return err
	}
	for _, target := range auditTargets {
		if _, err := auditProgram(ctx, target, args[0]); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return nil
}

func auditProgram(ctx context.Context, target, ldflags string) (path string, err error) {
	system, architecture, _ := strings.Cut(target, "/")
	program := inRepo("bin", "audit", system+"-"+architecture, "assay")
	if system == "windows" {
		program += ".exe"
	}
	// The linker drops debug information anyway, so the compiler need not make it.
	build := command(ctx, "go", "build", "-tags", "audit", "-gcflags", "all=-dwarf=false", "-ldflags", ldflags, "-o", program, "./cmd/assay")
	build.Dir, build.Env = inRepo(), append(os.Environ(), "GOOS="+system, "GOARCH="+architecture)
	if err := build.Run(); err != nil {
		return "", fmt.Errorf("go build: %w", err)
	}
	return program, nil
}

// auditRelease returns the archive of an audit build.
func auditRelease(ctx context.Context, target, ldflags string) (files, error) {
	program, err := auditProgram(ctx, target, ldflags)
	if err != nil {
		return nil, err
	}
	content, err := distContent(ctx, program)
	if err != nil {
		return nil, err
	}
	return content.pack("assay-audit", target)
}

// distContent returns the programs with what every archive has.
func distContent(ctx context.Context, built ...string) (files, error) {
	copies := map[string]string{"LICENSE": inRepo("LICENSE"), "NOTICE": inRepo("NOTICE"), "INSTALL.md": inRepo("docs/reference/installing.md")}
	for _, program := range built {
		copies["bin/"+filepath.Base(program)] = program
	}
	content := files{}
	var err error
	for name, source := range copies {
		if content[name], err = os.ReadFile(source); err != nil {
			return nil, err
		}
	}
	// The scripts ask the program what to complete, so they are the same for every build.
	for shell, name := range completions {
		if content["completions/"+name], err = exec.CommandContext(ctx, inRepo("bin", "assay"), "completion", shell).Output(); err != nil {
			return nil, fmt.Errorf("assay completion %s: %w", shell, err)
		}
	}
	content[licensesFile], err = thirdPartyLicenses(ctx, "bin/", built)
	return content, err
}
