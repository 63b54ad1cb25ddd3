package evidence

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

const (
	// AttestationFile is the DSSE envelope of a signed run.
	AttestationFile = "attestation.json"
	// BundleFile is a Sigstore bundle of that envelope, in a run that was entered in a transparency log.
	BundleFile = "attestation.sigstore.json"
	// PredicateType names in-toto's test result, which the envelope's statement holds.
	PredicateType = "https://in-toto.io/attestation/test-result/v0.1"

	statementType = "https://in-toto.io/Statement/v1"
	payloadType   = "application/vnd.in-toto+json"
)

var (
	envelopeSchema  = schemaOf[dsse.Envelope]("DSSE envelope")
	statementSchema = schemaOf[statement]("in-toto test-result statement")
)

type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     testResult `json:"predicate"`
}

type resource struct {
	Name   string `json:"name"`
	Digest struct {
		SHA256 string `json:"sha256"`
	} `json:"digest"`
}

func resourceOf(name, digest string) resource {
	r := resource{Name: name}
	r.Digest.SHA256 = strings.TrimPrefix(digest, "sha256:")
	return r
}

type testResult struct {
	Result        string     `json:"result"`
	Configuration []resource `json:"configuration"`
	PassedTests   []string   `json:"passedTests"`
	WarnedTests   []string   `json:"warnedTests"`
	FailedTests   []string   `json:"failedTests"`
}

// statementOf says all that a run's signature vouches for. run.json covers every other file.
func statementOf(run Run, scenarios []Scenario, runSHA256 string) statement {
	operator, _ := run.Image(RoleOperator)
	return statement{
		Type: statementType, PredicateType: PredicateType, Predicate: resultOf(run, scenarios),
		Subject: []resource{resourceOf(operator.Reference, operator.Manifest), resourceOf(runFile, runSHA256)},
	}
}

// resultOf counts an inconclusive check as failed, because readers of this predicate commonly let a
// warning through.
func resultOf(run Run, scenarios []Scenario) testResult {
	r := testResult{
		Configuration: []resource{resourceOf("profile", run.Profile.SHA256), resourceOf("harness", run.Harness.SHA256)},
		PassedTests:   []string{}, WarnedTests: []string{}, FailedTests: list(run.NotRun),
	}
	for _, s := range scenarios {
		for _, c := range s.Checks {
			tests := &r.FailedTests
			switch c.Verdict {
			case Pass:
				tests = &r.PassedTests
			case Skipped:
				tests = &r.WarnedTests
			}
			*tests = append(*tests, s.Scenario+"/"+c.ID)
		}
		if len(s.Doubts()) > 0 {
			r.FailedTests = append(r.FailedTests, s.Scenario)
		}
	}
	switch {
	case run.Verdict != Pass:
		r.Result = "FAILED"
	case len(r.WarnedTests) > 0:
		r.Result = "WARNED"
	default:
		r.Result = "PASSED"
	}
	return r
}

// attest returns the envelope. It names no key, as cosign's own do not.
func (s *Signer) attest(st statement) ([]byte, error) {
	payload, err := json.Marshal(st)
	if err != nil {
		return nil, err
	}
	signature, err := s.sign(dsse.PAE(payloadType, payload))
	if err != nil {
		return nil, fmt.Errorf("sign: %w", err)
	}
	envelope, err := json.Marshal(dsse.Envelope{
		PayloadType: payloadType, Payload: base64.StdEncoding.EncodeToString(payload),
		Signatures: []dsse.Signature{{Sig: base64.StdEncoding.EncodeToString(signature)}},
	})
	return append(envelope, '\n'), err
}

// checkAttestation holds the statement to the run, and its signature to the trusted keys, if any.
func (v *verifier) checkAttestation(trusted []PublicKey) {
	if _, present := v.entries[AttestationFile]; !present && v.Run.Signer == "" {
		if len(trusted) > 0 {
			v.damaged(AttestationFile, "%v", ErrUnsigned)
		}
		if _, present := v.entries[BundleFile]; present {
			v.damaged(BundleFile, "does not belong to this run, which was not signed")
		}
		return
	}
	whole := v.Intact()
	data, err := v.read(AttestationFile, maxDocumentSize)
	if err != nil {
		return
	}
	payload, signature, err := openEnvelope(data)
	if err != nil {
		v.damaged(AttestationFile, "%v", err)
		return
	}
	v.Attestation = data
	if v.Run.Signer == "" {
		v.damaged(AttestationFile, "does not belong to this run, which was not signed")
	} else if len(trusted) > 0 {
		if err := v.CheckSigner(trusted...); err != nil {
			v.damaged(AttestationFile, "%v", err)
		} else {
			v.SignedBy = v.Run.Signer
		}
	}
	v.checkStatement(payload, whole)
	v.checkBundle(payload, signature)
}

