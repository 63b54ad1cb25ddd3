package toolchain

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"strings"
)

//go:embed pins/conda.txt
var condaPins string

var condaPrograms = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubectl",
	"runc", "coredns", "mongod", "mongodump", "mongorestore", "weed",
}

func condaPart(cache string) part {
	p := part{
		title: "Kubernetes, MongoDB and SeaweedFS from conda-forge",
		dir:   partDir(cache, "conda", strings.Join(condaPackages(), " ")),
		// The variables are how a shell that only has a function of that name finds the program.
		installers: []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")},
		remedy:     "micromamba is missing: install it, mamba or conda on PATH (see https://mamba.readthedocs.io)",
		install:    installConda,
	}
	for _, program := range condaPrograms {
		p.programs = append(p.programs, filepath.Join("bin", program))
	}
	return p
}

func condaPackages() []string {
	var packages []string
	for line := range strings.Lines(condaPins) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			packages = append(packages, line)
		}
	}
	return packages
}

func installConda(ctx context.Context, j job) error {
	args := []string{"create", "--yes", "--quiet", "--prefix", j.dir, "--override-channels", "--channel", "conda-forge"}
	// Links into the package cache would dangle in the lab, and after `conda clean`.
	env := []string{"CONDA_ALLOW_SOFTLINKS=false", "CONDA_ALWAYS_SOFTLINK=false", "MAMBA_ALLOW_SOFTLINKS=false", "MAMBA_ALWAYS_SOFTLINK=false"}
	return j.run(ctx, filepath.Dir(j.dir), env, append(args, condaPackages()...)...)
}
