package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/internal/testkit/fuzztest"
)

var sample = []et.Entry{{Name: "./"}, {Name: "./out/attempts.jsonl", Text: "a record\n"}, {Name: "./out/latest", Link: "run"}, {Name: "./out/run/é.log", Text: "a line\n"}}

// contentOf returns every file's name and text.
func contentOf(t testing.TB, data []byte) (string, error) {
	a, _, err := Open(et.Download(t, data))
	if err != nil {
		return "", err
	}
	defer a.Close()
	var all strings.Builder
	err = fs.WalkDir(a, ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		require.True(t, name == "." || !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == ".." }), name)
		if entry.Type().IsRegular() {
			var text []byte
			text, err = fs.ReadFile(a, name)
			fmt.Fprintf(&all, "%s: %s", name, text)
		}
		return err
	})
	return all.String(), err
}

func tarOf(t *testing.T, headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, header := range headers {
		require.NoError(t, w.WriteHeader(&header))
		_, err := w.Write(bytes.Repeat([]byte("x"), int(min(header.Size, 1))))
		require.NoError(t, err)
	}
	_ = w.Close() // a bomb lacks its content
	return out.Bytes()
}

func zipOf(t *testing.T, header zip.FileHeader) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	_, err := w.CreateRaw(&header)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestWhatRealProgramsWriteIsRead(t *testing.T) {
	const want = "out/attempts.jsonl: a record\nout/run/é.log: a line\n"
	plain := et.Tar(t, sample...)
	for name, data := range map[string][]byte{
		"zip":                  et.Zip(t, sample...),
		"zip of the Finder":    et.Zip(t, append(sample, et.Entry{Name: "__MACOSX/"}, et.Entry{Name: "__MACOSX/out/._run", Text: "x"})...),
		"tar":                  plain,
		"tar.gz":               et.Gzip(t, plain),
		"tar.gz padded":        append(et.Gzip(t, plain), make([]byte, 900)...),
		"tar.gz in two pieces": append(et.Gzip(t, plain[:700]), et.Gzip(t, plain[700:])...),
	} {
		got, err := contentOf(t, data)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	got, err := contentOf(t, tarOf(t, tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "a commit"}},
		tar.Header{Name: "./a", Size: 1}, tar.Header{Name: "./b", Typeflag: tar.TypeLink, Linkname: "./a"}))
	require.NoError(t, err)
	assert.Equal(t, "a: xb: x", got)
}

