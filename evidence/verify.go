package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrNotRun says that a path is not a run's folder at all, as opposed to a damaged one.
var ErrNotRun = errors.New("not a run's folder")

// Damage is one thing wrong with a run's folder. Its text may quote that folder's content.
type Damage struct {
	// Path is the file at fault, relative to the folder.
	Path    string `json:"path"`
	Problem string `json:"problem"`
}

func (d Damage) String() string { return d.Path + ": " + d.Problem }

// Verification is what Verify found. Run and Scenarios can be relied on only if it is Intact.
type Verification struct {
	// Dir is the run's folder, with links resolved.
	Dir       string
	Run       Run
	Scenarios []Scenario
	Damage    []Damage
	// Attestation and Bundle are the contents of AttestationFile and BundleFile, if the run has them.
	Attestation, Bundle []byte
	// SignedBy is the ID of the trusted key that the signature was checked against.
	SignedBy string

	runSHA256 string
	chain     []byte
	// files is the run's folder with all changes in transit undone, and inTransit counts the Damage that names them.
	files     fs.FS
	inTransit int
}

// Intact reports whether the evidence is whole and consistent, whatever its verdict.
func (v Verification) Intact() bool { return len(v.Damage) == 0 }

// WholeOnceMended reports whether there is no damage but what copying commonly does: converted line
// ends, dropped empty files and the files of a file manager. Such evidence is still not Intact, but
// Files reads it as it was sealed, so that it can be examined further.
func (v Verification) WholeOnceMended() bool { return len(v.Damage) == v.inTransit }

// Verify checks a run's folder, or a link to one, against its own hashes, and judges it again.
// It lists all the damage that it finds. The error is for a folder that could not be examined.
//
// With trusted keys, the run must be signed by one of them. Without any, Verify shows damage but not
// forgery: whoever rewrites all of a run consistently passes.
func Verify(path string, trusted ...PublicKey) (Verification, error) {
	dir, err := filepath.EvalSymlinks(path)
	if err != nil {
		return Verification{}, fmt.Errorf("%s is %w: %w", path, ErrNotRun, err)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return Verification{}, fmt.Errorf("%s is %w: it is a file; give the folder that holds %s", path, ErrNotRun, runFile)
	}
	if err := Recognize(os.DirFS(dir)); err != nil {
		return Verification{}, fmt.Errorf("%s is %w", path, err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Verification{}, err
	}
	defer root.Close()
	v := newVerifier(dir, root.FS())
	v.verify(trusted)
	v.files = mendedFS{folderFS(dir), v.transit} // Files outlives root
	return v.Verification, nil
}

// VerifyFS is Verify for a run at the root of folder, which must allow files to be read side by side.
// name becomes the result's Dir.
func VerifyFS(name string, folder fs.FS, trusted ...PublicKey) (Verification, error) {
	if err := Recognize(folder); err != nil {
		return Verification{}, fmt.Errorf("%s is %w", name, err)
	}
	v := newVerifier(name, folder)
	v.verify(trusted)
	v.files = mendedFS{folder, v.transit}
	return v.Verification, nil
}

// Recognize returns nil for a folder with any trace of a run, so that a gutted one counts as damaged.
func Recognize(folder fs.FS) error {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return fmt.Errorf("unreadable: %w", err)
	}
	hint := "it has no " + runFile
	for _, entry := range entries {
		name := entry.Name()
		if _, ok := scenarioOf(name); ok || name == runFile || name == unfinishedDir {
			return nil
		}
		if name == attemptsFile {
			hint = fmt.Sprintf("it is an output folder; give one of the runs in it, or its link %q", latestLink)
		}
	}
	if _, err := fs.Lstat(folder, chainCopy); err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrNotRun, hint)
}

type verifier struct {
	Verification
	folder fs.FS
	// entries holds the type of all that is in the folder, apart from other folders.
	entries map[string]fs.FileMode
	missed  map[string]bool
	// parsed and hashed are the hashes of files as they were read for their meaning, and for the manifests.
	parsed map[string]string
	hashed []File
	// unread are the files and folders that could not be read. denied are those of them that lack a
	// permission, and share the Damage at deniedAt.
	unread   map[string]bool
	denied   []string
	deniedAt int
	transit  transit
}

