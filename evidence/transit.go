package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// transit is what copying did to a run's folder. Each kind is one Damage, however many files it
// touched, and the rest is verified as if it were undone, so that it hides nothing else.
type transit struct {
	// converted has what gives each file its sealed line ends back.
	converted map[string]conversion
	// dropped are missing, and were sealed empty. litter was added by a file manager.
	dropped, litter []string
}

var emptySHA256 = hashOf(nil)

func isLitter(file string) bool {
	name := strings.ToLower(path.Base(file))
	return strings.HasPrefix(name, "._") || slices.Contains([]string{".ds_store", "thumbs.db", "desktop.ini"}, name)
}

func (t transit) causes() (causes []Damage) {
	add := func(paths []string, problem string) {
		if len(paths) > 0 {
			causes = append(causes, shared(paths, problem))
		}
	}
	add(slices.Sorted(maps.Keys(t.converted)), "has converted line ends%s, most likely from git; undoing that gives what was sealed. "+
		`Put "* -text" in a .gitattributes above the run's folder, and commit and check out the original again`)
	add(t.dropped, "was sealed empty and is missing%s, most likely because an upload dropped empty files. "+
		"Copy the original again as a zip or tar.gz")
	add(t.litter, "was not sealed with the run%s, and by its name was added by macOS or Windows. "+
		"Delete every .DS_Store, ._*, Thumbs.db and desktop.ini; on macOS, run tar with COPYFILE_DISABLE=1")
	return causes
}

// shared is one Damage for all of the paths. The %s in problem counts those after the first.
func shared(paths []string, problem string) Damage {
	others := ""
	if len(paths) > 1 {
		others = fmt.Sprintf(" (like %d more)", len(paths)-1)
	}
	return Damage{Path: paths[0], Problem: fmt.Sprintf(problem, others)}
}

// unreadable notes a file or folder that could not be read. All that lack a permission share one Damage.
func (v *verifier) unreadable(path string, err error) {
	if v.unread[path] {
		return
	}
	v.unread[path] = true
	if !errors.Is(err, fs.ErrPermission) {
		v.damaged(path, "cannot be read: %v", err)
		return
	}
	if v.denied = append(v.denied, path); len(v.denied) == 1 {
		v.deniedAt, v.Damage = len(v.Damage), append(v.Damage, Damage{})
	}
	v.Damage[v.deniedAt] = shared(v.denied, "cannot be read for lack of permission%s, so its content was not checked. "+
		"Have the owner run chmod -R a+rX on the run's folder")
}

// belowUnread reports whether file would be in a folder that could not be listed.
func (v *verifier) belowUnread(file string) bool {
	for file != "." {
		if file = path.Dir(file); v.unread[file] {
			return true
		}
	}
	return false
}

// mendedFS opens a folder's files as they were before transit.
type mendedFS struct {
	folder fs.FS
	transit
}

func (m mendedFS) Open(path string) (fs.File, error) {
	if _, dropped := slices.BinarySearch(m.dropped, path); dropped {
		return os.Open(os.DevNull)
	}
	file, err := m.folder.Open(path)
	if convert := m.converted[path]; err == nil && convert != nil {
		return convert.open(file), nil
	}
	return file, err
}
