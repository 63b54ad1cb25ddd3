// Package evidencetest makes up keys and sealed runs, for tests of what reads evidence.
package evidencetest

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/release/report"
)

// Password is that of every key from Keys.
const Password = "open sesame"

// Hash returns 64 times the digit.
func Hash(digit string) string { return strings.Repeat(digit, 64) }

// Digest is Hash as the digest of an image.
func Digest(digit string) string { return "sha256:" + Hash(digit) }

// Image is the operator image of a Run that names none.
var Image = Digest("a")

// Keys writes a new pair of keys in cosign's format, and returns their paths.
func Keys(t testing.TB) (private, public string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	privateDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	sealed, err := encrypted.EncryptWithCustomKDFParameters(privateDER, []byte(Password), encrypted.Legacy)
	require.NoError(t, err)
	publicDER, err := x509.MarshalPKIXPublicKey(key.Public())
	require.NoError(t, err)
	dir := t.TempDir()
	private, public = filepath.Join(dir, "cosign.key"), filepath.Join(dir, "cosign.pub")
	require.NoError(t, os.WriteFile(private, pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED SIGSTORE PRIVATE KEY", Bytes: sealed}), 0o600))
	require.NoError(t, os.WriteFile(public, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER}), 0o644))
	return private, public
}

// Run describes a run to make up. Its scenarios pass, except for stale-apiserver, which fails.
type Run struct {
	// Out is the output folder; by default, a new one.
	Out string
	// Image is the operator's manifest digest.
	Image string
	// Key is the path of the private key to sign with, if any.
	Key string
	// Signer signs in place of Key, and Log gets the signature. SealError is part of the error that Seal must give.
	Signer    *evidence.Signer
	Log       evidence.Log
	Keyless   bool
	SealError string
	// Scenarios are by default only scaling.
	Scenarios []string
	// StandIn adds a stand-in to the containers that ran, and Profile is the text of the profile's copy.
	StandIn bool
	Profile string
	// Extends are the texts of the profiles that it extends, the nearest first.
	Extends []string
	// The edits are made before anything is written. The history is edited before it is judged.
	Edit         func(*evidence.Run)
	EditScenario func(*evidence.Scenario)
	EditHistory  func(*check.History)
}

// Seal writes the run and returns its folder.
func Seal(t testing.TB, r Run) string {
	t.Helper()
	attempt := evidence.Attempt{Image: cmp.Or(r.Image, Image), Scenarios: r.Scenarios, Signer: r.Signer, Log: r.Log}
	if len(attempt.Scenarios) == 0 {
		attempt.Scenarios = []string{"scaling"}
	}
	var err error
	if r.Key != "" {
		attempt.Signer, err = evidence.LoadSigner(r.Key, func() ([]byte, error) { return []byte(Password), nil })
		require.NoError(t, err)
	}
	run := runOn(attempt.Image)
	run.Keyless = r.Keyless
	if r.Edit != nil {
		r.Edit(&run)
	}
	w, err := evidence.Begin(cmp.Or(r.Out, t.TempDir()), attempt)
	require.NoError(t, err)
	if r.Profile != "" {
		require.NoError(t, w.WriteFile("inputs/profile.yaml", []byte(r.Profile)))
	}
	for i, text := range r.Extends {
		require.NoError(t, w.WriteFile(fmt.Sprintf("inputs/extends/%02d.yaml", i+1), []byte(text)))
	}
	for _, name := range attempt.Scenarios {
		s := r.play(t, w, run, name)
		if r.EditScenario != nil {
			r.EditScenario(&s)
		}
		require.NoError(t, w.WriteScenario(s))
	}
	if _, err = w.Seal(run, report.Render); r.SealError != "" {
		require.ErrorContains(t, err, r.SealError)
	} else {
		require.NoError(t, err)
	}
	return w.Dir()
}

func runOn(image string) evidence.Run {
	return evidence.Run{
		Started: time.Now().UTC().Add(-time.Minute), Seconds: 45, MinScratch: 16 << 30,
		Harness: evidence.Harness{Version: version.Number, SHA256: Hash("1"), Checkers: check.Version()},
		Profile: evidence.Profile{Name: "made-up", SHA256: Hash("2")},
		Images: []evidence.Image{
			{Role: "database", Reference: "registry.example/mongod", Manifest: Digest("d"), Config: Digest("e")},
			{Role: evidence.RoleOperator, Reference: "registry.example/operator", Manifest: image, Config: Digest("c")},
		},
		Cluster: evidence.Cluster{Kind: "lab", UID: "c0ffee", Nodes: []evidence.Node{
			{Name: "node-1", Architecture: "amd64"}, {Name: "node-2", Architecture: "amd64"},
		}},
	}
}

