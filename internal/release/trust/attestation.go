package trust

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"

	rekorbundle "github.com/sigstore/cosign/v2/pkg/cosign/bundle"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
)

// NewBundle wraps a run's envelope, with its signer's certificate if there is one, and else its key's id.
func NewBundle(envelope []byte, keyID string, certificate []byte) (*protobundle.Bundle, error) {
	if certificate != nil {
		keyID = ""
	}
	b, err := rekorbundle.MakeProtobufBundle(keyID, certificate, nil, nil)
	if err != nil {
		return nil, err
	}
	var content protodsse.Envelope
	b.Content = &protobundle.Bundle_DsseEnvelope{DsseEnvelope: &content}
	return b, protojson.Unmarshal(envelope, &content)
}

// Marshal writes a bundle the same way in every build, which protojson alone does not.
func Marshal(b *protobundle.Bundle) ([]byte, error) {
	checked, err := bundle.NewBundle(b)
	if err != nil {
		return nil, err
	}
	return json.Marshal(checked)
}

// AttestationOf returns a signed run's attestation in the forms that cosign 2 and 3 read from a registry.
func AttestationOf(v evidence.Verification) (image.Attestation, error) {
	a := image.Attestation{PredicateType: evidence.PredicateType, Envelope: v.Attestation, Bundle: v.Bundle}
	proofs := []static.Option{static.WithAnnotations(map[string]string{"predicateType": evidence.PredicateType})}
	var b bundle.Bundle
	var err error
	if v.Bundle != nil {
		err = b.UnmarshalJSON(v.Bundle)
	} else if b.Bundle, err = NewBundle(v.Attestation, v.Run.Signer, nil); err == nil {
		a.Bundle, err = Marshal(b.Bundle)
	}
	if err != nil {
		return a, err
	}
	if der := b.GetVerificationMaterial().GetCertificate().GetRawBytes(); der != nil {
		proofs = append(proofs, static.WithCertChain(cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, der), nil))
	}
	if entries := b.GetVerificationMaterial().GetTlogEntries(); len(entries) > 0 {
		e := entries[0]
		proofs = append(proofs, static.WithBundle(&rekorbundle.RekorBundle{
			SignedEntryTimestamp: e.GetInclusionPromise().GetSignedEntryTimestamp(),
			Payload: rekorbundle.RekorPayload{
				Body: base64.StdEncoding.EncodeToString(e.GetCanonicalizedBody()), IntegratedTime: e.GetIntegratedTime(),
				LogIndex: e.GetLogIndex(), LogID: hex.EncodeToString(e.GetLogId().GetKeyId()),
			},
		}))
		// The entry has the hash of the envelope as the log's client spelled it.
		if a.Envelope, err = json.Marshal(b.GetDsseEnvelope()); err != nil {
			return a, err
		}
	}
	layer, err := static.NewAttestation(a.Envelope, proofs...)
	if err != nil {
		return a, err
	}
	a.Annotations, err = layer.Annotations()
	return a, err
}
