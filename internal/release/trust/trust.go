// Package trust checks who signed a run or an image, offline, with cosign's libraries.
package trust

import (
	"crypto"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sigstore/cosign/v2/pkg/cosign"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/signature"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/strictyaml"
)

const maxRootSize = 4 << 20

// Identity is a signer without a key of its own, such as a CI job.
type Identity struct {
	Issuer         string `yaml:"issuer" json:"issuer" jsonschema:"The OIDC issuer that vouched for the signer."`
	Subject        string `yaml:"subject" json:"subject,omitempty" jsonschema:"The subject of the signer's certificate, such as the URL of a workflow with its branch."`
	SubjectPattern string `yaml:"subjectPattern" json:"subjectPattern,omitempty" jsonschema:"In place of subject, a regular expression that must match all of it."`
}

func (i Identity) String() string { return i.Subject + i.SubjectPattern + " of the issuer " + i.Issuer }

// forCosign anchors the pattern, since one that matches a part also matches a stranger's longer name.
func (i Identity) forCosign() (cosign.Identity, error) {
	id := cosign.Identity{Issuer: i.Issuer, Subject: i.Subject}
	switch {
	case i.Issuer == "":
		return id, errors.New("an identity needs an issuer")
	case (i.Subject == "") == (i.SubjectPattern == ""):
		return id, errors.New("an identity needs either a subject or a pattern for it")
	case i.SubjectPattern == "":
		return id, nil
	}
	id.SubjectRegExp = "^(?:" + i.SubjectPattern + ")$"
	_, alone := regexp.Compile(i.SubjectPattern)
	whole, err := regexp.Compile(id.SubjectRegExp)
	if alone != nil || err != nil {
		return id, fmt.Errorf("the subject's pattern: %w", errors.Join(alone, err))
	}
	if whole.MatchString("https://stranger.invalid/a/b") || admitsAnyOwner(whole, i.Issuer) {
		return id, fmt.Errorf("the pattern %q matches anyone; spell out the host and the owner", i.SubjectPattern)
	}
	return id, nil
}

// publicHosts begin the subjects of the issuers that vouch for anyone who signs up.
var publicHosts = map[string]string{
	"https://token.actions.githubusercontent.com": "https://github.com/",
	"https://gitlab.com":                          "https://gitlab.com/",
}

// admitsAnyOwner reports whether a match can begin with a stranger's account. That is enough, since
// the stranger chooses the rest: the names of the repository, the workflow and the branch.
func admitsAnyOwner(anchored *regexp.Regexp, issuer string) bool {
	host, public := publicHosts[issuer]
	account := strings.NewReader(host + "nobodythatanypatternnames/")
	anchored.MatchReader(account) // it stops reading once no match is possible
	return public && account.Len() == 0
}

// Signers are those of whom one must have signed. The zero value requires no signature.
type Signers struct {
	keys []evidence.PublicKey
	// byKey and byIdentity hold one way to check for each signer, since cosign takes one at a time.
	byKey, byIdentity []cosign.CheckOpts
}

// Load reads the keys, and the trusted root against which the identities are checked.
func Load(keys []string, identities []Identity, trustedRoot string) (Signers, error) {
	var s Signers
	for _, source := range keys {
		key, err := loadKey(source)
		if err != nil {
			return s, err
		}
		verifier, err := signature.LoadVerifier(key.Crypto(), crypto.SHA256)
		if err != nil {
			return s, err
		}
		s.keys = append(s.keys, key)
		// Without trusted material of its own, cosign would fetch the public instance's.
		s.byKey = append(s.byKey, cosign.CheckOpts{SigVerifier: verifier, IgnoreTlog: true, Offline: true, TrustedMaterial: &root.BaseTrustedMaterial{}})
	}
	switch {
	case len(identities) == 0 && trustedRoot == "":
		return s, nil
	case len(identities) == 0:
		return s, errors.New("a trusted root is given, but no identity to check against it")
	case trustedRoot == "":
		return s, errors.New("an identity needs a trusted root, the trusted_root.json of its Sigstore instance")
	}
	material, err := loadRoot(trustedRoot)
	if err != nil {
		return s, fmt.Errorf("the trusted root %q: %w", trustedRoot, err)
	}
	for _, identity := range identities {
		id, err := identity.forCosign()
		if err != nil {
			return s, err
		}
		s.byIdentity = append(s.byIdentity, cosign.CheckOpts{
			Identities: []cosign.Identity{id}, TrustedMaterial: material, Offline: true,
			// A private instance need not keep a log of certificates.
			IgnoreSCT: len(material.CTLogs()) == 0,
		})
	}
	return s, nil
}

func loadRoot(path string) (*root.TrustedRoot, error) {
	data, err := strictyaml.ReadFile(path, maxRootSize)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	material, err := root.NewTrustedRootFromJSON(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is not a Sigstore trusted_root.json: %w", err)
	case len(material.FulcioCertificateAuthorities()) == 0 || len(material.RekorLogs()) == 0:
		return nil, errors.New("it must name a certificate authority and a transparency log")
	}
	return material, nil
}

// Required reports whether there is any signer.
func (s Signers) Required() bool { return len(s.keys)+len(s.byIdentity) > 0 }
