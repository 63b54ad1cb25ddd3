//go:build linux && !audit

package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	et "github.com/assay/assay/internal/testkit/evidencetest"
)

const childVariable = "ASSAY_TEST_AS_COMMAND"

// TestMain lets this program be the command, in a child that can get real signals.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		os.Exit(Run(os.Args[1:], Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}
	os.Exit(m.Run())
}

// child returns the command, whose working and temporary folder is dir. One that hangs is killed.
func child(t *testing.T, dir string, args ...string) *exec.Cmd {
	// Under nohup, the child would otherwise inherit that SIGHUP is ignored.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { cancel(); signal.Stop(hangUps) })
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = dir, []string{childVariable + "=1", "TMPDIR=" + dir, "HOME=" + dir}
	return cmd
}

func interruptChild(t *testing.T, cmd *exec.Cmd, sig syscall.Signal) {
	require.NoError(t, cmd.Process.Signal(sig))
	require.EqualError(t, cmd.Wait(), "exit status 130")
	left, err := os.ReadDir(cmd.Dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestASignalEndsACommandThatWaitsForItsInput(t *testing.T) {
	for i, line := range []string{
		"verify run --key PIPE", "gate run --image x.tar --policy PIPE", "image verify x.tar --key PIPE",
		"image publish run --image x.tar --to localhost/x:1 --policy PIPE",
		"subject check PIPE", "subject init PIPE --sample PIPE", "subject try PIPE", "patch PIPE",
		"run --subject PIPE", "run --provenance PIPE", "explore --subject PIPE", "replay PIPE", "preflight --subject PIPE",
		"clean --cluster attach --context c --kubeconfig PIPE", "orphans --context c --kubeconfig PIPE",
	} {
		sig := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}[i%3]
		t.Run(line, func(t *testing.T) {
			pipe := filepath.Join(t.TempDir(), "pipe")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			args := strings.Fields(line)
			for i := range args {
				args[i] = strings.Replace(args[i], "PIPE", pipe, 1)
			}
			cmd := child(t, t.TempDir(), args...)
			var said strings.Builder
			cmd.Stdout, cmd.Stderr = &said, &said
			require.NoError(t, cmd.Start())
			// This returns once the child has opened the pipe, or else when the timer has.
			late := time.AfterFunc(time.Minute, func() { _, _ = os.OpenFile(pipe, os.O_RDWR, 0) })
			writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
			require.NoError(t, err)
			defer writer.Close()
			require.True(t, late.Stop(), "the command did not read the pipe")
			interruptChild(t, cmd, sig)
			require.Empty(t, said.String())
		})
	}
}

func TestASignalEndsTheWaitForARegistry(t *testing.T) {
	silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer silent.Close()
	require.NoError(t, silent.SetDeadline(time.Now().Add(time.Minute)))
	cmd := child(t, t.TempDir(), "image", "verify", silent.Addr().String()+"/operator:1")
	require.NoError(t, cmd.Start())
	conn, err := silent.Accept()
	require.NoError(t, err)
	defer conn.Close()
	interruptChild(t, cmd, syscall.SIGTERM)
}

// A command that is abandoned says nothing, so the last line shows that this one came to its own end.
func TestACommandThatWorksOnAClusterIsWaitedFor(t *testing.T) {
	for _, name := range []string{"run", "explore", "clean", "preflight"} {
		t.Run(name, func(t *testing.T) {
			asked, markAsked := context.WithTimeout(t.Context(), time.Minute)
			defer markAsked()
			cluster := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				markAsked()
				_, _ = io.Copy(io.Discard, r.Body) // until then, the server does not notice that the client has gone
				<-r.Context().Done()
			}))
			defer cluster.Close()
			kubeconfig := tempFile(t, "kubeconfig", fmt.Appendf(nil,
				"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}]}", cluster.URL))
			cmd := child(t, t.TempDir(), name, "--cluster", "attach", "--context", "c", "--kubeconfig", kubeconfig)
			var said strings.Builder
			cmd.Stderr = &said
			require.NoError(t, cmd.Start())
			<-asked.Done()
			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
			require.EqualError(t, cmd.Wait(), "exit status 130")
			require.Contains(t, said.String(), "assay: ")
		})
	}
}

func TestASignalAtThePasswordPromptGivesTheTerminalItsEchoBack(t *testing.T) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	defer keyboard.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	defer terminal.Close()
	echoes := func() bool {
		settings, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
		require.NoError(t, err)
		return settings.Lflag&unix.ECHO != 0
	}

	key, _ := et.Keys(t)
	cmd := child(t, t.TempDir(), "run", "--key", key, "--min-scratch", "1Ei")
	cmd.Stdin = terminal
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	asked, err := bufio.NewReader(stderr).ReadString(':')
	require.NoError(t, err)
	require.Contains(t, asked, "Password")
	require.False(t, echoes())
	interruptChild(t, cmd, syscall.SIGTERM)
	require.True(t, echoes())
}
