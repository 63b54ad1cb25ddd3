package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/release/trust"
)

// signerFlags say who must have signed. They have cosign's names.
type signerFlags struct {
	flags     *pflag.FlagSet
	key, root string
	identity  trust.Identity
}

func addSignerFlags(cmd *cobra.Command) *signerFlags {
	f := &signerFlags{flags: cmd.Flags()}
	f.flags.StringVar(&f.key, "key", "", "require a signature that matches this public key (a file, env://NAME or a key service's URI)")
	f.flags.StringVar(&f.identity.Subject, "certificate-identity", "", "require a keyless signature by this subject")
	f.flags.StringVar(&f.identity.SubjectPattern, "certificate-identity-regexp", "", "require a keyless signature by a subject that this pattern matches as a whole")
	f.flags.StringVar(&f.identity.Issuer, "certificate-oidc-issuer", "", "the OIDC issuer that must have vouched for that subject")
	f.flags.StringVar(&f.root, "trusted-root", "", "the trusted_root.json of the Sigstore instance that certified that subject")
	return f
}

func (f *signerFlags) load() (signers trust.Signers, err error) {
	if err := refuseEmpty(f.flags); err != nil {
		return signers, err
	}
	switch keyless := f.identity != (trust.Identity{}); {
	case keyless && f.key != "":
		err = errors.New("give either --key or an identity; a policy of 'assay gate' can trust both")
	case keyless:
		if signers, err = trust.Load(nil, []trust.Identity{f.identity}, f.root); err != nil {
			err = fmt.Errorf("%w\na keyless signature needs --certificate-identity, --certificate-oidc-issuer and --trusted-root", err)
		}
	case f.key != "":
		signers, err = trust.Load([]string{f.key}, nil, f.root)
	default:
		signers, err = trust.Load(nil, nil, f.root)
	}
	if err != nil {
		return signers, exit(exitUsage, err)
	}
	return signers, nil
}

// refuseEmpty keeps an unset shell variable from turning off the check that a flag asks for.
func refuseEmpty(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = exit(exitUsage, fmt.Errorf("--%s is empty; give a value, or leave the flag out", flag.Name))
		}
	})
	return err
}
