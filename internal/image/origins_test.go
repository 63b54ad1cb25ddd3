package image

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMistypedFileIsNotTakenForAnImagesName(t *testing.T) {
	for _, file := range []string{"x.tar", "x.tgz@sha256:00", "x.tar.gz", "x.tar.zst", "layout/", "/layout", "../layout", `C:\images\layout`, "d:/layout", `.\layout`, `images\layout`, `\\server\share\x`} {
		assert.True(t, LooksLikePath(file), file)
	}
	for _, name := range []string{"mongo", "mongo:8", "a:5000/operator", "registry.example/tar:1@sha256:00"} {
		assert.False(t, LooksLikePath(name), name)
	}
}
