package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const licensesFile = "THIRD-PARTY-LICENSES"

var licenseFile = regexp.MustCompile(`(?i)^((un)?licen[sc]e|copying|notice|patents)([-.][a-z0-9-]+)?$`)

// thirdPartyLicenses gathers the licences and notices of Go and of each module linked into the programs of one of the archive's folders.
func thirdPartyLicenses(ctx context.Context, folder string, programs []string, listFlags ...string) ([]byte, error) {
	folders, err := linkedFolders(ctx, programs, listFlags)
	if err != nil {
		return nil, err
	}
	text := []byte("The programs in " + folder + " contain the software below, unmodified. The source of each Go module is\n" +
		"published under its path and version, and `go mod download PATH@VERSION` fetches it.\n")
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		found, err := licensesIn(folders[name])
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no licence in %s, so it cannot be shipped", name, folders[name][0])
		}
		for _, file := range slices.Sorted(maps.Keys(found)) {
			text = fmt.Appendf(text, "\n======== %s: %s\n\n%s", name, file, found[file])
		}
	}
	return text, nil
}

// linkedFolders returns, for each module, its root and then the folders of the packages that are used.
func linkedFolders(ctx context.Context, programs, listFlags []string) (map[string][]string, error) {
	// Each system links other packages, so the list is made with the programs' own settings.
	env, args := os.Environ(), append([]string{"-deps"}, listFlags...)
	goList := func(format string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "go", append([]string{"list", "-f", format}, args...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = inRepo(), env, os.Stderr
		out, err := cmd.Output()
		return strings.TrimSpace(string(out)), err
	}
	goRoot, err := goList("{{.Root}}", "runtime")
	if err != nil {
		return nil, err
	}
	folders := map[string][]string{}
	var mains []string
	for _, program := range programs {
		info, err := buildinfo.ReadFile(program)
		if err != nil {
			return nil, err
		}
		mains, folders[info.GoVersion] = append(mains, info.Path), []string{goRoot}
		for _, setting := range info.Settings {
			switch setting.Key {
			case "GOOS", "GOARCH", "CGO_ENABLED":
				env = append(env, setting.Key+"="+setting.Value)
			case "-tags":
				args = append(args, "-tags="+setting.Value)
			}
		}
	}
	listing, err := goList("{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}", append(args, mains...)...)
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq(listing, "\n") {
		fields := strings.Split(line, "\t")
		name, root := fields[0], fields[1]
		if folders[name] == nil {
			folders[name] = []string{root}
		}
		// A package that was copied into a module keeps its own licence beside it.
		for dir := fields[2]; len(dir) > len(root); dir = filepath.Dir(dir) {
			folders[name] = append(folders[name], dir)
		}
	}
	return folders, nil
}

func licensesIn(folders []string) (files, error) {
	found := files{}
	for _, dir := range folders {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licenseFile.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			file := filepath.Join(dir, entry.Name())
			if found[strings.TrimPrefix(file, folders[0]+"/")], err = os.ReadFile(file); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}
