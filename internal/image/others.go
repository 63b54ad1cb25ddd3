package image

import (
	"context"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// maxOtherIndexes bounds how many indexes Others reads.
const maxOtherIndexes = 64

// Other is an image that a source holds beside the linux/amd64 one.
type Other struct {
	Digest string
	// Platform is empty if the index gives none.
	Platform string
	// Unread marks a nested index that could not be read, which stands for all images in it.
	Unread bool
}

// OuterIndex returns the digest of the index that the source names, if any. Unlike Index, it counts the
// one under the tag of NAME:TAG@DIGEST, which is what those get who pull the tag.
func (img *Image) OuterIndex() string {
	if tagged := img.from.tagged; tagged != nil && tagged.MediaType.IsIndex() {
		return tagged.Digest.String()
	}
	return img.Index
}

// Others lists the source's other images, at any depth. It reads only indexes. One that is absent, as
// when a single platform was saved, is no error.
func (img *Image) Others(ctx context.Context) ([]Other, error) {
	var others []Other
	queue, seen, read := slices.Clone(img.from.listed), map[string]bool{img.Manifest: true}, 0
	if img.from.tagged != nil {
		queue = append(queue, *img.from.tagged)
	}
	list := func(content []byte) error {
		var index v1.IndexManifest
		err := decode(content, &index)
		queue = append(queue, index.Manifests...)
		return err
	}
	for _, content := range img.indexes {
		seen[digestOf(content).String()] = true
		if err := list(content); err != nil {
			return nil, img.named(err)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		entry := queue[0]
		other := Other{Digest: entry.Digest.String(), Unread: entry.MediaType.IsIndex()}
		if entry.Platform != nil {
			other.Platform = entry.Platform.String()
		}
		// BuildKit lists its attestations under a platform that no node has.
		if seen[other.Digest] || other.Platform == "unknown/unknown" && !other.Unread {
			continue
		}
		seen[other.Digest] = true
		if other.Unread && read < maxOtherIndexes {
			read++
			if content, err := img.from.readSmall(ctx, "index", entry); err == nil && list(content) == nil {
				continue
			}
		}
		others = append(others, other)
	}
	return others, ctx.Err()
}
