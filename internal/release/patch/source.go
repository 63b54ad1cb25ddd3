package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// usersGit keeps the user's settings, which say what is ignored and whose repositories are trusted.
func usersGit(dir string) tool {
	return tool{"git", dir, append(inherited(), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1")}
}

// plainGit has none of them, so that a copy has the commit's bytes on any machine.
func plainGit(dir string) tool {
	return tool{"git", dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_LITERAL_PATHSPECS=1",
	}}
}

// checkSource refuses a checkout that is not exactly the commit, and returns the commit's time.
func (p *Plan) checkSource(ctx context.Context) (time.Time, error) {
	dir := p.path(p.Source.Checkout)
	git := usersGit(dir)
	prefix, err := git.run(ctx, nil, "rev-parse", "--show-prefix")
	if err != nil {
		return time.Time{}, badInput("source.checkout: %s is not a git checkout: %w", dir, err)
	}
	if prefix = strings.TrimSpace(prefix); prefix != "" {
		return time.Time{}, badInput("source.checkout: %s is the folder %s of a checkout; give the root, and that folder as source.module", dir, prefix)
	}
	head, err := git.run(ctx, nil, "log", "--no-show-signature", "-1", "--format=%H %ct", "HEAD", "--")
	if err != nil {
		return time.Time{}, badInput("source.checkout: %s has no commit checked out: %w", dir, err)
	}
	commit, committed, _ := strings.Cut(strings.TrimSpace(head), " ")
	if commit != p.Source.Commit {
		return time.Time{}, badInput("%s is at commit %s, but source.commit is %s; check that one out", dir, commit, p.Source.Commit)
	}
	changes, err := git.run(ctx, nil, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil {
		return time.Time{}, err
	}
	if changes != "" {
		return time.Time{}, badInput("%s is dirty; put these changes in a patch, or discard them:%s", dir, quoted(changes))
	}
	seconds, err := strconv.ParseInt(committed, 10, 64)
	return time.Unix(seconds, 0).UTC(), err
}

type stage string

const (
	before stage = "before"
	after  stage = "after"
	// release is after without regression.files, which a program could embed.
	release stage = "release"
)

// copySource makes a new copy of the commit in dir. Both stages get the patches' changes to tests,
// so that the same test runs twice; only the stage after gets the rest.
func (p *Plan) copySource(ctx context.Context, dir string, at stage) error {
	_, err := usersGit(filepath.Dir(dir)).run(ctx, nil, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", p.path(p.Source.Checkout), dir)
	if err != nil {
		return err
	}
	git := plainGit(dir)
	if _, err := git.run(ctx, nil, "checkout", "--quiet", "--detach", p.Source.Commit); err != nil {
		return err
	}
	for _, patch := range p.patches {
		if _, err := git.run(ctx, patch.data, "apply", "--index", "--whitespace=nowarn"); err != nil {
			return badInput("%s does not apply to %s: %w", patch.name, p.Source.Commit, err)
		}
	}
	listing, err := git.run(ctx, nil, "diff", "--cached", "--name-only", "--no-renames", "-z")
	if err != nil {
		return err
	}
	fix := slices.DeleteFunc(strings.Split(listing, "\x00"), func(name string) bool { return name == "" || isTest(name) })
	if len(fix) == 0 {
		return badInput("the patches change nothing but tests")
	}
	if at == before {
		_, err := git.run(ctx, []byte(strings.Join(fix, "\x00")), "restore", "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
		if err != nil {
			return err
		}
	}
	if at == release {
		return nil
	}
	return p.addTestFiles(dir)
}

func (p *Plan) addTestFiles(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(path.Join(p.Source.Module, "go.mod")); err != nil {
		return badInput("the commit has no %s; give the module's folder as source.module", path.Join(p.Source.Module, "go.mod"))
	}
	for _, file := range p.testFiles {
		// A link in the file's place would be written through, to a file that is no test.
		_ = root.Remove(file.name)
		if err := errors.Join(root.MkdirAll(path.Dir(file.name), 0o755), root.WriteFile(file.name, file.data, 0o644)); err != nil {
			return fmt.Errorf("regression.files: %w", err)
		}
	}
	return nil
}
