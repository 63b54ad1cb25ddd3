package job

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/assay/assay/operator/internal/pki"
)

// runTool runs mongodump or mongorestore. Its error carries the tool's last words.
func (j *job) runTool(ctx context.Context, name string, in io.Reader, out io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, name, append([]string{
		"--host=" + j.ReplicaSet + "/" + strings.Join(j.Hosts, ","),
		"--ssl", "--sslCAFile=" + filepath.Join(AccessDir, pki.CAKey),
		"--username=" + j.Username, "--authenticationDatabase=admin", "--config=" + filepath.Join(AccessDir, ToolsConfigKey),
		// Each collection that is in flight has buffers of its own.
		"--archive", "--numParallelCollections=1",
	}, args...)...)
	var said tail
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, io.MultiWriter(os.Stderr, &said)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, said.cause())
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const keep = 8 << 10
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(p), nil
}

// cause is the line on which the tools say why they failed, or else the last one.
func (t *tail) cause() string {
	text := strings.TrimSpace(string(t.text))
	if _, after, found := strings.Cut(text, "\tFailed: "); found {
		line, _, _ := strings.Cut(after, "\n")
		return line
	}
	return text[strings.LastIndex(text, "\n")+1:]
}

// peakMemory is the most bytes that this program had resident, plus the most that its tool had.
func peakMemory() (bytes int64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			bytes += usage.Maxrss << 10
		}
	}
	return bytes
}

// pipe runs produce into consume, and returns the error of whichever failed first.
func pipe(ctx context.Context, produce func(context.Context, io.Writer) error, consume func(context.Context, io.Reader) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r, w := io.Pipe()
	consumed := make(chan struct{})
	go func() {
		defer close(consumed)
		if err := consume(ctx, r); err != nil {
			fail(err)
		}
		_ = r.Close() // always nil
	}()
	err := produce(ctx, w)
	if err != nil {
		fail(err)
	}
	w.CloseWithError(err)
	<-consumed
	return context.Cause(ctx)
}