func TestAmbiguousNamesAreRefused(t *testing.T) {
	for want, entries := range map[string][]et.Entry{
		`holds "a/run.json" twice`:           {{Name: "a/run.json"}, {Name: "./a//run.json"}},
		`both "run" and "RUN"`:               {{Name: "run/a"}, {Name: "RUN/b"}},
		`both "run" and "run."`:              {{Name: "run/a"}, {Name: "run./b"}},
		"one name on macOS":                  {{Name: "é"}, {Name: "e\u0301"}},
		`"a" both as a folder and as a file`: {{Name: "a/b"}, {Name: "a"}},
		`"l" both as a folder and as a file`: {{Name: "l", Link: "run"}, {Name: "l/run.json"}},
		`"a/../b" has .. in its path`:        {{Name: "a/../b"}},
		`"/a" has an absolute path`:          {{Name: "/a"}},
		`"C:/a" has an absolute path`:        {{Name: "C:/a"}},
		"has a backslash":                    {{Name: `out\run.json`}},
		"a name longer than the limit":       {{Name: strings.Repeat("a/", maxName)}},
		"a target longer than the limit":     {{Name: "l", Link: strings.Repeat("a", maxName+1)}},
	} {
		for kind, pack := range et.Packers {
			_, err := contentOf(t, pack(t, entries...))
			assert.ErrorContains(t, err, want, kind)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	zipped, plain := et.Zip(t, sample...), et.Tar(t, sample...)
	badSum := et.Gzip(t, plain)
	badSum[len(badSum)-5] ^= 1
	// The directory of this zip lists only the first of its entries.
	one, two := et.Zip(t, sample[1]), et.Zip(t, sample[1], sample[3])
	directory := func(data []byte) int { return bytes.Index(data, []byte(directorySignature)) }
	unlisted := slices.Concat(two[:directory(two)], one[directory(one):])
	unlisted[len(unlisted)-6] = byte(directory(two))
	for name, tc := range map[string]struct {
		data []byte
		want string
	}{
		"a saved page":       {[]byte("<html>404</html>"), ErrFormat.Error()},
		"gzipped text":       {et.Gzip(t, bytes.Repeat([]byte("text\n"), 200)), "is not a tar archive"},
		"tar without an end": {plain[:len(plain)-2*blockSize], "lacks the mark that ends"},
		"wrong checksum":     {badSum, "invalid checksum"},
		"two tars":           {et.Gzip(t, slices.Concat(plain, plain)), "more content after its end"},
		"text after gzip":    {append(et.Gzip(t, plain), "more"...), "more content after its end"},
		"tar bomb":           {et.Gzip(t, tarOf(t, tar.Header{Name: "a", Size: 2 << 30})), "limit of 1 GiB plus 100 times"},
		"pipe":               {tarOf(t, tar.Header{Name: "a", Typeflag: tar.TypeFifo}), "is not a plain file"},
		"hard link to none":  {tarOf(t, tar.Header{Name: "a", Typeflag: tar.TypeLink, Linkname: "../b"}), "no file before it"},
		"a name for all":     {tarOf(t, tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"path": "a"}}), "not every program follows"},

		"zip bomb":       {zipOf(t, zip.FileHeader{Name: "a", UncompressedSize64: 2 << 30}), "limit of 1 GiB plus 100 times"},
		"encrypted":      {zipOf(t, zip.FileHeader{Name: "a", Flags: encryptedFlag}), "is encrypted"},
		"deflate64":      {zipOf(t, zip.FileHeader{Name: "a", Method: 9}), "method 9"},
		"a second name":  {zipOf(t, zip.FileHeader{Name: "a", Extra: []byte("up\x06\x00\x01crc!b")}), "would unpack it differently"},
		"two names":      {bytes.Replace(zipped, []byte("attempts"), []byte("Attempts"), 1), "would unpack it differently"},
		"two zips":       {slices.Concat(one, zipped), "would unpack it differently"},
		"two zips alike": {slices.Concat(zipped, zipped), "more content after its end"},
		"unlisted entry": {unlisted, "its directory does not list"},
	} {
		_, err := contentOf(t, tc.data)
		assert.ErrorContains(t, err, tc.want, name)
	}
}

func TestAnArchiveCutAnywhereIsRefused(t *testing.T) {
	for kind, pack := range et.Packers {
		data := pack(t, sample...)
		for size := len(data) - 1; size > 0; size -= 1 + len(data)/40 {
			_, err := contentOf(t, data[:size])
			require.Error(t, err, "%s of %d bytes", kind, size)
			require.Regexp(t, "cut short|"+ErrFormat.Error(), err.Error(), "%s of %d bytes", kind, size)
		}
	}
}

func TestFoldersThatAreOnlyImpliedCountAsEntries(t *testing.T) {
	var entries []et.Entry
	for i := range maxEntries / 20 {
		entries = append(entries, et.Entry{Name: fmt.Sprint(i, strings.Repeat("/a", 20))})
	}
	_, err := contentOf(t, et.Tar(t, entries...))
	assert.ErrorContains(t, err, "more than the limit of 200000 files and folders")
}

func TestOpenFile(t *testing.T) {
	for kind, pack := range et.Packers {
		data := pack(t, sample...)
		file, spools := et.Download(t, data), t.TempDir()
		t.Setenv("TMPDIR", spools)
		for name, want := range map[string]string{file + "/out/attempts.jsonl": "a record\n", file: string(data)} {
			content, err := OpenFile(name)
			require.NoError(t, err, kind)
			left, _ := os.ReadDir(spools)
			assert.Empty(t, left, "a signal now would leave nothing behind")
			text, err := io.ReadAll(content)
			require.NoError(t, err)
			assert.Equal(t, want, string(text), kind)
			require.NoError(t, content.Close())
		}
		for _, inside := range []string{"out", "out/latest", "out/absent", "OUT/attempts.jsonl"} {
			_, err := OpenFile(file + "/" + inside)
			assert.ErrorContains(t, err, "holds no file "+inside, kind)
		}
	}
}

// FuzzOpen holds that whatever opens can be walked, and has only paths that stay inside it.
func FuzzOpen(f *testing.F) {
	fuzztest.Run(f, [][]byte{et.Zip(f, sample...), et.Tar(f, sample...)}, func(t *testing.T, data []byte) { _, _ = contentOf(t, data) })
}
