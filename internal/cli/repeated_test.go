package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAuditRefusesAFlagWithTwoValues(t *testing.T) {
	const hidden = "a value that may be secret"
	for line, want := range map[string]string{
		"gate run --policy strict.yaml --policy lax.yaml":                 `--policy is given as both "strict.yaml" and "lax.yaml"`,
		"gate run --image=a:1@sha256:00 --image a:1@sha256:00 --image b":  `--image is given as both "a:1@sha256:00" and "b"`,
		"gate run --policy job@2/strict.yaml --policy=":                   `--policy is given as both "job@2/strict.yaml" and ""`,
		"--key a.pub verify run --key b.pub":                              `--key is given as both "a.pub" and "b.pub"`,
		"verify run -ojson --output text":                                 `--output is given as both "json" and "text"`,
		"report run --format html --format junit":                         `--format is given as both "html" and "junit"`,
		`image verify a.tar --base C:\a.tar --base c.tar`:                 `--base is given as both "C:\a.tar" and "c.tar"`,
		"image publish run --anonymous --anonymous=false":                 `--anonymous is given as both "true" and "false"`,
		"image publish run --to me:hunter2@host/a:1 --to host/a:2":        `--to is given as both ` + hidden + ` and "host/a:2"`,
		"verify run --key https://hunter2@host/k --key kms:k?pin=hunter2": `--key is given as both ` + hidden + " and " + hidden,
	} {
		code, stdout, stderr := onEvidence(strings.Fields(line)...)
		assert.Equal(t, exitUsage, code, line)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, want)
		assert.NotContains(t, stderr, "hunter2")
	}
	assert.Equal(t, hidden, shown("key", "-----BEGIN PRIVATE KEY-----"))
	assert.Equal(t, hidden, shown("identity-token", "abc"))
}

func TestOtherRepeatedFlagsAreAccepted(t *testing.T) {
	code, stdout, stderr := onEvidence("verify", sealFailedRun(t), "-o", "json", "--output=json")
	assert.Zero(t, code, stderr)
	assert.Contains(t, stdout, `"intact": true`)

	_, _, stderr = onEvidence("image", "publish", "run", "--anonymous", "--anonymous=1", "--attempts", "a", "--attempts", "b")
	assert.Contains(t, stderr, "give the tested image")

	code, stdout, _ = onEvidence("list", "-o", "text", "-o", "json")
	assert.Zero(t, code)
	assert.Contains(t, stdout, `"name": "standalone"`)
}
