package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/rekor"
	"github.com/assay/assay/internal/release/report"
)

const passwordVariable = "COSIGN_PASSWORD"

// signFlags say how a run is signed.
type signFlags struct {
	cmd *cobra.Command
	key string
	log rekor.Log
}

func addSignFlags(cmd *cobra.Command) *signFlags {
	f := &signFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.key, "key", "", "sign the evidence with this cosign private key, a file or env://NAME; its password is "+passwordVariable)
	cmd.Flags().Var(&f.log, "rekor-url", "also enter the signed statement in this transparency log (default: nothing is sent)")
	return f
}

// signer returns nil when no key was asked for.
func (f *signFlags) signer() (*evidence.Signer, error) {
	switch {
	case f.key == "" && f.cmd.Flags().Changed("key"):
		return nil, errors.New("--key is empty: name a key, or leave the flag out")
	case f.key == "" && f.log.String() != "":
		return nil, errors.New("--rekor-url needs --key, since only a signed statement can be entered")
	case f.key == "":
		return nil, nil
	}
	signer, err := evidence.LoadSigner(f.key, f.password)
	if errors.Is(err, evidence.ErrPassword) {
		return nil, fmt.Errorf("%w; set %s, and let sudo keep it with --preserve-env=%[2]s", err, passwordVariable)
	}
	return signer, err
}

// password asks at the terminal unless the variable is set, as cosign does.
func (f *signFlags) password() ([]byte, error) {
	password, set := os.LookupEnv(passwordVariable)
	in, isFile := f.cmd.InOrStdin().(*os.File)
	if set || !isFile || !term.IsTerminal(int(in.Fd())) {
		return []byte(password), nil
	}
	state, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(in.Fd()), state) }()
	// Unlike term.ReadPassword, this ends at Ctrl-C although the signal is being caught.
	password, err = term.NewTerminal(prompt{in, f.cmd.ErrOrStderr()}, "").ReadPassword("Password of the private key: ")
	if err != nil {
		return nil, fmt.Errorf("no password was given: %w", err)
	}
	return []byte(password), nil
}

type prompt struct {
	io.Reader
	io.Writer
}

// upload enters a sealed run's statement in the log, if one was named.
func (f *signFlags) upload(ctx context.Context, dir string, signer *evidence.Signer) error {
	if f.log.String() == "" {
		return nil
	}
	envelope, err := os.ReadFile(filepath.Join(dir, evidence.AttestationFile))
	if err != nil {
		return err
	}
	entry, err := f.log.Upload(ctx, envelope, signer.Public().PEM())
	if err != nil {
		return fmt.Errorf("the evidence is sealed and signed, but is not in the transparency log: %w", err)
	}
	_, err = fmt.Fprintf(f.cmd.ErrOrStderr(), "entered in %s at index %d, as %s\n", f.log, entry.Index, report.Terminal(entry.UUID))
	return err
}
