package pgtest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/host/sudo"
)

var installed = sync.OnceValues(func() (*toolchain.Tools, error) {
	cache, err := toolchain.CacheDir()
	if err != nil {
		return nil, err
	}
	return toolchain.EnsurePostgres(context.Background(), cache, os.Stderr)
})

// Command prepares one of PostgreSQL's programs, such as pg_dump.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	tools, err := installed()
	require.NoError(t, err)
	return command(tools, program, args...)
}

func command(tools *toolchain.Tools, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(tools.Path(program), args...)
	cmd.Dir, cmd.Env = "/", []string{"LC_ALL=C", "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if invoker, ok := sudo.Invoker(); ok {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(invoker.UID), Gid: uint32(invoker.GID)}
	} else if os.Geteuid() == 0 {
		// PostgreSQL refuses to be root, and another user may not reach root's cache. In a user
		// namespace it has another id and no capabilities, and still owns root's files.
		const nobody = 65534 // initdb looks the id up
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}

// give hands a tree to the user who ran sudo, if one did. The programs run as that user, who has them in their cache.
func give(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return sudo.Give(path)
	})
}

// template is the outcome of one initdb, in memory so that nothing outlasts the tests.
var template = sync.OnceValues(func() (fs.FS, error) {
	tools, err := installed()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := give(dir); err != nil {
		return nil, err
	}
	initdb := command(tools, "initdb", "--no-sync", "--wal-segsize=1", "--encoding=UTF8", "--auth=trust", "--username", AdminUser, dir)
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	files := fstest.MapFS{}
	return files, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		files[name] = &fstest.MapFile{Mode: entry.Type()}
		if !entry.IsDir() {
			files[name].Data, err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	})
})

func copyTemplate(t testing.TB, dir string) {
	files, err := template()
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.CopyFS(dir, files))
}
