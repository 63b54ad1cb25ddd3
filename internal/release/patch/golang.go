package patch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// fixedEnv is all that the build takes from the environment.
var fixedEnv = []string{"GOENV=off", "GOWORK=off", "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOAMD64=v1"}

// keptSettings say where modules, toolchains and caches are. They do not change what is compiled,
// apart from Go's version, which is recorded.
var keptSettings = []string{
	"GOAUTH", "GOCACHE", "GOCACHEPROG", "GOINSECURE", "GOMODCACHE", "GONOPROXY", "GONOSUMDB", "GOPATH", "GOPRIVATE",
	"GOPROXY", "GOSUMDB", "GOTMPDIR", "GOTOOLCHAIN", "GOVCS",
}

// goEnv drops every other setting of go, whether it is inherited or saved by `go env -w`.
func goEnv(ctx context.Context, scratch string) ([]string, error) {
	listing, err := tool{"go", scratch, append(inherited("GOFLAGS"), "GOWORK=off")}.run(ctx, nil, "env", "-json")
	if err != nil {
		return nil, err
	}
	var settings map[string]string
	if err := json.Unmarshal([]byte(listing), &settings); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	// The source's tests run in this environment, and have no use for a signing key's password.
	env := inherited(append(slices.Collect(maps.Keys(settings)), "GO_EXTLINK_ENABLED", "GOCOMPILEDEBUG", "COSIGN_PASSWORD")...)
	settings["GOTMPDIR"] = cmp.Or(settings["GOTMPDIR"], scratch) // so that an interrupt leaves nothing
	for _, name := range keptSettings {
		env = append(env, name+"="+settings[name])
	}
	return append(env, fixedEnv...), nil
}

// compileFlags keep paths and the state of git out of the program.
func (b Build) compileFlags() []string {
	flags := []string{"-trimpath", "-buildvcs=false"}
	if len(b.Tags) > 0 {
		flags = append(flags, "-tags="+strings.Join(b.Tags, ","))
	}
	return flags
}

func (b Build) flags() []string {
	return append(b.compileFlags(), "-ldflags="+cmp.Or(b.LDFlags, "-s -w"))
}

// module is a copy of the source.
type module struct {
	tool
	root string
}

// fingerprint compiles the program's packages, and returns a text that changes when any of them does.
func (m module) fingerprint(ctx context.Context, b Build) (string, error) {
	const format = `{{.BuildID}} {{with .Module}}{{with .Replace}}{{if not .Version}}{{$.Dir}}{{end}}{{end}}{{end}}`
	listing, err := m.run(ctx, nil, slices.Concat([]string{"list", "-deps", "-export", "-f", format}, b.compileFlags(), []string{b.Package})...)
	if err != nil {
		return "", err
	}
	var ids strings.Builder
	for line := range strings.Lines(listing) {
		id, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if dir != "" && !strings.HasPrefix(dir+"/", m.root+string(filepath.Separator)) {
			return "", badInput("go.mod replaces a module with %s, which is no part of the commit", dir)
		}
		ids.WriteString(id + "\n")
	}
	return ids.String(), nil
}

// build links the program, and returns the version of Go that did it.
func (m module) build(ctx context.Context, b Build, program string) (string, error) {
	name, err := m.run(ctx, nil, slices.Concat([]string{"list", "-f", "{{.Name}}"}, b.compileFlags(), []string{b.Package})...)
	if err != nil {
		return "", err
	}
	if name = strings.TrimSpace(name); name != "main" {
		return "", badInput("build.package: %s is the package %s; give a main package", b.Package, name)
	}
	if _, err := m.run(ctx, nil, slices.Concat([]string{"build", "-o", program}, b.flags(), []string{b.Package})...); err != nil {
		return "", err
	}
	version, err := m.run(ctx, nil, "env", "GOVERSION")
	return strings.TrimSpace(version), err
}
