package image

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemLibraryDirs are where distributions keep the C library. A library goes to the same path in
// the image, since the loader is copied from the host and has these paths built in.
var systemLibraryDirs = []string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/usr/lib"}

// resolverPlugins are opened by glibc before 2.34 to look up a host name; no header lists them.
var resolverPlugins = []string{"libnss_files.so.2", "libnss_dns.so.2"}

// cgoLibraries are all that a Go program needs when cgo is on, as it is in a plain `go install`.
var cgoLibraries = []string{"libc.so.6", "libresolv.so.2", "libpthread.so.0", "libdl.so.2"}

const systemLoader = "/lib64/ld-linux-x86-64.so.2"

// privateLibraryDir is where conda's programs look first: their run path is $ORIGIN/../lib.
const privateLibraryDir = "/usr/local/lib"

// addProgram adds a program, its loader and every library that they need, looking in private first.
func (r *recipe) addProgram(source, target, private string) error {
	loader, needed, err := readLinkage(source)
	if err != nil {
		return err
	}
	if err := r.addFile(source, target); err != nil {
		return err
	}
	if loader == "" {
		return nil
	}
	if err := r.addFile(loader, loader); err != nil {
		return err
	}
	return r.addLibraries(source, append(needed, present(resolverPlugins)...), private)
}

// hostHelper lets the image run a program that an operator copies into it. It does not ask how that
// was linked, so that the image's digest does not depend on how Assay was installed.
func (r *recipe) hostHelper() error {
	if err := r.addFile(systemLoader, systemLoader); err != nil {
		return err
	}
	return r.addLibraries("a program built with cgo", present(slices.Concat(cgoLibraries, resolverPlugins)), "")
}

// present leaves out the libraries that this host does not have.
func present(libraries []string) []string {
	return slices.DeleteFunc(slices.Clone(libraries), func(name string) bool {
		_, _, found := findLibrary(name, "")
		return !found
	})
}

func (r *recipe) addLibraries(user string, names []string, private string) error {
	for _, name := range names {
		source, target, ok := findLibrary(name, private)
		if !ok {
			return fmt.Errorf("%s needs %s, which is in none of %s", user, name, strings.Join(systemLibraryDirs, ", "))
		}
		if _, added := r.Files[target]; added {
			continue
		}
		_, needed, err := readLinkage(source)
		if err != nil {
			return err
		}
		if err := r.addFile(source, target); err != nil {
			return err
		}
		if err := r.addLibraries(source, needed, private); err != nil {
			return err
		}
	}
	return nil
}

func findLibrary(name, private string) (source, target string, ok bool) {
	if private != "" {
		if _, err := os.Stat(filepath.Join(private, name)); err == nil {
			return filepath.Join(private, name), privateLibraryDir + "/" + name, true
		}
	}
	for _, dir := range systemLibraryDirs {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name), dir + "/" + name, true
		}
	}
	return "", "", false
}
