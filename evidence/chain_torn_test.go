package evidence

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// everyField has records that together use every field, and every kind of character.
var everyField = []record{
	{Event: eventStart, ID: "a", Time: time.Unix(1, 5).UTC(), Image: testImage, Scenarios: []string{"one", "two"}},
	{Event: eventEnd, ID: "a", Image: testImage, Verdict: Pass, RunSHA256: hashOf(nil)},
	{Event: eventStart, ID: "b"},
	{Event: eventEnd, ID: "b", Verdict: Fail, Reason: "\"größer\" <\\>\r\n{\"formatVersion\":1}"},
}

func extended(t *testing.T, data string, records ...record) string {
	c, err := parseChain([]byte(data))
	require.NoError(t, err)
	for _, rec := range records {
		_, err = c.extend(rec)
		require.NoError(t, err, "%q", data)
	}
	return string(c.data)
}

func folderWithChain(t *testing.T, data string) (out, path string) {
	out = t.TempDir()
	path = filepath.Join(out, attemptsFile)
	require.NoError(t, os.WriteFile(path, []byte(data), 0o644))
	return out, path
}

func TestWhatCrashesLeaveIsPassedOver(t *testing.T) {
	data := extended(t, "", everyField...)
	for size := range len(data) {
		for _, tail := range []string{"", "\x00\x00\x00"} {
			torn := data[:size] + tail
			again := extended(t, torn, record{Event: eventStart, ID: "torn too"})
			// The second crash comes right after the first line feed, or late in the record.
			for _, twice := range []string{again[:len(torn)+1], again[:len(again)-9]} {
				extended(t, twice, record{Event: eventStart, ID: "next"})
			}
		}
	}

	for torn, want := range map[string]bool{
		data:               false,
		data[:len(data)-1]: false,
		data[:len(data)-2]: true,
		data + "\x00":      true,
		extended(t, data+`{"form`, record{Event: eventStart, ID: "next"}): false,
	} {
		_, path := folderWithChain(t, torn)
		attempts, err := ReadAttempts(path)
		require.NoError(t, err)
		assert.Equal(t, want, attempts.EndsTorn(), "%q", torn)
	}
}

func TestWhatNoCrashLeavesIsRefusedWithItsCause(t *testing.T) {
	data := extended(t, "", everyField...)
	lines := strings.SplitAfter(data, "\n")
	passed := lines[0] + lines[1]
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(data))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	wide := strings.Join(strings.Split(passed, ""), "\x00")
	beforeID, _, _ := strings.Cut(lines[2], `"b"`)

	for name, tc := range map[string]struct{ content, cause string }{
		"gzip":                   {zipped.String(), "line 1 is compressed with gzip"},
		"zip":                    {"PK\x03\x04\x14\x00", "line 1 is a zip archive"},
		"UTF-16":                 {"\xff\xfe" + wide + "\x00", "line 1 is UTF-16"},
		"UTF-16 without a mark":  {"\x00" + wide, "line 1 is UTF-16"},
		"byte order mark":        {"\xef\xbb\xbf" + data, "line 1 begins with a byte order mark"},
		"error page":             {"<html><body>404 Not Found</body></html>\n", "line 1 is HTML"},
		"error in JSON":          {`{"message":"Not Found"}`, "line 1 does not follow the schema"},
		"error in words":         {"404: Not Found", `line 1 is neither a record nor one that a crash tore at this place: "404: Not Found"`},
		"LFS pointer":            {"version https://git-lfs.github.com/spec/v1\nsize 9\n", "line 1 is a Git LFS pointer"},
		"CRLF":                   {strings.ReplaceAll(data, "\n", "\r\n"), "line 1 has a carriage return"},
		"CRLF in the last line":  {data[:len(data)-1] + "\r\n", "line 4 has a carriage return"},
		"merge conflict":         {passed + "<<<<<<< HEAD\n" + lines[2], "line 3 is the marker of a merge conflict"},
		"blank line":             {data + "\n", "line 5 is blank"},
		"text after":             {data + "done", "line 5 is neither"},
		"text between":           {passed + "note\n" + lines[2], "line 3 is neither"},
		"commented out":          {passed + "#" + lines[2] + "#" + lines[3], "line 3 is neither"},
		"lines joined":           {passed + strings.TrimSpace(lines[2]) + lines[3], "line 3 is neither"},
		"lines shortened":        {passed + lines[2][:120] + "\n" + lines[3][:120] + "\n", "line 4 is neither"},
		"torn in another place":  {passed + lines[3][:120], "line 3 is neither"},
		"a record in a torn one": {passed + beforeID + lines[0], "line 3 is neither"},
		"a hole before more":     {passed + strings.Repeat("\x00", len(lines[2])) + lines[3], "line 3 is neither"},
	} {
		t.Run(name, func(t *testing.T) {
			out, path := folderWithChain(t, tc.content)
			_, err := ReadAttempts(path)
			require.ErrorIs(t, err, ErrBrokenChain)
			assert.ErrorContains(t, err, path+": "+tc.cause)

			_, err = Begin(out, Attempt{})
			assert.ErrorContains(t, err, path+": "+tc.cause)
			assert.Equal(t, tc.content, string(readFile(t, out, attemptsFile)))
		})
	}
}

func TestAChainWithoutARecordTakesARunButProvesNothing(t *testing.T) {
	for content, cause := range map[string]string{"": "it is empty", `{"formatV`: "no whole record", "\x00\x00": "no whole record"} {
		out, path := folderWithChain(t, content)
		_, err := ReadAttempts(path)
		require.ErrorIs(t, err, ErrBrokenChain)
		assert.ErrorContains(t, err, cause)

		w := begin(t, out)
		seal(t, w)
		attempts, err := ReadAttempts(path)
		require.NoError(t, err)
		assert.NoError(t, attempts.Holds(intact(t, w.Dir())))
	}
}

// Release 0.1.0 appended to any text, and sealed the result into its runs.
func TestForeignTextThatARecordCoversIsKeptOnlyInASealedCopy(t *testing.T) {
	const page = "<html>\n"
	data := page + strings.Replace(extended(t, "", everyField[0]), hashOf(nil), hashOf([]byte(page)), 1)
	c, err := parseChain([]byte(data))
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, c.order)

	_, path := folderWithChain(t, data)
	_, err = ReadAttempts(path)
	assert.ErrorContains(t, err, "line 1 is HTML")
}
