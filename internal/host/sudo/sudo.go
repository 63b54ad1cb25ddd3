// Package sudo keeps files in the hands of the user who ran a command through sudo.
package sudo

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

// User is the account that invoked sudo. Home is empty if the account has no entry in /etc/passwd.
type User struct {
	UID, GID int
	Home     string
}

// Invoker returns the user behind sudo, and false if this process is not root on another's behalf.
func Invoker() (User, bool) {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if os.Geteuid() != 0 || uidErr != nil || gidErr != nil || uid == 0 {
		return User{}, false
	}
	invoker := User{UID: uid, GID: gid}
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		invoker.Home = account.HomeDir
	}
	return invoker, true
}

// Give hands path to the invoking user. Without sudo it does nothing.
func Give(path string) error {
	invoker, ok := Invoker()
	if !ok {
		return nil
	}
	return os.Lchown(path, invoker.UID, invoker.GID)
}

// MkdirAll is os.MkdirAll, except that each folder it makes goes to the invoking user.
func MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Give(dir)
}