func newVerifier(dir string, folder fs.FS) *verifier {
	return &verifier{
		Verification: Verification{Dir: dir}, folder: folder,
		entries: map[string]fs.FileMode{}, missed: map[string]bool{}, parsed: map[string]string{},
		unread: map[string]bool{}, transit: transit{converted: map[string]conversion{}},
	}
}

func (v *verifier) damaged(path, format string, args ...any) {
	v.Damage = append(v.Damage, Damage{Path: path, Problem: fmt.Sprintf(format, args...)})
}

func (v *verifier) verify(trusted []PublicKey) {
	found, unfinished := v.walk()
	if found > maxFiles {
		v.Damage = []Damage{{Path: ".", Problem: fmt.Sprintf("holds more than the limit of %d files and folders", maxFiles)}}
		return
	}
	if _, sealed := v.entries[runFile]; unfinished && !sealed {
		return
	}
	var err error
	v.Run, err = readDocument(v, runFile, runSchema)
	if errors.As(err, &newerFormatError{}) {
		// By this version's rules anything else might look wrong, and be right.
		v.Damage = []Damage{{Path: runFile, Problem: err.Error()}}
		return
	}
	v.checkFiles(err == nil)
	if err == nil {
		v.checkVerdicts()
		v.checkAttempt()
		v.checkProvenance()
		v.checkAttestation(trusted)
	}
	v.runSHA256 = v.parsed[runFile]
	for _, file := range v.hashed {
		if sum, ok := v.parsed[file.Path]; ok && sum != file.SHA256 {
			v.damaged(file.Path, "changed while it was being verified")
		}
	}
	causes := v.transit.causes()
	v.Damage, v.inTransit = append(causes, v.Damage...), len(causes)
}

// walk lists the folder without following links, counts what it holds, and reports whether it is marked as unfinished.
func (v *verifier) walk() (found int, unfinished bool) {
	_ = fs.WalkDir(v.folder, ".", func(path string, entry fs.DirEntry, err error) error {
		switch found++; {
		case found > maxFiles:
			return fs.SkipAll
		case err != nil:
			v.unreadable(path, err)
		case path == unfinishedDir && entry.IsDir():
			unfinished = true
			v.damaged(path, "the run never finished: it was killed, could not be sealed, or is still going")
			return fs.SkipDir
		case entry.IsDir():
		default:
			v.entries[path] = entry.Type()
			if entry.Type()&fs.ModeSymlink != 0 {
				v.damaged(path, "is a link, and evidence holds only regular files")
			} else if !entry.Type().IsRegular() {
				v.damaged(path, "is not a regular file")
			}
		}
		return nil
	})
	return found, unfinished
}

// readable reports whether path is a regular file. If it is missing, that is noted once.
func (v *verifier) readable(path string) bool {
	mode, found := v.entries[path]
	if !found && !v.missed[path] && !v.belowUnread(path) {
		v.missed[path] = true
		v.damaged(path, "is missing")
	}
	return found && mode.IsRegular()
}

// read returns a file's content. Any failure has been noted as damage.
func (v *verifier) read(path string, limit int64) ([]byte, error) {
	if !v.readable(path) {
		return nil, fs.ErrNotExist
	}
	file, err := mendedFS{v.folder, v.transit}.Open(path)
	if err != nil {
		v.unreadable(path, err)
		return nil, err
	}
	defer file.Close()
	data, err := readLimited(file, limit)
	if err != nil {
		v.damaged(path, "%v", err)
		return nil, err
	}
	v.parsed[path] = hashOf(data)
	return data, nil
}

// readDocument is read for JSON.
func readDocument[T any](v *verifier, path string, s schema[T]) (T, error) {
	var value T
	data, err := v.read(path, maxDocumentSize)
	if err != nil {
		return value, err
	}
	if value, err = s.decode(data); err != nil {
		v.damaged(path, "%v", err)
	}
	return value, err
}
