package apiproxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/check/trace"
)

// Hidden are the namespaces of other trials: those whose names have Prefix, apart from Except. With
// them left out of its lists and watches, an operator sees a cluster in which it is alone.
type Hidden struct {
	Prefix string
	Except []string
}

// errSkip drops an event from a watch.
var errSkip = errors.New("skip the event")

type hiding struct {
	Hidden
	next http.RoundTripper
}

func (h hiding) RoundTrip(r *http.Request) (*http.Response, error) {
	req := describe(r)
	resp, err := h.next.RoundTrip(r)
	if err != nil || h.Prefix == "" || resp.StatusCode != http.StatusOK || req.Namespace != "" || req.Verb != trace.List && req.Verb != trace.Watch {
		return resp, err
	}
	c, unknown := codecFor(resp.Header.Get("Content-Type"))
	if unknown != nil {
		return resp, nil //nolint:nilerr // The trace says that it was not decoded.
	}
	hidden := func(o trace.Object) bool {
		if req.Resource == "namespaces" {
			o.Namespace = o.Name
		}
		return strings.HasPrefix(o.Namespace, h.Prefix) && !slices.Contains(h.Except, o.Namespace)
	}
	if req.Verb == trace.Watch {
		visitEvents(resp, c, func(e event) error {
			if s, _ := c.summarize(e.object, false); slices.ContainsFunc(s.objects, hidden) {
				return errSkip
			}
			return nil
		})
		return resp, nil
	}
	body, err := peekBody(resp)
	if err == nil {
		body, err = c.without(body, hidden)
	}
	if err != nil {
		return nil, err
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	resp.Header.Del("Content-Length")
	return resp, nil
}

func (jsonCodec) without(list []byte, hidden func(trace.Object) bool) (_ []byte, err error) {
	var fields jsonFields
	var items []json.RawMessage
	if err := unmarshal(list, &fields); err != nil || fields["items"] == nil {
		return list, err
	}
	if err := unmarshal(fields["items"], &items); err != nil {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(item json.RawMessage) bool {
		var head jsonHead
		return unmarshal(item, &head) == nil && hidden(head.Metadata.object())
	})
	if fields["items"], err = json.Marshal(items); err != nil {
		return nil, errBadJSON
	}
	return json.Marshal(fields)
}

func (protoCodec) without(list []byte, hidden func(trace.Object) bool) ([]byte, error) {
	envelope, err := unwrap(list)
	if err != nil {
		return nil, err
	}
	var kept []byte
	for rest := envelope.Raw; len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return nil, errBadProtobuf
		}
		_, _, tagSize := protowire.ConsumeTag(rest)
		item, _ := protowire.ConsumeBytes(rest[tagSize:])
		var head metav1.PartialObjectMetadata
		if number != listItems || decode(item, head.Unmarshal) != nil || !hidden(objectOf(&head.ObjectMeta)) {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	envelope.Raw = kept
	return slices.Concat(protoMagic, encoded(envelope.Marshal)), nil
}
