package cli

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

// gated is an output folder with a failed attempt and then a signed pass, and a policy that accepts it.
type gated struct {
	out, id, policy string
	private, public string
}

func newGated(t *testing.T) gated {
	g := gated{out: t.TempDir()}
	g.private, g.public = et.Keys(t)
	g.policy = folder{t, filepath.Dir(g.public)}.write("policy.yaml", `apiVersion: assay.internal/v1alpha1
kind: Policy
keys: [cosign.pub]
scenarios: [scaling, chaos]
limits: {maxFailedAttempts: 1}
`).path("policy.yaml")
	et.Seal(t, et.Run{Out: g.out, EditHistory: et.LoseWrite})
	g.id = filepath.Base(et.Seal(t, et.Run{Out: g.out, Key: g.private, Scenarios: []string{"scaling", "chaos"}}))
	return g
}

func (g gated) copy(t *testing.T) folder {
	out := filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.CopyFS(out, os.DirFS(g.out)))
	return folder{t, filepath.Join(out, g.id)}
}

func (g gated) gate(f folder, more ...string) (int, string) {
	args := []string{"gate", f.dir, "--attempts", f.path(outerChain)}
	for flag, value := range map[string]string{"--policy": g.policy, "--image": et.Image} {
		if !slices.Contains(more, flag) {
			args = append(args, flag, value)
		}
	}
	code, stdout, stderr := onEvidence(append(args, more...)...)
	return code, stdout + stderr
}

const (
	outerChain = "../attempts.jsonl"
	innerChain = "inputs/attempts.jsonl"
	envelope   = evidence.AttestationFile
	chaosFile  = "chaos.evidence.json"
	history    = "chaos/history.jsonl"
	chaosLog   = "chaos/logs/operator.log"
	resigned   = "vouches for another run.json"
)

func TestEachChangeToSignedEvidenceIsRejectedWithItsCause(t *testing.T) {
	g := newGated(t)
	otherKey, _ := et.Keys(t)
	sibling := folder{t, et.Seal(t, et.Run{Key: g.private, Scenarios: []string{"scaling", "chaos"}})}
	forgery := et.Seal(t, et.Run{Key: otherKey, Scenarios: []string{"scaling", "chaos"}})
	ofOtherImage := folder{t, et.Seal(t, et.Run{Key: g.private, Image: et.Digest("b")})}
	run := func(apply func(*evidence.Run)) func(folder) folder {
		return func(f folder) folder { return f.editRun(apply).resum() }
	}
	signed := func(apply func(*dsse.Envelope)) func(folder) folder {
		return func(f folder) folder { return editJSON(f, envelope, apply).resum() }
	}
	dropChaos := func(f folder) folder {
		return f.remove("chaos", chaosFile).editRun(func(r *evidence.Run) { r.Scenarios = r.Scenarios[:1] })
	}
	changes := []struct {
		name   string
		change func(folder) folder
		cause  string
	}{
		{"a flipped byte in a log", func(f folder) folder { return f.flip(chaosLog) }, chaosLog + ": has changed"},
		{"a flipped byte in a history", func(f folder) folder { return f.flip(history) }, history + ": has changed"},
		{"a flipped byte in run.json", func(f folder) folder { return f.flip("run.json") }, "run.json: has changed"},
		{"a flipped byte in the envelope", func(f folder) folder { return f.flip(envelope) }, envelope + ": has changed"},
		{"a missing file", func(f folder) folder { return f.remove(chaosLog) }, chaosLog + ": is missing"},
		{"an extra file", func(f folder) folder { return f.write("chaos/note", "") }, "chaos/note: is an extra file"},
		{"an extra file in SHA256SUMS", func(f folder) folder { return f.write("note", "").resum() }, "note: is listed in SHA256SUMS but not in run.json"},
		{"a link for a file", func(f folder) folder { return f.linkOut(history) }, history + ": is a link"},
		{"a link for a folder", func(f folder) folder { return f.linkOut("chaos") }, "chaos: is a link"},
		{"a link for the envelope", func(f folder) folder { return f.linkOut(envelope) }, envelope + ": is a link"},
		{"a .. path", run(func(r *evidence.Run) { r.Files[0].Path = "../attempts.jsonl" }), `has a bad path: "../attempts.jsonl"`},
		{"an absolute path", func(f folder) folder { return f.replace("SHA256SUMS", "  junit.xml", "  /junit.xml") }, `has a bad path: "/junit.xml"`},
		{"a repeated key", func(f folder) folder { return f.replace("run.json", `"seed"`, `"id": "x", "seed"`).resum() }, `duplicate key "id"`},

		{"a rewritten report, rehashed", func(f folder) folder { return f.write("report.md", "Fine").rehash() }, resigned},
		{"a rewritten log, rehashed", func(f folder) folder { return f.write(chaosLog, "").rehash() }, resigned},
		{"a dropped scenario, rehashed", func(f folder) folder { return dropChaos(f).rehash() }, chaosFile + ": was dropped"},
		{"a scenario dropped from the chain too", func(f folder) folder { return dropChaos(f).replace(innerChain, `,"chaos"`, "").rehash() }, resigned},
		{"a dropped check, rehashed", func(f folder) folder {
			return editJSON(f, chaosFile, func(s *evidence.Scenario) { s.Checks = s.Checks[1:] }).rehash()
		}, resigned},
		{"another run's scenario, rehashed", func(f folder) folder { return f.write(chaosFile, sibling.read(chaosFile)).rehash() }, resigned},
		{"a later date", run(func(r *evidence.Run) { r.Started = r.Started.Add(time.Hour) }), resigned},
		{"another profile", run(func(r *evidence.Run) { r.Profile.SHA256 = et.Hash("9") }), resigned},
		{"another checker version", run(func(r *evidence.Run) { r.Harness.Checkers = "0.0.1" }), resigned},
		{"another image", run(func(r *evidence.Run) { r.Images[1].Manifest = et.Digest("b") }), "vouches for another image"},
		{"an earlier failure hidden", run(func(r *evidence.Run) { r.Earlier = nil }), "does not list the earlier attempts"},
		{"the run's chain cut", func(f folder) folder { return f.cut(innerChain, 0, 2).rehash() }, "line 1 breaks the chain"},

		{"another run's signature", func(f folder) folder { return f.write(envelope, sibling.read(envelope)).resum() }, resigned},
		{"another image's signature", func(f folder) folder { return f.write(envelope, ofOtherImage.read(envelope)).resum() }, "vouches for another image"},
		{"another key", func(f folder) folder { return folder{f.t, forgery} }, "is not from a trusted key"},
		{"the envelope removed", func(f folder) folder { return f.remove(envelope).resum() }, envelope + ": is missing"},
		{"every trace of the signature removed", folder.unsign, "only hashed and not signed"},
		{"no signature in the envelope", signed(func(e *dsse.Envelope) { e.Signatures = e.Signatures[:0] }), "has 0 signatures"},
		{"an empty signature", signed(func(e *dsse.Envelope) { e.Signatures[0].Sig = "" }), "the signature does not match"},
		{"another payload type", signed(func(e *dsse.Envelope) { e.PayloadType = "text/plain" }), "has the payload type"},
		{"an edited statement", signed(func(e *dsse.Envelope) {
			payload, _ := e.DecodeB64Payload()
			e.Payload = base64.StdEncoding.EncodeToString([]byte(strings.Replace(string(payload), "{", "{ ", 1)))
		}), "the signature does not match"},
	}
	untouched := g.copy(t)
	code, said := g.gate(untouched)
	require.Zero(t, code, said)
	for _, tc := range changes {
		t.Run(tc.name, func(t *testing.T) {
			f := tc.change(g.copy(t))
			code, said, _ := onEvidence("verify", f.dir, "--key", g.public)
			assert.Equal(t, exitRejected, code)
			assert.Contains(t, said, tc.cause)
			code, said = g.gate(f)
			assert.Equal(t, exitRejected, code)
			assert.Contains(t, said, tc.cause)
		})
	}
}