// checkBundle holds the bundle to the attestation. Its certificate and log entry need a trusted root.
func (v *verifier) checkBundle(payload, signature []byte) {
	if _, present := v.entries[BundleFile]; !present {
		return
	}
	data, err := v.read(BundleFile, maxDocumentSize)
	if err != nil {
		return
	}
	var bundle struct {
		DSSEEnvelope struct {
			PayloadType string
			Payload     []byte
			Signatures  []struct{ Sig []byte }
		}
	}
	if err := json.Unmarshal(data, &bundle); err != nil {
		v.damaged(BundleFile, "is not the expected JSON: %v", err)
		return
	}
	e := bundle.DSSEEnvelope
	if e.PayloadType != payloadType || !bytes.Equal(e.Payload, payload) || len(e.Signatures) != 1 || !bytes.Equal(e.Signatures[0].Sig, signature) {
		v.damaged(BundleFile, "does not hold the envelope of %s", AttestationFile)
		return
	}
	v.Bundle = data
}

func openEnvelope(data []byte) (payload, signature []byte, err error) {
	envelope, err := envelopeSchema.decode(data)
	switch {
	case err != nil:
		return nil, nil, err
	case envelope.PayloadType != payloadType:
		return nil, nil, fmt.Errorf("has the payload type %q, not %s", envelope.PayloadType, payloadType)
	case len(envelope.Signatures) != 1:
		return nil, nil, fmt.Errorf("has %d signatures, not one", len(envelope.Signatures))
	case envelope.Signatures[0].KeyID != "":
		return nil, nil, errors.New("has a key id, which Assay never writes")
	}
	if payload, err = base64.StdEncoding.Strict().DecodeString(envelope.Payload); err != nil {
		return nil, nil, fmt.Errorf("has a payload that is not base64: %w", err)
	}
	if signature, err = base64.StdEncoding.Strict().DecodeString(envelope.Signatures[0].Sig); err != nil {
		return nil, nil, fmt.Errorf("has a signature that is not base64: %w", err)
	}
	return payload, signature, nil
}

// ErrUnsigned is what is wrong with AttestationFile when a signature is required of a run without one.
var ErrUnsigned = errors.New("is missing: the evidence is only hashed and not signed, so no key vouches for it")

// CheckSigner returns what is wrong with AttestationFile unless one of the keys signed it. The
// signature vouches for the run only if that is also Intact.
func (v Verification) CheckSigner(trusted ...PublicKey) error {
	if v.Attestation == nil {
		return ErrUnsigned
	}
	payload, signature, err := openEnvelope(v.Attestation)
	if err != nil {
		return err
	}
	var ids []string
	for _, key := range trusted {
		if key.ID() == v.Run.Signer {
			return key.Verify(dsse.PAE(payloadType, payload), signature)
		}
		ids = append(ids, key.ID())
	}
	return fmt.Errorf("is not from a trusted key: the run names %s, and trusted is %s", v.Run.Signer, strings.Join(ids, " or "))
}

// checkStatement compares the results only if the rest is whole, since damage there would distort them.
func (v *verifier) checkStatement(payload []byte, whole bool) {
	signed, err := statementSchema.decode(payload)
	if err != nil {
		v.damaged(AttestationFile, "holds a statement that %v", err)
		return
	}
	switch want := statementOf(v.Run, v.Scenarios, v.parsed[runFile]); {
	case signed.Type != want.Type || signed.PredicateType != want.PredicateType:
		v.damaged(AttestationFile, "holds a %s of %s, not an in-toto test result", signed.Type, signed.PredicateType)
	case len(signed.Subject) != len(want.Subject):
		v.damaged(AttestationFile, "has %d subjects, not the operator image and %s", len(signed.Subject), runFile)
	case signed.Subject[0].Digest != want.Subject[0].Digest:
		v.damaged(AttestationFile, "vouches for another image, sha256:%s", signed.Subject[0].Digest.SHA256)
	case !slices.Equal(signed.Subject, want.Subject):
		v.damaged(AttestationFile, "vouches for another %s, with the SHA-256 %s: this one was changed, or the signature is another run's",
			runFile, signed.Subject[1].Digest.SHA256)
	case whole && !reflect.DeepEqual(signed.Predicate, want.Predicate):
		v.damaged(AttestationFile, "states a result (%s) or lists of tests that the run does not support", signed.Predicate.Result)
	}
}
