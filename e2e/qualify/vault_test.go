//go:build e2e

package qualify_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	vaultSpec = "vault=1.21.4=hfc2019e_0"
	vaultKey  = "hashivault://release"
)

// vault is the environment of a client of a real Vault, in which cosign has made vaultKey.
type vault []string

// with returns the arguments of env that run a program as the Vault's client.
func (v vault) with(command ...string) []string { return slices.Concat(v, command) }

func startVault(t *testing.T) vault {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	require.NoError(t, free.Close())
	config := filepath.Join(t.TempDir(), "vault.hcl")
	// Otherwise it also takes the next port.
	require.NoError(t, os.WriteFile(config, []byte("disable_clustering = true\n"), 0o644))

	program := condaProgram(t, vaultSpec, "vault")
	server := exec.CommandContext(t.Context(), program, "server", "-config", config, "-log-level", "error",
		"-dev", "-dev-no-store-token", "-dev-root-token-id", "test", "-dev-listen-address", address)
	server.Env, server.Stderr = offline(t), t.Output()
	said, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(said); !strings.HasPrefix(lines.Text(), "Root Token"); {
		require.True(t, lines.Scan(), "Vault ended before it was ready")
	}
	go func() { _, _ = io.Copy(io.Discard, said) }()

	v := vault{"VAULT_ADDR=http://" + address, "VAULT_TOKEN=test"}
	runOffline(t, 0, "env", v.with(program, "secrets", "enable", "transit")...)
	runOffline(t, 0, "env", v.with(condaProgram(t, cosign2, "cosign"), "generate-key-pair", "--kms", vaultKey,
		"--output-key-prefix", filepath.Join(t.TempDir(), "unused"))...)
	return v
}

// signed holds a run to the key in the Vault, and to the exported key once that has been rotated.
func (v vault) signed(t *testing.T, run string) {
	public := filepath.Join(t.TempDir(), "cosign.pub")
	runOffline(t, 0, "env", v.with(condaProgram(t, cosign3, "cosign"), "public-key", "--key", vaultKey, "--outfile", public)...)
	require.Contains(t, runOffline(t, 0, "env", v.with(assay(t), "verify", run, "--key", vaultKey)...), "Signed by the key given")
	for _, spec := range []string{cosign2, cosign3} {
		runOffline(t, 0, "env", v.with(append([]string{condaProgram(t, spec, "cosign")}, documentedCommand(t, vaultKey, run)...)...)...)
	}

	runOffline(t, 0, "env", v.with(condaProgram(t, vaultSpec, "vault"), "write", "-f", "transit/keys/release/rotate")...)
	require.Contains(t, runOffline(t, 1, "env", v.with(assay(t), "verify", run, "--key", vaultKey)...), "not from a trusted key")
	runOffline(t, 0, assay(t), "verify", run, "--key", public)

	out := filepath.Join(t.TempDir(), "out")
	for want, args := range map[string][]string{
		"hashivault://absent": {assay(t), "run", "--key", "hashivault://absent"},
		"permission denied":   {"VAULT_TOKEN=wrong", assay(t), "run", "--key", vaultKey},
	} {
		// The threshold keeps a key that is wrongly accepted from starting a lab.
		require.Contains(t, runOffline(t, 2, "env", v.with(append(args, "--out", out, "--min-scratch", "1Ei")...)...), want)
		require.NoDirExists(t, out)
	}
}
