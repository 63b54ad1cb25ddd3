package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// freezer pauses the tasks of one cgroup.
type freezer struct {
	*os.Root
	freezerFiles
}

// freezerFiles is how one version of cgroups spells freezing.
type freezerFiles struct {
	control, freeze, thaw string
	// status contains frozen once every task has stopped.
	status, frozen string
}

func openFreezer(dir string, v2 bool) (toggle, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	if v2 {
		return &freezer{root, freezerFiles{"cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"}}, nil
	}
	return &freezer{root, freezerFiles{"freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"}}, nil
}

func (f *freezer) apply(ctx context.Context) error {
	return settle(ctx, "every task to freeze", func() (bool, error) {
		// On v1, asking again is what catches tasks that were forked meanwhile.
		if err := f.set(f.freeze); err != nil {
			return false, err
		}
		report, err := f.state()
		return report.Effective, err
	})
}

func (f *freezer) undo() error {
	err := f.set(f.thaw)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENODEV) {
		return nil // The cgroup is gone, and its tasks with it.
	}
	return err
}

func (f *freezer) set(value string) error {
	file, err := f.OpenFile(f.control, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

func (f *freezer) state() (Report, error) {
	control, err := f.ReadFile(f.control)
	if err != nil {
		return Report{}, err
	}
	status, err := f.ReadFile(f.status)
	if err != nil {
		return Report{}, err
	}
	return Report{
		Holds:     strings.TrimSpace(string(control)) != f.thaw,
		Effective: strings.Contains(string(status), f.frozen),
		Detail:    f.status + " reads " + strings.Join(strings.Fields(string(status)), " "),
	}, nil
}
