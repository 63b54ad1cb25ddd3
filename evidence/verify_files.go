package evidence

import (
	"bytes"
	"maps"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// listing is what one of the two manifests says of each path. It is nil if that was unreadable.
type listing map[string]File

// checkFiles compares the folder, run.json and SHA256SUMS with each other.
func (v *verifier) checkFiles(haveRun bool) {
	var inRun listing
	if haveRun {
		inRun = v.list(runFile, v.Run.Files)
	}
	inSums := v.readSums()
	if inRun == nil && inSums == nil {
		return
	}
	listed := listing{}
	maps.Copy(listed, inSums)
	maps.Copy(listed, inRun)

	var present []string
	for _, path := range slices.Sorted(maps.Keys(listed)) {
		if inRun != nil && inSums != nil && path != runFile && !signs(path) {
			v.compareListings(path, inRun, inSums)
		}
		if _, found := v.entries[path]; !found && listed[path].SHA256 == emptySHA256 && !v.belowUnread(path) {
			v.transit.dropped = append(v.transit.dropped, path)
		} else if v.readable(path) {
			present = append(present, path)
		}
	}
	if _, ok := inSums[runFile]; inSums != nil && !ok {
		v.damaged(sumsFile, "does not list %s", runFile)
	}
	for _, path := range slices.Sorted(maps.Keys(v.entries)) {
		switch _, sealed := listed[path]; {
		case sealed, path == runFile, path == sumsFile, !v.entries[path].IsRegular():
		case signs(path) && inSums == nil: // only SHA256SUMS could list it
		case isLitter(path):
			v.transit.litter = append(v.transit.litter, path)
			delete(v.entries, path) // ._chaos.evidence.json is no scenario's evidence
		default:
			v.damaged(path, "is an extra file, which was not sealed with the run")
		}
	}
	v.checkContents(present, listed, inRun)
}

func (v *verifier) list(manifest string, files []File) listing {
	listed := listing{}
	for _, file := range files {
		_, repeated := listed[file.Path]
		switch err := checkPath(file.Path); {
		case err != nil:
			v.damaged(manifest, "has a bad path: %v", err)
		case repeated:
			v.damaged(manifest, "lists %s twice", file.Path)
		case file.Path == manifest || file.Path == sumsFile || manifest == runFile && signs(file.Path):
			v.damaged(manifest, "lists %s, whose hash it cannot know", file.Path)
		default:
			listed[file.Path] = file
		}
	}
	return listed
}

var sumsLine = regexp.MustCompile(`^([0-9a-f]{64})  (.+)\n$`)

func (v *verifier) readSums() listing {
	data, err := v.read(sumsFile, maxDocumentSize)
	if err != nil {
		return nil
	}
	// No hash covers this file, but no path in it has a carriage return.
	if lines := bytes.Count(data, []byte("\n")); lines > 0 && bytes.Count(data, []byte("\r\n")) == lines {
		data, v.transit.converted[sumsFile] = toLF(data), toLF
	}
	var files []File
	for line := range bytes.Lines(data) {
		fields := sumsLine.FindSubmatch(line)
		if fields == nil {
			v.damaged(sumsFile, "line %d is not a SHA-256, two spaces, a path and a line feed", len(files)+1)
			return nil
		}
		files = append(files, File{Path: string(fields[2]), SHA256: string(fields[1])})
	}
	return v.list(sumsFile, files)
}

func (v *verifier) compareListings(path string, inRun, inSums listing) {
	a, okRun := inRun[path]
	b, okSums := inSums[path]
	switch {
	case !okRun:
		v.damaged(path, "is listed in %s but not in %s", sumsFile, runFile)
	case !okSums:
		v.damaged(path, "is listed in %s but not in %s", runFile, sumsFile)
	case a.SHA256 != b.SHA256:
		v.damaged(path, "has one hash in %s and another in %s", runFile, sumsFile)
	}
}

// checkContents hashes the files side by side, as streams.
func (v *verifier) checkContents(paths []string, listed, inRun listing) {
	found, errs := make([]File, len(paths)), make([]error, len(paths))
	undone := make([]conversion, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() error {
			found[i], errs[i] = hashFile(v.folder, path)
			if errs[i] == nil && found[i].SHA256 != listed[path].SHA256 {
				undone[i] = conversionTo(listed[path], found[i], v.folder)
			}
			return nil
		})
	}
	_ = group.Wait()
	v.hashed = found

	for i, path := range paths {
		if undone[i] != nil {
			v.transit.converted[path] = undone[i]
			if v.parsed[path] == found[i].SHA256 {
				v.parsed[path] = listed[path].SHA256
			}
			found[i] = listed[path]
		}
		switch sealed, sized := inRun[path]; {
		case errs[i] != nil:
			v.unreadable(path, errs[i])
		case found[i].SHA256 != listed[path].SHA256:
			v.damaged(path, "has changed: its SHA-256 is %s, and was sealed as %s", found[i].SHA256, listed[path].SHA256)
		case sized && found[i].Size != sealed.Size:
			v.damaged(path, "has %d bytes, but %s says %d", found[i].Size, runFile, sealed.Size)
		}
	}
}
