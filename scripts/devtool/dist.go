package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/operator/deploy"
)

const sumsFile = "SHA256SUMS"

var (
	programs    = []string{"assay", "assay-agent", "assay-operator"}
	completions = map[string]string{"bash": "assay.bash", "zsh": "_assay", "fish": "assay.fish"}
)

// files are contents by their paths.
type files map[string][]byte

// dist packs the programs in bin/ into dist/. The result depends on them and the checkout's content alone.
func dist(ctx context.Context, _ []string) error {
	content, err := distContent(ctx)
	if err != nil {
		return err
	}
	name := "assay-" + version.Number + "-linux-amd64"
	archive, err := content.pack(name)
	if err != nil {
		return err
	}
	var operator bytes.Buffer
	if _, err := image.WriteOperatorArchive(ctx, inRepo("bin", "assay-operator"), &operator); err != nil {
		return err
	}
	release := files{name + ".tar.gz": archive, "assay-operator-" + version.Number + ".oci.tar": operator.Bytes()}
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

func distContent(ctx context.Context) (files, error) {
	content := files{"operator/install.yaml": slices.Concat(deploy.CRDs(), deploy.Install())}
	copies := map[string]string{"LICENSE": "LICENSE", "NOTICE": "NOTICE", "INSTALL.md": "docs/reference/installing.md"}
	var built []string
	for _, program := range programs {
		copies["bin/"+program] = "bin/" + program
		built = append(built, inRepo("bin", program))
	}
	var err error
	for name, source := range copies {
		if content[name], err = os.ReadFile(inRepo(source)); err != nil {
			return nil, err
		}
	}
	for shell, name := range completions {
		if content["completions/"+name], err = exec.CommandContext(ctx, inRepo("bin", "assay"), "completion", shell).Output(); err != nil {
			return nil, fmt.Errorf("assay completion %s: %w", shell, err)
		}
	}
	if content["THIRD-PARTY-LICENSES"], err = thirdPartyLicenses(ctx, built); err != nil {
		return nil, err
	}
	content[sumsFile] = content.sums()
	return content, nil
}

func (f files) sums() []byte {
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f[name]), name)
	}
	return sums
}

// pack writes a tar.gz in sorted order, with no time, owner or mode taken from the host.
func (f files) pack(folder string) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		// GNU tar warns of a time of zero.
		header := &tar.Header{Name: path.Join(folder, name), Size: int64(len(f[name])), Mode: 0o644, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if strings.HasPrefix(name, "bin/") {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}
