package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/release/trust"
)

type imageVerifyFlags struct {
	base, replaced, sha256, provenance string
}

type imageResult struct {
	Source   string `json:"source"`
	Verified bool   `json:"verified"`
	*image.Verification
	// HashExpected says that the replaced file was held to a hash given beforehand.
	HashExpected bool   `json:"hashExpected,omitempty"`
	Provenance   string `json:"provenance,omitempty"`
	// Identity is the one that was required, and signed.
	Identity *trust.Identity `json:"identity,omitempty"`
	Problems []string        `json:"problems"`
}

func newImageVerifyCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify REF|ARCHIVE",
		Short: "Check an image's digests, signature and base image",
		Long: `Check the manifest, configuration and layers of a linux/amd64 image against their digests. The image
can be a registry reference, an OCI layout or archive, or a 'docker save' archive.

  assay image verify registry.example/operator:1.2@sha256:... --key cosign.pub
  assay image verify patched/image.tar --base upstream.tar --replaced /manager --sha256 HASH

Exits 0 if every check passes, 1 if one fails, 2 if the image does not exist, and 3 if it cannot be read.`,
		Args: cobra.ExactArgs(1),
	}
	var f imageVerifyFlags
	flags := cmd.Flags()
	flags.StringVar(&f.base, "base", "", "check that the image differs from this base image only in the --replaced file")
	flags.StringVar(&f.replaced, "replaced", "", "the path, inside the image, of the file that may differ from --base")
	flags.StringVar(&f.sha256, "sha256", "", "the hash that the --replaced file must have")
	flags.StringVar(&f.provenance, "provenance", "", "check the image against this file from 'assay patch', which supplies --replaced and --sha256")
	signerFlags := addSignerFlags(cmd)
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signers, err := signerFlags.load()
		if err != nil {
			return err
		}
		result := imageResult{Source: args[0], Problems: []string{}}
		v, err := f.verify(cmd.Context(), args[0], signers)
		if errors.As(err, new(image.Rejection)) {
			result.Problems = strings.Split(strings.TrimPrefix(err.Error(), "image "+args[0]+": "), "\n")
			return exit(exitRejected, out.print(s.Out, result, result.text()))
		} else if err != nil {
			return exitByType(err)
		}
		result.Verified, result.Verification = true, &v
		result.HashExpected, result.Provenance = f.sha256 != "", f.provenance
		if signerFlags.key == "" && signers.Required() {
			result.Identity = &signerFlags.identity
		}
		return out.print(s.Out, result, result.text())
	}
	return cmd
}

var fileHash = regexp.MustCompile(`^[0-9a-f]{64}$`)

// complete checks that the flags go together, and fills them in from the record if there is one.
func (f *imageVerifyFlags) complete() (*evidence.Provenance, error) {
	f.sha256 = strings.TrimPrefix(strings.ToLower(f.sha256), "sha256:")
	switch fileNamed := f.replaced != "" || f.sha256 != ""; {
	case f.sha256 != "" && !fileHash.MatchString(f.sha256):
		return nil, fmt.Errorf("--sha256 %q: give 64 hexadecimal digits", f.sha256)
	case fileNamed && f.provenance != "":
		return nil, errors.New("--provenance supplies --replaced and --sha256; leave those out")
	case fileNamed && f.base == "":
		return nil, errors.New("--replaced and --sha256 need --base, the image to compare with")
	case f.base != "" && f.replaced == "" && f.provenance == "":
		return nil, errors.New("--base needs --replaced, the path of the file that may differ, or --provenance")
	case f.provenance == "":
		return nil, nil
	}
	record, err := evidence.ReadProvenance(f.provenance)
	if f.base != "" {
		f.replaced, f.sha256 = record.Binary.Path, record.Binary.SHA256
	}
	return &record, err
}

func (f *imageVerifyFlags) verify(ctx context.Context, source string, signers trust.Signers) (v image.Verification, err error) {
	record, err := f.complete()
	if err != nil {
		return v, exit(exitUsage, err)
	}
	o := image.VerifyOptions{Replaced: f.replaced, SHA256: f.sha256}
	if signers.Required() {
		o.Signers = signers
	}
	img, err := image.Resolve(ctx, source)
	if err != nil {
		return v, err
	}
	if f.base != "" {
		if o.Base, err = image.Resolve(ctx, f.base); err != nil {
			return v, fmt.Errorf("--base: %w", err)
		}
	}
	if record != nil {
		err := record.Describes(evidence.Image{Manifest: img.Manifest, Config: img.Config})
		if o.Base != nil && o.Base.Config != record.Base.Config {
			err = cmp.Or(err, fmt.Errorf("names the base %s, not %s", record.Base.Manifest, o.Base.Manifest))
		}
		if err != nil {
			return v, image.Rejected(fmt.Errorf("%s %w", f.provenance, err))
		}
	}
	return img.Verify(ctx, o)
}

func (r imageResult) text() string {
	var text strings.Builder
	if !r.Verified {
		fmt.Fprintf(&text, "Image rejected: %s\n", report.Terminal(r.Source))
		for _, problem := range r.Problems {
			fmt.Fprintf(&text, "  - %s\n", report.Terminal(problem))
		}
		return text.String()
	}
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "  %-11s %s\n", label, report.Terminal(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(&text, "Image verified: %s\n", report.Terminal(r.Source))
	if r.Index != "" {
		line("Index", "%s (only linux/amd64 was read)", r.Index)
	}
	line("Manifest", "%s", r.Manifest)
	line("Config", "%s", r.Config)
	line("Layers", "%d, of %d bytes", r.Layers, r.Bytes)
	if r.Provenance != "" {
		line("Provenance", "%s describes this image", r.Provenance)
	}
	if file := r.Replaced; file != nil {
		line("Base", "%s, with its layers and runtime configuration unchanged", file.Base.Manifest)
		line("Replaced", "only %s, mode 0755", file.Path)
		if r.HashExpected {
			line("SHA-256", "%s, as expected", file.SHA256)
		} else {
			line("SHA-256", "%s, not compared: give --sha256", file.SHA256)
		}
	}
	switch {
	case r.Identity != nil:
		line("Signature", "is by %s, and covers %s", r.Identity, r.Signed)
	case r.Signed != "":
		line("Signature", "matches --key, and covers %s", r.Signed)
	default:
		line("Signature", "not checked: give --key, or an identity")
	}
	return text.String()
}
