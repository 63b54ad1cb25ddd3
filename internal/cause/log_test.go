package cause

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sample returns lines that mongod 8.0 wrote.
func sample(t *testing.T, name string) string {
	log, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(log)
}

func TestWhatMongodSaysOfFailedConnections(t *testing.T) {
	log := sample(t, "mongod-connections.txt")
	withoutCertificate, others, _ := strings.Cut(log, `"connectionId":3,`)
	require.Equal(t, Complaints{[]string{"No SSL certificate provided by peer; connection rejected (id 23255)"}, true}, ComplaintsIn(withoutCertificate))
	require.Equal(t, Complaints{Lines: []string{
		"SSL peer certificate validation failed: self-signed certificate (id 23256)",
		"Error receiving request from client. Ending connection from remote: The server is configured to only allow SSL connections (id 22988)",
		`Failed to authenticate as app: UserNotFound: Could not find user "app" for db "admin" (id 5286307)`,
	}}, ComplaintsIn(others))
	require.Zero(t, ComplaintsIn("no JSON\n"+sample(t, "mongod-exit.txt")))

	require.True(t, FailedConnection("connection(db-0:27017[-3]) socket was unexpectedly closed: EOF"))
	require.True(t, FailedConnection(`unable to authenticate using mechanism "SCRAM-SHA-256": (AuthenticationFailed) Authentication failed.`))
	require.False(t, FailedConnection("db-0 sees two primaries"))
}

func TestLastError(t *testing.T) {
	for log, want := range map[string]string{
		"":                    "",
		"starting\ngiving up": "giving up",
		"flag provided but not defined: -x\nUsage of operator:\n  -level string\n    \tone of info, error":   "flag provided but not defined: -x",
		"ERROR early\npanic: nil map\n\ngoroutine 1 [running]:\nmain.failed()\n\t/main.go:3":                 "panic: nil map",
		`{"level":"error","msg":"no manager","error":"bad port"}` + "\n" + `{"level":"info","msg":"failed"}`: "no manager: bad port",
		"12:00\tERROR\tsetup\tno manager\t" + `{"id": "7", "error": "bad port"}`:                             "no manager: bad port",
	} {
		assert.Equal(t, want, LastError(log))
	}
	assert.Regexp(t, "^DBException in initAndListen, terminating: NonExistentPath: Data directory missing not found", LastError(sample(t, "mongod-exit.txt")))
	assert.Regexp(t, `^error: x{193} \.\.\. x{195} root$`, LastError("error: "+strings.Repeat("x", 1000)+" root"))
}

func TestMostRepeated(t *testing.T) {
	old := strings.Repeat(stamp(-time.Hour)+"ERROR long ago\n", 5)
	log := old + stamp(0) + "ERROR dial 10.0.0.1: refused\n" + stamp(0) + "ERROR dial 10.0.0.22: refused\n" +
		stamp(0) + "ERROR once\n" + strings.Repeat(stamp(0)+"INFO no error\n", 5)
	quote, times := MostRepeated(log, now.Add(-time.Minute))
	require.Equal(t, "ERROR dial 10.0.0.22: refused", quote)
	require.Equal(t, 2, times)
}
