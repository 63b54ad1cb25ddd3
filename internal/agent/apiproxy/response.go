package apiproxy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/assay/assay/internal/check/trace"
)

var errEventTooLarge = errors.New("a watch event is too large")

// status is the apiserver's Status kind.
type status metav1.Status

func notFound(req trace.Request) status {
	return status(apierrors.NewNotFound(schema.ParseGroupResource(req.Resource), req.Name).ErrStatus)
}

// cacheBehind is the answer of an apiserver whose cache has not reached the version asked for.
func cacheBehind(held uint64) status {
	s := status(apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version, current: %d", held), 1).ErrStatus)
	s.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
	return s
}

// expired is the answer to a watch from a version whose events are no longer kept.
func expired(version uint64) status {
	return status(apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d", version)).ErrStatus)
}

// watchError is a watch whose only event is the status.
func watchError(r *http.Request, s status) *http.Response {
	return respond(r, http.StatusOK, "application/json", jsonCodec{}.frame(trace.EventError, s.encode()))
}

// streamingRefused is the answer to a streaming list of an apiserver that has them turned off.
func streamingRefused() status {
	why := field.Forbidden(field.NewPath("sendInitialEvents"), "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled")
	return status(apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", field.ErrorList{why}).ErrStatus)
}

func (s status) summary() summary {
	found := summary{code: int(s.Code), reason: string(s.Reason)}
	if s.Details != nil && s.Details.UID != "" {
		found.add(trace.Object{Name: s.Details.Name, UID: string(s.Details.UID)})
	}
	return found
}

func (s status) encode() []byte {
	s.APIVersion, s.Kind, s.Status = "v1", "Status", "Failure"
	encoded, _ := json.Marshal(s) // Strings and numbers always encode.
	return encoded
}

// response is the status as an answer. It is always JSON, which every client reads.
func (s status) response(r *http.Request) *http.Response {
	resp := respond(r, int(s.Code), "application/json", s.encode())
	if s.Details != nil && s.Details.RetryAfterSeconds > 0 {
		resp.Header.Set("Retry-After", strconv.Itoa(int(s.Details.RetryAfterSeconds)))
	}
	return resp
}

func respond(r *http.Request, code int, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: code, Request: r, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// peekBody reads a response's body and leaves it in place to be read again.
func peekBody(resp *http.Response) ([]byte, error) {
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return body, err
}

// eventStream is the body of a watch. It shows each event to visit before passing it on unchanged.
type eventStream struct {
	io.Closer
	source  *bufio.Reader
	codec   codec
	visit   func(event) error
	pending []byte
}

func visitEvents(resp *http.Response, c codec, visit func(event) error) {
	stream := &eventStream{Closer: resp.Body, source: bufio.NewReader(resp.Body), codec: c, visit: visit}
	resp.Body, resp.ContentLength = stream, -1
	resp.Header.Del("Content-Length")
}

func (s *eventStream) Read(p []byte) (int, error) {
	for len(s.pending) == 0 {
		e, err := s.codec.readEvent(s.source)
		if err == nil {
			err = s.visit(e)
		}
		if err == nil {
			s.pending = e.wire
		} else if !errors.Is(err, errSkip) {
			return 0, err
		}
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
