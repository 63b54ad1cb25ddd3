package evidence

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pemFile(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func saying(password string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(password), nil }
}

func signerOf(t *testing.T, key crypto.Signer) *Signer {
	signer, err := LoadSigner(pemFile(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))), nil)
	require.NoError(t, err)
	return signer
}

func newSigner(t *testing.T) *Signer {
	return signerOf(t, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
}

func TestEachKindOfKeyChecksOnlyItsOwnSignatures(t *testing.T) {
	signers := []*Signer{
		newSigner(t), signerOf(t, must(rsa.GenerateKey(rand.Reader, 2048))), signerOf(t, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))),
	}
	for i, signer := range signers {
		t.Setenv("PUBLIC_KEY", "\ufeff"+strings.ReplaceAll(string(signer.Public().PEM()), "\n", "\r\n"))
		public, err := LoadPublicKey("env://PUBLIC_KEY")
		require.NoError(t, err)
		signature := must(signer.sign([]byte("message")))
		require.NoError(t, public.Verify([]byte("message"), signature))
		require.Error(t, public.Verify([]byte("massage"), signature))
		require.Error(t, signers[(i+1)%len(signers)].Public().Verify([]byte("message"), signature))
		require.Error(t, PublicKey{}.Verify([]byte("message"), signature))
	}
}

func TestBadKeysAreRefused(t *testing.T) {
	der := must(x509.MarshalPKCS8PrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	locked := pemFile(t, "ENCRYPTED COSIGN PRIVATE KEY", must(encrypted.EncryptWithCustomKDFParameters(der, []byte("right"), encrypted.Legacy)))
	signer, err := LoadSigner(locked, saying("right"))
	require.NoError(t, err)
	t.Setenv("TWO", string(signer.Public().PEM())+string(signer.Public().PEM()))
	text := string(readFile(t, locked))

	for source, want := range map[string]string{
		locked: "the password is wrong",
		pemFile(t, "PUBLIC KEY", signer.Public().der):                                                        `it holds a "PUBLIC KEY"`,
		pemFile(t, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 1024)))): "2048 bits or more",
		"keys.go.absent":  "no such file",
		"format.go":       "not in PEM form",
		"env://UNSET":     "variable is empty",
		"env://TWO":       "more than one PEM block",
		"awskms:///alias": "give a file",
		text:              "give a file",
	} {
		_, err := LoadSigner(source, saying("wrong"))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), strings.Split(text, "\n")[1])
	}
	_, err = LoadPublicKey(locked)
	assert.ErrorContains(t, err, "give a public key")
}

func signedRun(t *testing.T, signer *Signer, run Run, scenarios ...Scenario) Verification {
	w, err := Begin(t.TempDir(), Attempt{Image: testImage, Scenarios: []string{"a"}, Signer: signer})
	require.NoError(t, err)
	for _, s := range scenarios {
		require.NoError(t, w.WriteScenario(s))
	}
	_, err = w.Seal(run, verdictReport)
	require.NoError(t, err)
	v, err := Verify(w.Dir(), newSigner(t).Public(), signer.Public())
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	require.Equal(t, signer.Public().ID(), v.SignedBy)
	return v
}

func statementIn(t *testing.T, v Verification) statement {
	payload, _, err := openEnvelope(v.Attestation)
	require.NoError(t, err)
	var st statement
	require.NoError(t, json.Unmarshal(payload, &st))
	return st
}

func TestTheStatementSaysPassedOnlyForACleanPass(t *testing.T) {
	const test = "a/members.healthy"
	interrupted := scenarioWith("a", Pass)
	interrupted.Problems = []string{"interrupted"}
	for name, tc := range map[string]struct {
		scenarios      []Scenario
		problems       []string
		result         string
		warned, failed []string
	}{
		"pass":             {scenarios: []Scenario{scenarioWith("a", Pass)}, result: "PASSED"},
		"skipped check":    {scenarios: []Scenario{scenarioWith("a", Pass, Skipped)}, result: "WARNED", warned: []string{test}},
		"skipped scenario": {scenarios: []Scenario{scenarioWith("a", Pass), scenarioWith("b", Skipped)}, result: "WARNED", warned: []string{"b/members.healthy"}},
		"all skipped":      {scenarios: []Scenario{scenarioWith("a", Skipped)}, result: "FAILED", warned: []string{test}},
		"inconclusive":     {scenarios: []Scenario{scenarioWith("a", Inconclusive)}, result: "FAILED", failed: []string{test}},
		"fail":             {scenarios: []Scenario{scenarioWith("a", Fail)}, result: "FAILED", failed: []string{test}},
		"interrupted":      {scenarios: []Scenario{interrupted}, result: "FAILED", failed: []string{"a"}},
		"never run":        {scenarios: []Scenario{scenarioWith("b", Pass)}, result: "FAILED", failed: []string{"a"}},
		"run problem":      {scenarios: []Scenario{scenarioWith("a", Pass)}, problems: []string{"disk full"}, result: "FAILED"},
	} {
		t.Run(name, func(t *testing.T) {
			run := testRun()
			run.Problems = tc.problems
			v := signedRun(t, newSigner(t), run, tc.scenarios...)
			st := statementIn(t, v)
			assert.Equal(t, []resource{
				resourceOf("registry.example/operator", testImage), resourceOf("run.json", hashOf(readFile(t, v.Dir, runFile))),
			}, st.Subject)
			assert.Equal(t, tc.result, st.Predicate.Result)
			assert.ElementsMatch(t, tc.warned, st.Predicate.WarnedTests)
			assert.ElementsMatch(t, tc.failed, st.Predicate.FailedTests)
			assert.Contains(t, st.Predicate.PassedTests, tc.scenarios[0].Scenario+"/cleanup.complete")
		})
	}
}

func TestATrustedKeyCannotVouchForWhatTheRunDoesNotShow(t *testing.T) {
	signer := newSigner(t)
	original := signedRun(t, signer, testRun(), scenarioWith("a", Fail))
	for want, apply := range map[string]func(*statement){
		"states a result (PASSED)":   func(st *statement) { st.Predicate.Result = "PASSED" },
		"lists of tests":             func(st *statement) { st.Predicate.FailedTests = []string{} },
		"not an in-toto test result": func(st *statement) { st.PredicateType = "https://slsa.dev/provenance/v1" },
		"has 3 subjects":             func(st *statement) { st.Subject = append(st.Subject, resourceOf("other", "b")) },
		"vouches for another image":  func(st *statement) { st.Subject[0] = resourceOf("other", "b") },
	} {
		dir, st := copyOf(t, original.Dir), statementIn(t, original)
		apply(&st)
		write(AttestationFile, string(must(signer.attest(st))))(t, dir)
		resum(t, dir)
		v, err := Verify(dir, signer.Public())
		require.NoError(t, err)
		require.Len(t, v.Damage, 1, want)
		assert.Contains(t, v.Damage[0].Problem, want)
	}
}

func TestFilesGivesOnlyWhatWasSealed(t *testing.T) {
	v := intact(t, failedRun(t, t.TempDir()))
	write("late", "")(t, v.Dir)
	_, err := v.Files().Open("late")
	require.ErrorIs(t, err, os.ErrNotExist)

	write(logFile, "b line\n")(t, v.Dir)
	file, err := v.Files().Open(logFile)
	require.NoError(t, err)
	defer file.Close()
	_, err = io.ReadAll(file)
	require.ErrorContains(t, err, "has changed since it was sealed")
}
