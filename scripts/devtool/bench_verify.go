package main

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/assay/assay/evidence"
)

const benchEvidence = 1 << 30

// benchVerify times 'assay verify --key' beside 'sha256sum -c' on a signed run of 1 GiB: in one file,
// which cannot be hashed in parallel, and in many.
func benchVerify(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "assay-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	signer, public, err := benchKeys(dir)
	if err != nil {
		return err
	}
	for _, files := range []int64{1, 1024} {
		run, err := writeBenchRun(dir, signer, files)
		if err != nil {
			return err
		}
		ours, err := measure(ctx, run, inRepo("bin", "assay"), "verify", ".", "--key", public)
		if err != nil {
			return err
		}
		theirs, err := measure(ctx, run, "sha256sum", "--quiet", "-c", "SHA256SUMS")
		if err != nil {
			return err
		}
		printComparison(fmt.Sprintf("verify, 1 GiB, files: %d", files), "assay verify --key", ours, "sha256sum -c", theirs)
	}
	return nil
}

func benchKeys(dir string) (signer *evidence.Signer, public string, err error) {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	private, public := filepath.Join(dir, "bench.key"), filepath.Join(dir, "bench.pub")
	if err := errors.Join(err, os.WriteFile(private, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)); err != nil {
		return nil, "", err
	}
	if signer, err = evidence.LoadSigner(private, nil); err != nil {
		return nil, "", err
	}
	return signer, public, os.WriteFile(public, signer.Public().PEM(), 0o644)
}

func writeBenchRun(out string, signer *evidence.Signer, files int64) (string, error) {
	operator := evidence.Image{Role: evidence.RoleOperator, Manifest: fmt.Sprintf("sha256:%064d", 0)}
	w, err := evidence.Begin(out, evidence.Attempt{Image: operator.Manifest, Signer: signer})
	if err != nil {
		return "", err
	}
	noise := rand.NewChaCha8([32]byte{})
	for i := range files {
		file, err := w.Create(fmt.Sprintf("logs/%d.log", i))
		if err != nil {
			return "", err
		}
		_, err = io.CopyN(file, noise, benchEvidence/files)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	_, err = w.Seal(evidence.Run{Images: []evidence.Image{operator}}, nil)
	return w.Dir(), err
}
