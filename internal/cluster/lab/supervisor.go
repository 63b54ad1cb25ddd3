package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// supervisor is the starter's handle on a lab. When parentPipe closes, as it does however the starter
// dies, the lab ends, unless a byte was sent first.
type supervisor struct {
	record     record
	cmd        *exec.Cmd
	parentPipe io.WriteCloser
}

// launch records the lab, makes its folder and cgroups, and starts its supervisor.
func launch(ctx context.Context, s spec) (*supervisor, error) {
	sup := &supervisor{record: recordOf(s.Name)}
	return sup, withRecords(ctx, func() error {
		// Leftovers that cannot be removed are no reason to refuse a lab; `assay clean` reports them.
		_, _ = sweepAll(ctx)
		lock, err := sup.record.claim(s)
		if err != nil {
			return err
		}
		if err = s.create(); err == nil {
			err = sup.start(s, lock)
		}
		if err = errors.Join(err, lock.Close()); err != nil {
			_, sweepErr := sup.record.sweep(ctx)
			return errors.Join(err, sweepErr)
		}
		return nil
	})
}

// start opens both sockets here, so that the starter can connect at once and wait on the answer.
func (sup *supervisor) start(s spec, lock *os.File) error {
	control, err := listenFile("unix", sup.record.socket())
	if err != nil {
		return err
	}
	defer control.Close()
	api, err := listenFile("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer api.Close()
	if sup.cmd, err = roleCommand(s, supervisorRole, s.Name); err != nil {
		return err
	}
	sup.cmd.ExtraFiles = []*os.File{control, api, lock}
	sup.cmd.SysProcAttr.Setsid = true // Ctrl-C is for the starter, which still needs the cluster.
	if sup.parentPipe, err = sup.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := sup.cmd.Start(); err != nil {
		return err
	}
	if err := os.WriteFile(sup.record.file("pid"), []byte(strconv.Itoa(sup.cmd.Process.Pid)), 0o600); err != nil {
		return errors.Join(err, sup.cmd.Process.Kill(), sup.cmd.Wait())
	}
	return nil
}

func listenFile(network, address string) (*os.File, error) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	if socket, ok := listener.(*net.UnixListener); ok {
		socket.SetUnlinkOnClose(false)
		return socket.File()
	}
	return listener.(*net.TCPListener).File()
}

func (sup *supervisor) detach() error {
	if _, err := sup.parentPipe.Write([]byte{0}); err != nil {
		return fmt.Errorf("detach: %w", err)
	}
	go func() { _ = sup.cmd.Wait() }()
	return nil
}

// end does the removal again if the supervisor failed at it or was killed, and so learns the cause.
func (sup *supervisor) end() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*endTimeout)
	defer cancel()
	_ = sup.parentPipe.Close()
	if sup.cmd.Wait() == nil {
		return nil
	}
	return withRecords(ctx, func() error {
		_, err := sup.record.sweep(ctx)
		return err
	})
}

// supervise is the supervisor process. It stays outside the lab's PID namespace, because a frozen
// container would keep that namespace from ending. If init dies, it keeps the logs until told to end.
func supervise(s spec) error {
	control, api, lock := inherited(0), inherited(1), inherited(2)
	defer lock.Close()
	ending, end := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer end()
	go func() {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
			end()
		}
	}()

	log := newLog(filepath.Join(s.Dir, logsName), initLog)
	err := keepInit(ending, s, log, control, api)
	if ending.Err() == nil {
		_, _ = fmt.Fprintln(log, "init ended:", err)
	}
	<-ending.Done()

	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	if err := s.destroy(ctx); err != nil {
		return err
	}
	return withRecords(ctx, func() error { return os.RemoveAll(string(recordOf(s.Name))) })
}

// timerSlack is how late a timer of the lab's processes may fire. With the default of 50 µs, the runtimes
// of some hundred Go programs wake up so often that it costs a tenth or more of the lab's CPU time.
const timerSlack = time.Millisecond

// keepInit runs the init process until it dies or ctx ends. Its death kills all else in the lab.
func keepInit(ctx context.Context, s spec, log io.Writer, sockets ...*os.File) error {
	// All that this locked thread starts inherits it. A lab also works without.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack.Nanoseconds()), 0, 0, 0)
	cmd, err := roleCommand(s, initRole, s.Name)
	if err == nil {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWIPC
		cmd.ExtraFiles, cmd.Stdout, cmd.Stderr = sockets, log, log
		_, err = cmd.StdinPipe() // Init ends when this closes, should the supervisor be killed.
	}
	if err == nil {
		err = cmd.Start()
	}
	for _, socket := range sockets {
		_ = socket.Close()
	}
	if err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-ctx.Done():
	}
	_ = cmd.Process.Kill()
	for deadline := time.After(endTimeout); ; {
		s.Cgroup.Thaw()
		select {
		case err := <-exited:
			return err
		case <-deadline:
			return errors.New("init does not die")
		case <-time.After(100 * time.Millisecond):
		}
	}
}
