package apiproxy

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/check/trace"
)

type jsonCodec struct{}

// errBadJSON stands in for the decoder's own errors, which quote the input.
var errBadJSON = errors.New("malformed JSON")

func unmarshal(body []byte, into any) error {
	if json.Unmarshal(body, into) != nil {
		return errBadJSON
	}
	return nil
}

type jsonHead struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   jsonMeta `json:"metadata"`
}

type jsonMeta struct {
	Name              string `json:"name"`
	Namespace         string `json:"namespace"`
	UID               string `json:"uid"`
	ResourceVersion   string `json:"resourceVersion"`
	DeletionTimestamp string `json:"deletionTimestamp"`
}

func (m jsonMeta) object() trace.Object {
	return trace.Object{Namespace: m.Namespace, Name: m.Name, UID: m.UID, Version: m.ResourceVersion, Deleting: m.DeletionTimestamp != ""}
}

func (h jsonHead) isTable() bool {
	return h.Kind == "Table" && strings.HasPrefix(h.APIVersion, "meta.k8s.io/")
}

func (jsonCodec) summarize(body []byte, list bool) (summary, error) {
	var head jsonHead
	if err := unmarshal(body, &head); err != nil {
		return summary{}, err
	}
	s := summary{version: head.Metadata.ResourceVersion}
	switch {
	case head.Kind == "Status" && head.APIVersion == "v1":
		var doc status
		if err := unmarshal(body, &doc); err != nil {
			return summary{}, err
		}
		return doc.summary(), nil
	case list || head.isTable():
		var doc struct {
			Items []jsonHead `json:"items"`
			Rows  []struct {
				Object jsonHead `json:"object"`
			} `json:"rows"`
		}
		if err := unmarshal(body, &doc); err != nil {
			return summary{}, err
		}
		for _, item := range doc.Items {
			s.add(item.Metadata.object())
		}
		for _, row := range doc.Rows {
			s.add(row.Object.Metadata.object())
		}
	default:
		s.add(head.Metadata.object())
	}
	return s, nil
}

func (jsonCodec) deleteOptions(body []byte, eviction bool) (deleteOptions, error) {
	var doc struct {
		deleteOptions
		Inner deleteOptions `json:"deleteOptions"`
	}
	err := unmarshal(body, &doc)
	if eviction {
		return doc.Inner, err
	}
	return doc.deleteOptions, err
}

// jsonFields is a JSON object of any kind, with its values left as they came.
type jsonFields map[string]json.RawMessage

func (jsonCodec) split(list []byte) (items [][]byte, bookmark []byte, err error) {
	var doc struct {
		jsonHead
		Items []jsonFields `json:"items"`
	}
	if err := unmarshal(list, &doc); err != nil {
		return nil, nil, err
	}
	apiVersion, kind := quote(doc.APIVersion), quote(strings.TrimSuffix(doc.Kind, "List"))
	bookmark = fmt.Appendf(nil, `{"apiVersion":%s,"kind":%s,"metadata":{"resourceVersion":%s,"annotations":{%q:"true"}}}`,
		apiVersion, kind, quote(doc.Metadata.ResourceVersion), metav1.InitialEventsAnnotationKey)
	if doc.isTable() {
		items, err = splitTable(list)
		return items, bookmark, err
	}
	for _, item := range doc.Items {
		// The items of a built-in kind's list leave their type out.
		if item != nil && item["kind"] == nil {
			item["apiVersion"], item["kind"] = apiVersion, kind
		}
		encoded, err := json.Marshal(item)
		if err != nil {
			return nil, nil, errBadJSON
		}
		items = append(items, encoded)
	}
	return items, bookmark, nil
}

// splitTable makes a table of each row.
func splitTable(table []byte) ([][]byte, error) {
	var fields jsonFields
	var doc struct {
		Rows []json.RawMessage `json:"rows"`
	}
	if err := errors.Join(unmarshal(table, &fields), unmarshal(table, &doc)); err != nil {
		return nil, err
	}
	var tables [][]byte
	for _, row := range doc.Rows {
		var content struct {
			Object jsonHead `json:"object"`
		}
		if err := unmarshal(row, &content); err != nil {
			return nil, err
		}
		fields["metadata"] = fmt.Appendf(nil, `{"resourceVersion":%s}`, quote(content.Object.Metadata.ResourceVersion))
		fields["rows"] = fmt.Appendf(nil, "[%s]", row)
		encoded, err := json.Marshal(fields)
		if err != nil {
			return nil, errBadJSON
		}
		tables = append(tables, encoded)
	}
	return tables, nil
}

func quote(s string) json.RawMessage {
	encoded, _ := json.Marshal(s) // A string always encodes.
	return encoded
}

// readEvent reads whole lines until they make a document: one line, unless it is pretty-printed.
func (jsonCodec) readEvent(r *bufio.Reader) (event, error) {
	var wire []byte
	for len(wire) <= maxBody {
		line, err := r.ReadBytes('\n')
		wire = append(wire, line...)
		if json.Valid(wire) {
			var doc struct {
				Type   string          `json:"type"`
				Object json.RawMessage `json:"object"`
			}
			err := unmarshal(wire, &doc)
			return event{eventType: doc.Type, object: doc.Object, wire: wire}, err
		}
		if errors.Is(err, io.EOF) && len(wire) > 0 {
			return event{}, io.ErrUnexpectedEOF
		}
		if err != nil {
			return event{}, err
		}
	}
	return event{}, errEventTooLarge
}

func (jsonCodec) frame(eventType string, object []byte) []byte {
	return fmt.Appendf(nil, "{\"type\":%q,\"object\":%s}\n", eventType, object)
}

// patchPreconditions finds the UID and version that a patch requires. A patch in a form that
// cannot be read, such as YAML, is taken to require nothing.
func patchPreconditions(contentType string, body []byte) trace.Preconditions {
	if mediaType(contentType) != "application/json-patch+json" {
		var head jsonHead
		_ = unmarshal(body, &head)
		return trace.Preconditions{UID: head.Metadata.UID, ResourceVersion: head.Metadata.ResourceVersion}
	}
	var operations []struct {
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	_ = unmarshal(body, &operations)
	var p trace.Preconditions
	for _, op := range operations {
		switch op.Path {
		case "/metadata/uid":
			_ = unmarshal(op.Value, &p.UID)
		case "/metadata/resourceVersion":
			_ = unmarshal(op.Value, &p.ResourceVersion)
		}
	}
	return p
}
