package trust

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/cosign/v2/pkg/cosign"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/assay/assay/evidence"
)

// Signer is who was shown to have signed a run.
type Signer struct {
	// Key is the id of the key. With an Identity, it was made for that run alone.
	Key      string
	Identity *Identity
}

func (s Signer) String() string {
	if s.Identity != nil {
		return s.Identity.String()
	}
	return s.Key
}

// CheckRun returns who of the signers signed a run, or else what is wrong with its signature. It names
// nobody for a damaged run, which is rejected already.
func (s Signers) CheckRun(v evidence.Verification) (Signer, []evidence.Damage) {
	// A change in transit must not hide that the signature is a stranger's.
	if !s.Required() || !v.WholeOnceMended() {
		return Signer{}, nil
	}
	signer, damage := s.signerOf(v)
	if !v.Intact() {
		signer = Signer{}
	}
	return signer, damage
}

func fault(path, problem string) []evidence.Damage {
	return []evidence.Damage{{Path: path, Problem: problem}}
}

func (s Signers) signerOf(v evidence.Verification) (Signer, []evidence.Damage) {
	byKey := v.CheckSigner(s.keys...)
	switch keyless := v.Run.Keyless; {
	case byKey == nil:
		return Signer{Key: v.Run.Signer}, nil
	case keyless && len(s.byIdentity) == 0:
		return Signer{}, fault(evidence.AttestationFile, "is not from a trusted key: it was signed without one, and no identity is trusted")
	case !keyless && (len(s.keys) > 0 || errors.Is(byKey, evidence.ErrUnsigned)):
		return Signer{}, fault(evidence.AttestationFile, byKey.Error())
	case !keyless:
		return Signer{}, fault(evidence.AttestationFile, "is not from a trusted identity: it was signed with a key, and no key is trusted")
	case v.Bundle == nil:
		return Signer{}, fault(evidence.BundleFile, "is missing, so no identity vouches for the run: its keyless signing failed, or the file was removed")
	}
	identity, err := s.identityOf(v)
	if err != nil {
		return Signer{}, fault(evidence.BundleFile, "is not from a trusted identity: "+err.Error())
	}
	return Signer{Key: v.Run.Signer, Identity: &identity}, nil
}

func (s Signers) identityOf(v evidence.Verification) (Identity, error) {
	var b bundle.Bundle
	if err := b.UnmarshalJSON(v.Bundle); err != nil {
		return Identity{}, err
	}
	result, err := verifyBundle(&b, s.byIdentity)
	if err != nil {
		return Identity{}, err
	}
	// The attestation names the run, so the certificate's key must have signed that very file.
	content, err := b.VerificationContent()
	if err != nil {
		return Identity{}, err
	}
	key, err := evidence.NewPublicKey(content.Certificate().PublicKey)
	if err == nil {
		err = v.CheckSigner(key)
	}
	if err != nil {
		return Identity{}, fmt.Errorf("its certificate is for another key than that of %s", evidence.AttestationFile)
	}
	certificate := result.Signature.Certificate
	return Identity{Issuer: certificate.Issuer, Subject: certificate.SubjectAlternativeName}, nil
}

// verifyBundle leaves it to the caller to hold the statement to its subject.
func verifyBundle(b *bundle.Bundle, ways []cosign.CheckOpts) (*verify.VerificationResult, error) {
	var result *verify.VerificationResult
	err := anyOf(ways, func(way *cosign.CheckOpts) (err error) {
		// Version 2 of Rekor gives no time, so a timestamp authority does.
		way.UseSignedTimestamps = way.SigVerifier == nil && !b.HasInclusionPromise()
		result, err = cosign.VerifyNewBundle(context.Background(), way, verify.WithoutArtifactUnsafe(), b)
		return err
	})
	return result, err
}

// anyOf returns nil as soon as one way of checking does, and otherwise each different refusal.
func anyOf(ways []cosign.CheckOpts, check func(*cosign.CheckOpts) error) error {
	var refusals []string
	for _, way := range ways {
		err := check(&way)
		if err == nil {
			return nil
		}
		if way.SigVerifier != nil {
			err = errOtherKey
		}
		refusals = append(refusals, err.Error())
	}
	return errors.New(strings.Join(slices.Compact(refusals), "; "))
}
