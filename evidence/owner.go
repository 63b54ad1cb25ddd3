package evidence

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// owner creates files for the user who invoked sudo. Its zero value leaves ownership alone.
type owner struct {
	sudo     bool
	uid, gid int
}

func invokingUser() owner {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	return owner{sudo: os.Geteuid() == 0 && uidErr == nil && gidErr == nil, uid: uid, gid: gid}
}

func (o owner) give(path string) error {
	if !o.sudo {
		return nil
	}
	return os.Lchown(path, o.uid, o.gid)
}

// create makes a file that must not exist yet.
func (o owner) create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	if err := o.give(path); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// mkdir makes a folder that must not exist yet.
func (o owner) mkdir(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return o.give(path)
}

// mkdirAll is os.MkdirAll, but hands over the folders that it made, and no others.
func (o owner) mkdirAll(path string) error {
	err := o.mkdir(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = o.mkdirAll(parent); err == nil {
			err = o.mkdir(path)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return os.MkdirAll(path, 0o755) // fails unless what exists is a folder
	}
	return err
}
