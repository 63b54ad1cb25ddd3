package evidence

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/fuzztest"
)

func storedRun(t testing.TB) fstest.MapFS {
	run := fstest.MapFS{}
	require.NoError(t, fs.WalkDir(os.DirFS("testdata/v1"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			run[path] = &fstest.MapFile{Data: readFile(t, "testdata/v1", path)}
		}
		return err
	}))
	return run
}

func damageOf(run fs.FS) []Damage {
	v := newVerifier("", run)
	v.verify(nil)
	return v.Damage
}

// FuzzVerify gets a file's name, a line feed and new content for it. No change may go unnoticed.
func FuzzVerify(f *testing.F) {
	stored := storedRun(f)
	var samples [][]byte
	for _, path := range []string{runFile, "chaos" + scenarioSuffix, chainCopy, sumsFile} {
		samples = append(samples, append([]byte(path+"\n"), stored[path].Data...))
	}
	fuzztest.Run(f, samples, func(t *testing.T, data []byte) {
		name, content, _ := bytes.Cut(data, []byte("\n"))
		before, run := stored[string(name)], maps.Clone(stored)
		if before == nil {
			return
		}
		run[string(name)] = &fstest.MapFile{Data: content}
		// The order of the sums says nothing.
		if string(name) == sumsFile && len(damageOf(run)) == 0 {
			require.ElementsMatch(t, bytes.Fields(before.Data), bytes.Fields(content))
			return
		}
		require.Equal(t, bytes.Equal(before.Data, content), len(damageOf(run)) == 0)
	})
}

// FuzzDocuments holds that a document that is accepted means the same once it is written again.
func FuzzDocuments(f *testing.F) {
	stored := storedRun(f)
	fuzztest.Run(f, [][]byte{stored[runFile].Data, stored["chaos"+scenarioSuffix].Data, stored[chainCopy].Data}, func(t *testing.T, data []byte) {
		survives(t, runSchema, data)
		survives(t, scenarioSchema, data)
		if c, err := parseChain(bytes.Clone(data)); err == nil && c.foreign == nil {
			_, err = c.extend(record{Event: eventStart, ID: hashOf(data)})
			require.NoError(t, err)
			c, err = parseChain(c.data)
			require.NoError(t, err, "a readable chain stays readable")
			require.NoError(t, c.foreign)
		}
	})
}

func survives[T interface{ Judge() Verdict }](t *testing.T, s schema[T], data []byte) {
	value, err := s.decode(data)
	if err != nil {
		return
	}
	first, again, err := s.encode(value)
	require.NoError(t, err)
	require.Equal(t, value.Judge(), again.Judge())
	second, _, err := s.encode(again)
	require.NoError(t, err)
	require.Equal(t, string(first), string(second))
}

// crowded lists more files than it has.
type crowded struct{ fstest.MapFS }

func (c crowded) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := c.MapFS.ReadDir(name)
	for i := 0; name == "inputs" && i < maxFiles; i++ {
		entries = append(entries, entries[0])
	}
	return entries, err
}

func TestARunOfTooManyFilesIsRefused(t *testing.T) {
	require.Equal(t, "[.: holds more than the limit of 100000 files and folders]", fmt.Sprint(damageOf(crowded{storedRun(t)})))
}
