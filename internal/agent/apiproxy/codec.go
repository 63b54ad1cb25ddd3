package apiproxy

import (
	"bufio"
	"fmt"
	"mime"

	"github.com/assay/assay/internal/check/trace"
)

// maxBody bounds a request's body and a watch event, at several times what an apiserver accepts.
const maxBody = 32 << 20

// A codec handles one wire format. It knows only the metadata that all kinds share, so it needs no
// scheme and works for custom resources.
type codec interface {
	// summarize reads an object, a status, a table or, if list is set, a list.
	summarize(body []byte, list bool) (summary, error)
	// deleteOptions reads a DeleteOptions, or the one inside an Eviction.
	deleteOptions(body []byte, eviction bool) (deleteOptions, error)
	// split turns a list into documents that each stand alone, and a bookmark that ends a streaming list.
	split(list []byte) (items [][]byte, bookmark []byte, err error)
	// without returns a list less its hidden items.
	without(list []byte, hidden func(trace.Object) bool) ([]byte, error)
	// readEvent reads one event of a watch. It returns io.EOF at the end of the stream.
	readEvent(r *bufio.Reader) (event, error)
	// frame is the wire form of an event.
	frame(eventType string, object []byte) []byte
}

// summary is what the trace keeps of a body.
type summary struct {
	objects []trace.Object
	// version is the resourceVersion of the document as a whole.
	version string
	// code and reason come from a Status.
	code   int
	reason string
}

type deleteOptions struct {
	Preconditions trace.Preconditions `json:"preconditions"`
	DryRun        []string            `json:"dryRun"`
}

type event struct {
	eventType string
	object    []byte
	wire      []byte
}

func codecFor(contentType string) (codec, error) {
	switch mediaType(contentType) {
	case "application/json", "":
		return jsonCodec{}, nil
	case "application/vnd.kubernetes.protobuf":
		return protoCodec{}, nil
	}
	return nil, fmt.Errorf("unknown media type %q", mediaType(contentType))
}

func mediaType(contentType string) string {
	name, _, _ := mime.ParseMediaType(contentType)
	return name
}

// add keeps an object unless it has no identity, like a bookmark or an access review.
func (s *summary) add(o trace.Object) {
	if o.Name != "" || o.UID != "" {
		s.objects = append(s.objects, o)
	}
}
