package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"

	"github.com/assay/assay/internal/image"
)

const (
	cranePackage = "crane=0.21.6=hfc2019e_0"
	benchLayers  = 4
	benchLayer   = 256 << 20
)

// benchImageVerify times 'assay image verify' beside 'crane validate', on an archive of 1 GiB and on
// the same image in a registry on loopback.
func benchImageVerify(ctx context.Context) error {
	installed, err := exec.CommandContext(ctx, inRepo("scripts", "conda-tool.sh"), cranePackage).Output()
	if err != nil {
		return fmt.Errorf("installing crane: %w", err)
	}
	crane := filepath.Join(strings.TrimSpace(string(installed)), "crane")
	dir, err := os.MkdirTemp("", "assay-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	archive := filepath.Join(dir, "image.tar")
	if err := writeBenchImage(dir, archive); err != nil {
		return err
	}
	store, err := image.Open(dir)
	if err != nil {
		return err
	}
	pin, err := store.Import(ctx, archive)
	if err != nil {
		return err
	}
	registry := httptest.NewServer(store.Registry())
	defer registry.Close()
	ref := registry.Listener.Addr().String() + "/bench@" + pin.Manifest

	for _, c := range []struct{ name, source, flag string }{{"archive", archive, "--tarball"}, {"registry", ref, "--remote"}} {
		ours, err := measure(ctx, dir, inRepo("bin", "assay"), "image", "verify", c.source)
		if err != nil {
			return err
		}
		theirs, err := measure(ctx, dir, crane, "validate", c.flag, c.source)
		if err != nil {
			return err
		}
		printComparison("image-verify, 1 GiB, "+c.name, "assay image verify", ours, "crane validate", theirs)
	}
	return nil
}

func writeBenchImage(dir, archive string) error {
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return err
	}
	for i := range byte(benchLayers) {
		path := filepath.Join(dir, fmt.Sprint("layer", i))
		if err := writeBenchLayer(path, rand.NewChaCha8([32]byte{i})); err != nil {
			return err
		}
		layer, err := tarball.LayerFromFile(path)
		if err != nil {
			return err
		}
		if img, err = mutate.AppendLayers(img, layer); err != nil {
			return err
		}
	}
	return tarball.WriteToFile(archive, name.MustParseReference("assay.internal/bench:1"), img)
}

// writeBenchLayer fills a layer with files that are half a real program and half incompressible.
func writeBenchLayer(path string, noise io.Reader) error {
	const half = 2 << 20
	program, err := os.Open(inRepo("bin", "assay"))
	if err != nil {
		return err
	}
	defer program.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	zipper := gzip.NewWriter(file)
	layer := tar.NewWriter(zipper)
	for n, size := int64(0), int64(0); size < benchLayer; n++ {
		if err := layer.WriteHeader(&tar.Header{Name: fmt.Sprint(filepath.Base(path), "-", n), Mode: 0o644, Size: 2 * half}); err != nil {
			return err
		}
		if _, err := io.Copy(layer, io.MultiReader(io.NewSectionReader(program, n%8*half, half), io.LimitReader(noise, half))); err != nil {
			return err
		}
		if size, err = file.Seek(0, io.SeekCurrent); err != nil {
			return err
		}
	}
	return errors.Join(layer.Close(), zipper.Close(), file.Close())
}