func TestEachChangeToTheAttemptChainClosesTheGate(t *testing.T) {
	g := newGated(t)
	for cause, change := range map[string]func(folder) folder{
		"line 1 breaks the chain":                         func(f folder) folder { return f.cut(outerChain, 0, 2) },
		"line 3 breaks the chain":                         func(f folder) folder { return f.replace(outerChain, `"fail"`, `"pass"`) },
		"lacks the run's end record":                      func(f folder) folder { return f.cut(outerChain, 3, 4) },
		"no attempt chain given with --attempts contains": func(f folder) folder { return f.cut(outerChain, 2, 4) },
		"attempts.jsonl: it is empty":                     func(f folder) folder { return f.cut(outerChain, 0, 4) },
		"with another run.json or verdict":                func(f folder) folder { return f.replace(outerChain, `"pass"`, `"fail"`) },
		"does not begin with the copy that the run sealed": func(f folder) folder {
			start := strings.SplitAfter(f.read(outerChain), "\n")[2]
			_, rest, _ := strings.Cut(start, `","event"`)
			const nothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
			return f.write(outerChain, `{"formatVersion":1,"previous":"`+nothing+`","event"`+rest)
		},
	} {
		code, said := g.gate(change(g.copy(t)))
		assert.Equal(t, exitRejected, code, cause)
		assert.Contains(t, said, cause)
	}
}

func TestRecordingsBetrayAForgeryThatNeedsNoKey(t *testing.T) {
	g := newGated(t)
	for cause, change := range map[string]func(folder) folder{
		"the recording is missing": func(f folder) folder { return f.remove(history) },
		"lacks 1 of 26 confirmed":  func(f folder) folder { return f.replace(history, `"29":[30]`, `"29":[]`) },
		"not the pinned operator":  func(f folder) folder { return f.replace("chaos/containers.json", et.Image, et.Digest("b")) },
	} {
		code, said, _ := onEvidence("verify", change(g.copy(t)).unsign().dir)
		assert.Equal(t, exitRejected, code, cause)
		assert.Contains(t, said, cause)
	}
}

func TestGateUsage(t *testing.T) {
	g := newGated(t)
	f := g.copy(t)
	for want, args := range map[string][]string{
		"reading the policy":    {"--policy", ""},
		"with --image":          {"--image", ""},
		"absent.tar":            {"--image", f.path("absent.tar")},
		"--attempts":            {"--attempts", ""},
		"is not a run's folder": {t.TempDir()},
	} {
		code, said := g.gate(f, args...)
		assert.Equal(t, exitUsage, code, want)
		assert.Contains(t, said, want)
	}
	code, said := g.gate(f, "--image", et.Digest("b"), "-o", "json")
	assert.Equal(t, exitRejected, code)
	assert.Contains(t, said, `"open": false`)
	assert.Contains(t, said, "it is for another image")
}
