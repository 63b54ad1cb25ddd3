package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cluster/wait"
)

func TestALogIsBoundedAndKeepsItsEnd(t *testing.T) {
	dir := t.TempDir()
	log := newLog(dir, "etcd")
	log.limit = 90
	for i := range 1000 {
		_, err := fmt.Fprintf(log, "line %03d\n", i)
		require.NoError(t, err)
	}
	files, err := filepath.Glob(dir + "/*")
	require.NoError(t, err)
	require.Equal(t, []string{log.path, log.path + ".1"}, files)
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.EqualValues(t, log.limit, info.Size())
	}
	assert.Regexp(t, `(?s)^; the end of etcd.log:\n  line 992\n.*line 999$`, logTail(log.path))
}

func TestACrashShowsItsCauseAndNotItsLastStackTrace(t *testing.T) {
	for _, cause := range []string{"fatal error: concurrent map read and map write", "panic: runtime error: index out of range"} {
		log := newLog(t.TempDir(), "init")
		_, err := fmt.Fprintf(log, "start the nodes\n%s\n\n%s", cause, strings.Repeat("main.run()\n", 50))
		require.NoError(t, err)
		assert.Contains(t, logTail(log.path), "init.log:\n  "+cause+"\n")
	}
}

func TestALogThatCannotBeWrittenStopsNobody(t *testing.T) {
	n, err := newLog(filepath.Join(t.TempDir(), "missing"), "etcd").Write([]byte("line"))
	require.NoError(t, err)
	assert.Equal(t, 4, n)
}

func TestPollSaysWhatItLastSaw(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := wait.Poll(ctx, "etcd", pollInterval, func(context.Context) error { return errors.New("connection refused") })
	assert.EqualError(t, err, "waiting for etcd: context canceled; last saw: connection refused")
}

func TestCheckName(t *testing.T) {
	require.NoError(t, CheckName("ci-42"))
	for _, name := range []string{"", "..", "a/b", "-a", "A", "a b", strings.Repeat("a", 41)} {
		assert.ErrorContains(t, CheckName(name), "cannot name a lab", name)
	}
}
