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
	"strings"

	"github.com/assay/assay/internal/check/trace"
)

var errEventTooLarge = errors.New("a watch event is too large")

// status is the apiserver's Status kind.
type status struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Status     string       `json:"status"`
	Message    string       `json:"message"`
	Reason     string       `json:"reason"`
	Details    statusDetail `json:"details"`
	Code       int          `json:"code"`
}

type statusDetail struct {
	Name              string        `json:"name,omitempty"`
	Group             string        `json:"group,omitempty"`
	Kind              string        `json:"kind,omitempty"`
	UID               string        `json:"uid,omitempty"`
	Causes            []statusCause `json:"causes,omitempty"`
	RetryAfterSeconds int           `json:"retryAfterSeconds,omitempty"`
}

type statusCause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Field   string `json:"field,omitempty"`
}

func notFound(req trace.Request) status {
	resource, group, _ := strings.Cut(req.Resource, ".")
	return status{
		Code: http.StatusNotFound, Reason: "NotFound", Message: fmt.Sprintf("%s %q not found", req.Resource, req.Name),
		Details: statusDetail{Name: req.Name, Group: group, Kind: resource},
	}
}

// cacheBehind is the answer of an apiserver whose cache has not reached the version asked for.
func cacheBehind(held uint64) status {
	return status{
		Code: http.StatusGatewayTimeout, Reason: "Timeout", Message: fmt.Sprintf("Timeout: Too large resource version, current: %d", held),
		Details: statusDetail{RetryAfterSeconds: 1, Causes: []statusCause{{Reason: "ResourceVersionTooLarge", Message: "Too large resource version"}}},
	}
}

// expired is the answer to a watch from a version whose events are no longer kept.
func expired(version uint64) status {
	return status{Code: http.StatusGone, Reason: "Expired", Message: fmt.Sprintf("too old resource version: %d", version)}
}

// watchError is a watch whose only event is the status.
func watchError(r *http.Request, s status) *http.Response {
	return respond(r, http.StatusOK, "application/json", jsonCodec{}.frame(trace.EventError, s.encode()))
}

// streamingRefused is the answer to a streaming list of an apiserver that has them turned off.
func streamingRefused() status {
	const why = "Forbidden: sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled"
	return status{
		Code: http.StatusUnprocessableEntity, Reason: "Invalid", Message: `ListOptions.meta.k8s.io "" is invalid: sendInitialEvents: ` + why,
		Details: statusDetail{Group: "meta.k8s.io", Kind: "ListOptions", Causes: []statusCause{{Reason: "FieldValueForbidden", Message: why, Field: "sendInitialEvents"}}},
	}
}

func (s status) encode() []byte {
	s.APIVersion, s.Kind, s.Status = "v1", "Status", "Failure"
	encoded, _ := json.Marshal(s) // Strings and numbers always encode.
	return encoded
}

// response is the status as an answer. It is always JSON, which every client reads.
func (s status) response(r *http.Request) *http.Response {
	resp := respond(r, s.Code, "application/json", s.encode())
	if s.Details.RetryAfterSeconds > 0 {
		resp.Header.Set("Retry-After", strconv.Itoa(s.Details.RetryAfterSeconds))
	}
	return resp
}

func respond(r *http.Request, code int, contentType string, body []byte) *http.Response {
	return &http.Response{
		StatusCode: code, Request: r, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// slurp reads a response's body and leaves it in place to be read again.
func slurp(resp *http.Response) ([]byte, error) {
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
	if len(s.pending) == 0 {
		e, err := s.codec.readEvent(s.source)
		if err == nil {
			err = s.visit(e)
		}
		if err != nil {
			return 0, err
		}
		s.pending = e.wire
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}
