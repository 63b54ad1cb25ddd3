package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/assay/assay/internal/host/filelock"
	"github.com/assay/assay/internal/host/sudo"
)

// completeMarker is written last, and holds the folder's path. A conda environment can be neither renamed
// into place nor moved, because its programs find their libraries by that path.
const completeMarker = ".complete"

// part is one folder of the cache, installed whole or not at all.
type part struct {
	title string
	dir   string
	// programs must all be in dir for the part to count as installed.
	programs []string
	// installers are the programs that can install it, best first; remedy is shown if none exists.
	installers []string
	remedy     string
	install    func(ctx context.Context, j job) error
}

// job is one attempt to install a part.
type job struct {
	installer, dir string
	progress       io.Writer
	lock           *os.File
}

func (p part) installed() bool {
	installedAt, err := os.ReadFile(filepath.Join(p.dir, completeMarker))
	if err == nil && len(installedAt) > 0 {
		_, err = os.Stat(string(installedAt))
	}
	return err == nil && p.lacks(p.programs...) == nil
}

func (p part) lacks(files ...string) error {
	for _, file := range files {
		if _, err := os.Stat(filepath.Join(p.dir, file)); err != nil {
			return err
		}
	}
	return nil
}

func (p part) prerequisite() error {
	if _, ok := lookPath(p.installers...); ok || p.installed() {
		return nil
	}
	if _, ok := sudo.Invoker(); ok {
		return fmt.Errorf("%s; if only sudo's PATH lacks it, run `assay setup` without sudo first", p.remedy)
	}
	return errors.New(p.remedy)
}

func (p part) ensure(ctx context.Context, progress io.Writer) error {
	if p.installed() {
		return nil
	}
	lock, err := p.lock(ctx, progress)
	if err != nil {
		return err
	}
	defer lock.Close()
	if p.installed() {
		return nil
	}
	if err := os.RemoveAll(p.dir); err != nil {
		return err
	}
	installer, _ := lookPath(p.installers...)
	_, _ = fmt.Fprintf(progress, "setup: installing %s with %s\n", p.title, filepath.Base(installer))
	if err := p.install(ctx, job{installer: installer, dir: p.dir, progress: progress, lock: lock}); err != nil {
		return err
	}
	if err := p.lacks(p.programs...); err != nil {
		return fmt.Errorf("%s succeeded, but: %w", filepath.Base(installer), err)
	}
	return writeUserFile(filepath.Join(p.dir, completeMarker), p.dir)
}

func (p part) lock(ctx context.Context, progress io.Writer) (*os.File, error) {
	if err := sudo.MkdirAll(filepath.Dir(p.dir)); err != nil {
		return nil, err
	}
	path := p.dir + ".lock"
	lock, err := filelock.Try(path)
	if errors.Is(err, filelock.ErrHeld) {
		_, _ = fmt.Fprintf(progress, "setup: waiting for another process that is installing %s\n", p.title)
		return filelock.Wait(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	if err := sudo.Give(path); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// run runs the installer as the invoking user. The installer inherits the lock, so that if this
// process is killed, the next attempt waits until nothing writes to the folder any more.
func (j job) run(ctx context.Context, dir string, env []string, args ...string) error {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, j.installer, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.ExtraFiles = []*os.File{j.lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = 5 * time.Second
	if invoker, ok := sudo.Invoker(); ok {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(invoker.UID), Gid: uint32(invoker.GID)}
		if invoker.Home != "" {
			cmd.Env = append(cmd.Env, "HOME="+invoker.Home)
		}
	}
	err := cmd.Run()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(j.installer), args[0], err, lastLines(output.String(), 20))
	}
	return nil
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

func writeUserFile(path, content string) error {
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		return err
	}
	return sudo.Give(path)
}
