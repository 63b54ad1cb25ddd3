package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
)

const programPath = "/opt/app/manager"

// item is one tar entry.
type item struct {
	tar.Header
	content string
}

func file(name string, mode int64, content string) item {
	return item{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode}, content}
}

func folder(name string, mode int64, owner int) item {
	return item{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode, Uid: owner, Gid: owner}}
}

func link(kind byte, name, target string) item {
	return item{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target, Mode: 0o755}}
}

func tarBytes(items ...item) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, i := range items {
		i.Size = int64(len(i.content))
		must(0, archive.WriteHeader(&i.Header))
		must(io.WriteString(archive, i.content))
	}
	must(0, archive.Close())
	return out.Bytes()
}

func zipped(content []byte) []byte {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	must(zipper.Write(content))
	must(0, zipper.Close())
	return out.Bytes()
}

func flipByte(t *testing.T, path string) {
	content := must(os.ReadFile(path))
	content[len(content)/2] ^= 1
	require.NoError(t, os.WriteFile(path, content, 0o644))
}

// draft is an image before its digests are computed, so a change to it leaves no wrong hash behind.
type draft struct {
	layers [][]item
	// settings is the runtime configuration, as JSON.
	settings string
	// The hooks change the added layer's tar stream, the configuration and the manifest.
	stream   func([]byte) []byte
	config   func(string) string
	manifest func(*v1.Manifest)
}

func baseDraft() draft {
	return draft{
		settings: `{"User":"65532","Entrypoint":["/opt/app/manager"],"Env":["A=1"],"Novel":"x"}`,
		layers: [][]item{
			{folder("etc/", 0o755, 0), file("etc/passwd", 0o644, "root"), folder("opt/", 0o755, 0)},
			{folder("opt/app/", 0o750, 65532), file("opt/app/manager", 0o755, "old")},
		},
	}
}

func patchedDraft() draft {
	d := baseDraft()
	d.layers = append(d.layers, []item{folder("opt/app/", 0o750, 65532), file("opt/app/manager", 0o755, "new")})
	return d
}

// written is a draft as the members of an OCI archive: index.json, the manifest, the configuration
// and the layers.
type written struct {
	items    []item
	top      v1.Descriptor
	manifest v1.Manifest
}

func (d draft) write() written {
	var w written
	blob := func(kind types.MediaType, content []byte) v1.Descriptor {
		digest := digestOf(content)
		w.items = slices.Insert(w.items, 0, file(layoutPath(digest), 0o644, string(content)))
		return v1.Descriptor{MediaType: kind, Digest: digest, Size: int64(len(content))}
	}
	w.manifest = v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	rootfs := v1.RootFS{Type: "layers"}
	for i, layer := range d.layers {
		stream := tarBytes(layer...)
		if d.stream != nil && i == len(d.layers)-1 {
			stream = d.stream(stream)
		}
		rootfs.DiffIDs = append(rootfs.DiffIDs, digestOf(stream))
		w.manifest.Layers = append(w.manifest.Layers, blob(types.OCILayer, zipped(stream)))
	}
	config := `{"os":"linux","architecture":"amd64","rootfs":` + string(must(json.Marshal(rootfs))) + `,"config":` + d.settings + `}`
	if d.config != nil {
		config = d.config(config)
	}
	w.manifest.Config = blob(types.OCIConfigJSON, []byte(config))
	if d.manifest != nil {
		d.manifest(&w.manifest)
	}
	w.top = blob(types.OCIManifestSchema1, must(json.Marshal(w.manifest)))
	index := must(json.Marshal(v1.IndexManifest{SchemaVersion: 2, Manifests: []v1.Descriptor{w.top}}))
	w.items = slices.Insert(w.items, 0, file(layoutIndex, 0o644, string(index)))
	return w
}

func (w written) save(t *testing.T) string { return saved(t, tarBytes(w.items...)) }

func (w written) unpack(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o755))
	for _, i := range w.items {
		require.NoError(t, os.WriteFile(filepath.Join(dir, i.Name), []byte(i.content), 0o644))
	}
	return dir
}

// dockerItems is the draft as `docker save` wrote images before Docker 25.
func (d draft) dockerItems() []item {
	w := d.write()
	image := savedImage{Config: w.manifest.Config.Digest.Hex + ".json"}
	items := []item{file(image.Config, 0o644, w.items[2].content)}
	for i, layer := range d.layers {
		image.Layers = append(image.Layers, string(rune('a'+i))+"/layer.tar")
		items = append(items, file(image.Layers[i], 0o644, string(tarBytes(layer...))))
	}
	return append(items, file(dockerManifest, 0o644, string(must(json.Marshal([]savedImage{image})))))
}

