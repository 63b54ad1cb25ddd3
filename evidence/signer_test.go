package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	testresult "github.com/in-toto/attestation/go/predicates/test_result/v0"
	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
)

// The package writes the statement with types of its own, so that importing it does not bring protobuf.
func TestInTotosOwnTypesReadTheStatement(t *testing.T) {
	run := testRun()
	run.Profile.SHA256, run.Harness.SHA256 = hashOf(nil), hashOf(nil)
	payload, _, err := openEnvelope(signedRun(t, newSigner(t), run, scenarioWith("a", Fail)).Attestation)
	require.NoError(t, err)
	var st intoto.Statement
	require.NoError(t, protojson.Unmarshal(payload, &st))
	require.NoError(t, st.Validate())
	var result testresult.TestResult
	require.NoError(t, protojson.Unmarshal(must(st.GetPredicate().MarshalJSON()), &result))
	assert.Equal(t, "FAILED", result.GetResult())
	assert.Equal(t, []string{"a/members.healthy"}, result.GetFailedTests())
}

func sealedBy(t *testing.T, attempt Attempt) Verification {
	attempt.Image = testImage
	w, err := Begin(t.TempDir(), attempt)
	require.NoError(t, err)
	require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
	_, err = w.Seal(testRun(), verdictReport)
	require.NoError(t, err)
	return intact(t, w.Dir())
}

func TestAKeyServiceThatGoesAwayCostsThePassButNotTheEvidence(t *testing.T) {
	key, rotated := newSigner(t), newSigner(t)
	for cause, later := range map[string]func([]byte) ([]byte, error){
		"connection refused":  func([]byte) ([]byte, error) { return nil, errors.New("connection refused") },
		"the key was rotated": rotated.sign,
	} {
		sign := key.sign
		signer := must(NewSigner(key.Public().Crypto(), func(message []byte) ([]byte, error) { return sign(message) }))
		sign = later
		v := sealedBy(t, Attempt{Signer: signer})
		assert.Equal(t, Inconclusive, v.Run.Verdict)
		assert.Contains(t, v.Run.Problems[0], cause)
		require.ErrorIs(t, v.CheckSigner(key.Public()), ErrUnsigned)

		_, err := NewSigner(key.Public().Crypto(), later)
		require.ErrorContains(t, err, cause)
	}
}

type wrappingLog struct{}

func (wrappingLog) Enter(envelope []byte) ([]byte, error) {
	return fmt.Appendf(nil, `{"dsseEnvelope": %s}`, envelope), nil
}

func TestABundleMustHoldTheRunsOwnEnvelope(t *testing.T) {
	signer := newSigner(t)
	logged, other := sealedBy(t, Attempt{Signer: signer, Log: wrappingLog{}}), sealedBy(t, Attempt{Signer: signer, Log: wrappingLog{}})
	assert.Equal(t, readFile(t, logged.Dir, BundleFile), logged.Bundle)
	assert.Contains(t, string(readFile(t, logged.Dir, sumsFile)), BundleFile)
	for want, c := range map[string]struct {
		run    Verification
		bundle []byte
	}{
		"does not hold the envelope": {logged, other.Bundle},
		"the envelope of":            {logged, bytes.Replace(logged.Bundle, []byte(payloadType), []byte("text/plain"), 1)},
		"is not the expected JSON":   {logged, []byte("<html>")},
		"which was not signed":       {sealedBy(t, Attempt{Log: wrappingLog{}}), logged.Bundle},
	} {
		dir := copyOf(t, c.run.Dir)
		require.NoError(t, os.WriteFile(filepath.Join(dir, BundleFile), c.bundle, 0o644))
		resum(t, dir)
		v := must(Verify(dir))
		require.Len(t, v.Damage, 1, want)
		assert.Contains(t, v.Damage[0].Problem, want)
	}
}