// play saves a scenario's recordings, and has the real checkers judge them. Its other checks pass.
func (r Run) play(t testing.TB, w *evidence.Writer, run evidence.Run, name string) evidence.Scenario {
	save := func(path string, data []byte, err error) {
		require.NoError(t, err)
		require.NoError(t, w.WriteFile(name+"/"+path, data))
	}
	inputs := []evidence.Input{{Name: "harness", SHA256: run.Harness.SHA256}, {Name: "profile.yaml", SHA256: run.Profile.SHA256}}
	s := evidence.Scenario{Scenario: name, Started: run.Started, Seconds: 40, Inputs: evidence.Inputs{Before: inputs, After: slices.Clone(inputs)}}
	declared := []string{name + ".works"}
	if builtin, ok := catalog.Find(catalog.Suite(run.EngineName(), run.SuiteNumber(), run.Sizes), name); ok {
		declared = builtin.Checks()
	}

	operator, _ := run.Image(evidence.RoleOperator)
	ran := check.Containers{Secrets: 1, Ran: []check.Container{{Pod: "operator-0", Name: "manager", Role: operator.Role, ImageID: operator.Manifest, Operator: true}}}
	if r.StandIn {
		ran.Ran = append(ran.Ran, check.Container{Pod: "db-0", Name: "db", ImageID: operator.Manifest, StandIn: true})
	}
	data, err := json.Marshal(ran)
	save(check.ContainersFile, data, err)
	save("logs/operator.log", []byte("started\n"), nil)
	judged := []evidence.Check{check.RunningDigest(ran, run.Images), check.NoSecrets(ran), check.NoCrash(ran, nil)}

	if slices.Contains(declared, check.NoLostWritesID) || slices.Contains(declared, "renewal.under-traffic") {
		h := history(s.Started)
		if slices.Contains(declared, check.SingleWriterCheck.ID) {
			h = Isolated(s.Started, 10)
		}
		h.Promise = run.Promise
		if r.EditHistory != nil {
			r.EditHistory(&h)
		}
		var file bytes.Buffer
		err := check.WriteHistory(&file, h)
		save(check.HistoryFile, file.Bytes(), err)
		judged = append(judged, check.SingleWriter(h))
		judged, s.Measurements = append(judged, check.JudgeHistory(h)...), check.LossFigures(h)
		for _, f := range h.Faults {
			s.Faults = append(s.Faults, evidence.Fault{Kind: f.Kind, Target: f.Target, Start: h.Started.Add(f.Start), End: h.Started.Add(f.End)})
		}
	}
	if slices.Contains(declared, check.StaleNoWrongfulDelete) {
		c := wrongfulDelete(s.Started)
		data, err := json.Marshal(c)
		save(c.Name+"/"+check.StaleCaseFile, data, err)
		var file bytes.Buffer
		err = c.Trace.Write(&file)
		save(c.Name+"/"+check.TraceFile, file.Bytes(), err)
		judged = append(judged, check.JudgeStale([]check.StaleCase{c})...)
	}

	if name != "explore" && name != "replay" {
		s.Rules = check.RuleIDs(run.SuiteNumber())
	}
	for _, rule := range check.Rules(run.SuiteNumber())[:len(s.Rules)] {
		folder := os.DirFS(filepath.Join(w.Dir(), name))
		if _, err := fs.Stat(folder, rule.Recording); err != nil {
			data, err := json.Marshal(keptRules[rule.Recording])
			save(rule.Recording, data, err)
		}
		c, err := rule.Judge(folder)
		require.NoError(t, err)
		judged = append(judged, c)
	}

	for _, id := range slices.Concat(declared, evidence.GenericChecks(), s.Rules) {
		c := evidence.Check{ID: id, Verdict: evidence.Pass, Expected: "what it expects", Observed: "what it saw"}
		if i := slices.IndexFunc(judged, func(c evidence.Check) bool { return c.ID == id }); i >= 0 {
			c = judged[i]
		}
		s.Checks = append(s.Checks, c)
	}
	return s
}

// Judged returns an edit that gives a check another verdict.
func Judged(id string, verdict evidence.Verdict) func(*evidence.Scenario) {
	return func(s *evidence.Scenario) {
		if i := slices.IndexFunc(s.Checks, func(c evidence.Check) bool { return c.ID == id }); i >= 0 {
			s.Checks[i].Verdict = verdict
		}
	}
}
