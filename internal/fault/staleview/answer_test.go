//go:build e2e

package staleview

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"
)

// endpoint is where one way's answers are had.
type endpoint struct {
	source  Source
	url     string
	client  *http.Client
	release func(context.Context) error
}

// answer is a response without what must differ between two servers: messages, continue tokens,
// ages, routine bookmarks, and how far the present has moved on.
type answer struct {
	outline string
	details []string
}

func (e *endpoint) send(ctx context.Context, method, path, token, accept, body string) (code int, contentType string, answer []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, e.url+path, strings.NewReader(body))
	if err != nil {
		return 0, "", nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {accept}, "Content-Type": {acceptJSON}}
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := e.client.Do(req)
	if err != nil {
		return 0, "", nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header.Get("Content-Type"), answer, err
}

// read makes a request, and follows its pages or its events to the end.
func (e *endpoint) read(ctx context.Context, token, accept, path string, held uint64) (answer, error) {
	target, err := url.Parse(path)
	if err != nil {
		return answer{}, err
	}
	query := target.Query()
	if query.Has("watch") {
		query.Set("timeoutSeconds", "5")
	} else if strings.HasSuffix(target.Path, "s") {
		accept = strings.Replace(accept, "Metadata", "MetadataList", 1)
	}
	var a answer
	for {
		code, contentType, body, err := e.send(ctx, http.MethodGet, target.Path+"?"+query.Encode(), token, accept, "")
		if err != nil {
			return a, err
		}
		if a.outline == "" || code != http.StatusOK {
			a.outline = strings.TrimSpace(a.outline + " " + strconv.Itoa(code))
		}
		if query.Has("watch") && code == http.StatusOK {
			err = a.addEvents(contentType, body, held)
			return a, err
		}
		doc, err := decode(body)
		if err != nil {
			return a, err
		}
		if a.add("", doc, held); doc.Metadata.Continue == "" {
			return a, nil
		}
		a.outline += " |"
		query = url.Values{"continue": {doc.Metadata.Continue}, "limit": query["limit"]}
	}
}

// document is an object, a list, a table or a status.
type document struct {
	Kind     string
	Metadata struct {
		metav1.ObjectMeta
		Continue string
	}
	Items   []document
	Rows    []struct{ Object document }
	Code    int
	Reason  string
	Details struct{ Causes []struct{ Reason string } }
}

var protobufDecoder = func() runtime.Decoder {
	known := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(known), metav1.AddMetaToScheme(known)); err != nil {
		panic(err)
	}
	return serializer.NewCodecFactory(known).UniversalDeserializer()
}()

func decode(body []byte) (doc document, err error) {
	if bytes.HasPrefix(body, []byte("k8s\x00")) {
		object, _, err := protobufDecoder.Decode(body, nil, nil)
		if err != nil {
			return doc, err
		}
		if body, err = json.Marshal(object); err != nil {
			return doc, err
		}
	}
	err = json.Unmarshal(body, &doc)
	return doc, err
}

func (a *answer) addEvents(contentType string, body []byte, held uint64) error {
	for len(body) > 0 {
		var event metav1.WatchEvent
		var err error
		if strings.HasPrefix(contentType, acceptProtobuf) {
			end := 4 + binary.BigEndian.Uint32(body)
			err, body = event.Unmarshal(body[4:end]), body[end:]
		} else {
			line, rest, _ := bytes.Cut(body, []byte("\n"))
			err, body = json.Unmarshal(line, &event), rest
		}
		doc, decodeErr := decode(event.Object.Raw)
		if err := errors.Join(err, decodeErr); err != nil {
			return err
		}
		if event.Type != "BOOKMARK" || doc.Metadata.Annotations[metav1.InitialEventsAnnotationKey] == "true" {
			a.add(event.Type+":", doc, held)
		}
	}
	return nil
}

func (a *answer) add(event string, doc document, held uint64) {
	switch meta := doc.Metadata.ObjectMeta; {
	case doc.Kind == "Status":
		a.details = append(a.details, fmt.Sprint(doc.Code, doc.Reason, doc.Details.Causes))
		if event != "" {
			a.outline += fmt.Sprintf(" %s%d", event, doc.Code)
		}
	case doc.Kind == "Table" || strings.HasSuffix(doc.Kind, "List"):
		if version, _ := strconv.ParseUint(meta.ResourceVersion, 10, 64); event == "" {
			a.details = append(a.details, fmt.Sprint(doc.Kind, " at ", min(version, held+1)))
		}
		for _, item := range doc.Items {
			a.add(event, item, held)
		}
		for _, row := range doc.Rows {
			a.add(event, row.Object, held)
		}
	case meta.Name != clusterCA:
		encoded, _ := json.Marshal(meta)
		a.details = append(a.details, doc.Kind+string(encoded))
		if a.outline += " " + event + meta.Name; meta.DeletionTimestamp != nil {
			a.outline += "*"
		}
	}
}