func verifyReplaced(t *testing.T, base draft, source string) (Verification, error) {
	img, err := Resolve(t.Context(), source)
	if err != nil {
		return Verification{}, err
	}
	o := VerifyOptions{Base: must(Resolve(t.Context(), base.write().save(t))), Replaced: programPath, SHA256: digestOf([]byte("new")).Hex}
	return img.Verify(t.Context(), o)
}

func requireRejected(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	require.True(t, errors.As(err, new(Rejection)), "not a rejection: %v", err)
}

func TestEveryChangeToAnImageIsRejectedWithItsCause(t *testing.T) {
	type source func(t *testing.T) string
	drafted := func(change func(*draft)) source {
		return func(t *testing.T) string {
			d := patchedDraft()
			change(&d)
			return d.write().save(t)
		}
	}
	added := func(extra ...item) source {
		return drafted(func(d *draft) { d.layers[2] = append(d.layers[2], extra...) })
	}
	program := func(change func(*item)) source { return drafted(func(d *draft) { change(&d.layers[2][1]) }) }
	config := func(old, replacement string) source {
		return drafted(func(d *draft) { d.config = func(c string) string { return strings.Replace(c, old, replacement, 1) } })
	}
	manifest := func(change func(*v1.Manifest)) source { return drafted(func(d *draft) { d.manifest = change }) }
	members := func(items []item, change func([]item) []item) source {
		return func(t *testing.T) string { return saved(t, tarBytes(change(slices.Clone(items))...)) }
	}
	good, docker := patchedDraft().write(), patchedDraft().dockerItems()
	edit := func(i int, change func(string) string) func([]item) []item {
		return func(items []item) []item {
			items[i].content = change(items[i].content)
			return items
		}
	}
	flip := func(s string) string { return s[:5] + string([]byte{s[5] ^ 1}) + s[6:] }
	with := func(extra ...item) func([]item) []item {
		return func(items []item) []item { return append(items, extra...) }
	}
	other := baseDraft().write()
	const theManifest, theConfig, topLayer = 1, 2, 3

	for _, control := range []string{good.save(t), good.unpack(t), saved(t, tarBytes(docker...))} {
		v, err := verifyReplaced(t, baseDraft(), control)
		require.NoError(t, err)
		require.Equal(t, digestOf([]byte("old")).Hex, v.Replaced.Before)
	}

	for title, c := range map[string]struct {
		source source
		cause  string
	}{
		"a flipped byte in the manifest":      {members(good.items, edit(theManifest, flip)), "manifest " + good.top.Digest.String() + " ("},
		"a flipped byte in the configuration": {members(good.items, edit(theConfig, flip)), "configuration " + good.manifest.Config.Digest.String() + " ("},
		"a flipped byte in a layer's header":  {members(good.items, edit(topLayer, flip)), "layer " + good.manifest.Layers[2].Digest.String() + " ("},
		"a flipped byte in a base layer":      {members(good.items, edit(topLayer+2, flip)), "layer " + good.manifest.Layers[0].Digest.String() + " ("},
		"a cut layer":                         {members(good.items, edit(topLayer, func(s string) string { return s[:40] })), "(40 bytes)"},
		"a lengthened layer":                  {members(good.items, edit(topLayer, func(s string) string { return s + "\x00" })), "it is longer than"},
		"a dropped layer":                     {members(good.items, func(i []item) []item { return i[:len(i)-1] }), "is missing"},
		"a cut archive":                       {func(t *testing.T) string { return saved(t, tarBytes(good.items...)[:1700]) }, "cut short"},
		"a second index.json":                 {members(good.items, with(file("./"+layoutIndex, 0o644, other.items[0].content))), `holds "index.json" twice`},
		"a member outside the archive":        {members(good.items, with(file("../evil", 0o644, ""))), "lies outside"},
		"a link out of the archive":           {members(good.items, with(link(tar.TypeSymlink, "x", "../../etc"))), "leads outside"},
		"an index.json behind a link":         {members(good.items, with(link(tar.TypeSymlink, "x", "."), file("x/index.json", 0o644, ""))), "lies beneath"},
		"another image for docker load":       {members(good.items, with(baseDraft().dockerItems()...)), "name different images"},
		"docker save: a flipped byte":         {members(docker, edit(3, flip)), "is damaged: its content has"},
		"docker save: another user":           {members(docker, edit(0, func(s string) string { return strings.Replace(s, "65532", "0", 1) })), "is damaged: its content has"},
		"docker save: a dropped layer":        {members(docker, func(i []item) []item { return slices.Delete(i, 1, 2) }), "a member that is missing"},

		"a wrong size":            {manifest(func(m *v1.Manifest) { m.Layers[0].Size++ }), "bytes) is damaged"},
		"swapped layers":          {manifest(func(m *v1.Manifest) { m.Layers[0], m.Layers[1] = m.Layers[1], m.Layers[0] }), "damaged or misplaced"},
		"an unlisted layer":       {manifest(func(m *v1.Manifest) { m.Layers = append(m.Layers, m.Layers[0]) }), "4 layers, but its configuration lists 3"},
		"a false media type":      {manifest(func(m *v1.Manifest) { m.Layers[2].MediaType = types.OCIUncompressedLayer }), "but is compressed with gzip"},
		"a layer from elsewhere":  {manifest(func(m *v1.Manifest) { m.Layers[2].URLs = []string{"https://example.test/"} }), "fetched from elsewhere"},
		"embedded content":        {manifest(func(m *v1.Manifest) { m.Config.Data = []byte("{}") }), "other content embedded"},
		"a manifest of two kinds": {manifest(func(m *v1.Manifest) { m.MediaType = types.OCIImageIndex }), "calls itself"},
		"an artifact of no image": {manifest(func(m *v1.Manifest) { m.Config.MediaType = "application/x" }), "no container image"},
		"another architecture":    {config("amd64", "arm64"), "it is for linux/arm64"},
		"a repeated key":          {config(`"config":`, `"config":{"Cmd":["x"]},"config":`), `duplicate field "config"`},
		"a layer that is no tar":  {drafted(func(d *draft) { d.stream = func([]byte) []byte { return []byte("text") } }), "cannot be unpacked"},

		"the base itself":             {func(t *testing.T) string { return other.save(t) }, "the base's 2 and one more"},
		"a second added layer":        {drafted(func(d *draft) { d.layers = append(d.layers, nil) }), "the base's 2 and one more"},
		"a changed base layer":        {drafted(func(d *draft) { d.layers[0][1].content = "evil" }), "layer 1 of the base was changed"},
		"another user":                {config("65532", "0"), `differs from the base's in ["User"]`},
		"another entry point":         {config(programPath, "/bin/sh"), `["Entrypoint"]`},
		"an added variable":           {config(`"A=1"`, `"A=1","B=2"`), `["Env"]`},
		"a setting unknown to us":     {config(`"Novel":"x"`, `"Novel":"y"`), `["Novel"]`},
		"a setting in another case":   {config(`"Novel":"x"}`, `"Novel":"x"},"Config":{"user":""}`), `"User"`},
		"another program":             {program(func(i *item) { i.content = "evil" }), "not the expected"},
		"a setuid bit":                {program(func(i *item) { i.Mode = 0o4755 }), "setuid"},
		"a writable program":          {program(func(i *item) { i.Mode = 0o777 }), "the mode 0777, not 0755"},
		"another owner":               {program(func(i *item) { i.Uid = 65532 }), "has the owner 65532:0"},
		"a file capability":           {program(func(i *item) { i.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": "x"} }), "extended attribute"},
		"a symbolic link":             {program(func(i *item) { *i = link(tar.TypeSymlink, i.Name, "/bin/sh") }), `a link to "/bin/sh"`},
		"a hard link":                 {program(func(i *item) { *i = link(tar.TypeLink, i.Name, "etc/passwd") }), `a link to "etc/passwd"`},
		"a device":                    {program(func(i *item) { i.Typeflag, i.content = tar.TypeChar, "" }), "other than a regular file"},
		"a path with ..":              {program(func(i *item) { i.Name = "etc/../" + i.Name }), "climbs with .."},
		"no program":                  {drafted(func(d *draft) { d.layers[2] = d.layers[2][:1] }), "does not hold " + programPath},
		"the program twice":           {added(file("./opt/app/manager", 0o755, "new")), "twice"},
		"an extra file":               {added(file("etc/passwd", 0o644, "evil")), `the extra entry "/etc/passwd"`},
		"an extra folder":             {added(folder("tmp/", 0o777, 0)), `the extra entry "/tmp"`},
		"a whiteout":                  {added(file("etc/.wh.passwd", 0, "")), `the whiteout "/etc/.wh.passwd"`},
		"an opaque folder":            {added(file("opt/app/.wh..wh..opq", 0, "")), "the whiteout"},
		"an opened folder":            {added(folder("opt/", 0o777, 0)), "gives the folder /opt mode 0777"},
		"an opened root":              {added(folder("./", 0o777, 0)), "gives the folder / mode 0777"},
		"a file in a folder's place":  {added(file("opt", 0o755, "")), "replaces the folder /opt"},
		"a folder left to be reset":   {drafted(func(d *draft) { d.layers[2] = d.layers[2][1:] }), "leaves out the folder /opt/app"},
		"an archive after an archive": {drafted(func(d *draft) { d.stream = func(s []byte) []byte { return append(s, tarBytes(file("x", 0, ""))...) } }), "data after the end"},
	} {
		t.Run(title, func(t *testing.T) {
			_, err := verifyReplaced(t, baseDraft(), c.source(t))
			requireRejected(t, err, c.cause)
		})
	}
}
