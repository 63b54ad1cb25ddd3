package evidence

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

const (
	// AttestationFile is the DSSE envelope of a signed run.
	AttestationFile = "attestation.json"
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
