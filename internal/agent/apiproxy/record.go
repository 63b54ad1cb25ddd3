package apiproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

// recorder writes each request and what it was answered into the trace.
type recorder struct {
	log   *traceLog
	views *viewState
	wait  time.Duration
	next  http.RoundTripper
}

func (rec recorder) RoundTrip(r *http.Request) (*http.Response, error) {
	entry := trace.Entry{Request: describe(r)}
	if entry.Verb.Writes() && !opaque(entry.Request) && r.Body != nil {
		body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
		if err != nil {
			return nil, fmt.Errorf("read the request: %w", err)
		}
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		describeWrite(&entry.Request, r.Header.Get("Content-Type"), body)
	}
	if rec.views.cutsOff(entry.Request) {
		return nil, rec.hang(r)
	}
	if failed := rec.fail(r, entry); failed != nil {
		return failed, nil
	}
	resp, err := rec.next.RoundTrip(r)
	if err != nil {
		rec.log.add(entry)
		return nil, err
	}
	entry.Code = resp.StatusCode
	switch {
	case opaque(entry.Request) || resp.StatusCode == http.StatusSwitchingProtocols:
		rec.log.add(entry)
	case entry.Verb == trace.Watch && resp.StatusCode == http.StatusOK:
		rec.watch(entry, resp)
	default:
		if err := rec.answer(&entry, resp); err != nil {
			return nil, err
		}
		if rec.views.trigger(entry) {
			rec.log.add(trace.Entry{Mark: trace.MarkCut})
			return nil, rec.hang(r)
		}
		if failed := rec.fail(r, entry); failed != nil {
			return failed, nil
		}
	}
	return resp, nil
}

// describeWrite adds what a write's body says. A body that cannot be read is the apiserver's to refuse.
func describeWrite(req *trace.Request, contentType string, body []byte) {
	if req.Verb == trace.Patch {
		req.Preconditions = patchPreconditions(contentType, body)
		return
	}
	c, err := codecFor(contentType)
	if err != nil {
		return
	}
	if eviction := req.Subresource == "eviction"; eviction || req.Verb == trace.Delete || req.Verb == trace.DeleteCollection {
		// Given a body, the apiserver ignores the options in a delete's query.
		if options, err := c.deleteOptions(body, eviction); err == nil {
			req.Preconditions = options.Preconditions
			req.DryRun = len(options.DryRun) > 0 || eviction && req.DryRun
		}
		return
	}
	s, err := c.summarize(body, false)
	if err != nil || len(s.objects) == 0 {
		return
	}
	switch sent := s.objects[0]; {
	case req.Verb == trace.Update:
		req.Preconditions = trace.Preconditions{UID: sent.UID, ResourceVersion: sent.Version}
	case req.Name == "":
		req.Name = sent.Name
	}
}

func (rec recorder) answer(entry *trace.Entry, resp *http.Response) error {
	body, err := peekBody(resp)
	if err != nil {
		// The caller gets no part of a broken answer, but a write that it reports has happened.
		if entry.Verb.Reads() {
			entry.Code = 0
		}
		rec.log.add(*entry)
		return fmt.Errorf("read the answer: %w", err)
	}
	list := entry.Verb == trace.List || entry.Verb == trace.DeleteCollection
	var s summary
	c, err := codecFor(resp.Header.Get("Content-Type"))
	if err == nil && len(body) > 0 {
		s, err = c.summarize(body, list)
	}
	entry.Reason = s.reason
	if entry.Succeeded() {
		entry.Objects = s.objects
		if list {
			entry.Version = s.version
		}
		if err != nil {
			entry.Undecoded = err.Error()
		}
	}
	rec.log.add(*entry)
	return nil
}

func (rec recorder) watch(opening trace.Entry, resp *http.Response) {
	c, err := codecFor(resp.Header.Get("Content-Type"))
	if err != nil {
		opening.Undecoded = err.Error()
		rec.log.add(opening)
		return
	}
	seq := rec.log.add(opening)
	visitEvents(resp, c, func(e event) error {
		s, err := c.summarize(e.object, false)
		entry := trace.Entry{Request: opening.Request, Watch: seq, Event: e.eventType, Code: s.code, Reason: s.reason, Objects: s.objects}
		if len(s.objects) == 0 {
			entry.Version = s.version
		}
		if err != nil {
			entry.Undecoded = err.Error()
		}
		rec.log.add(entry)
		return nil
	})
}

// failed answers a request that could not be passed on.
func failed(w http.ResponseWriter, _ *http.Request, err error) {
	s := status{Code: http.StatusBadGateway, Reason: "InternalError", Message: "assay-agent proxy: " + err.Error()}
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		s.Code, s.Reason = http.StatusRequestEntityTooLarge, "RequestEntityTooLarge"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(s.Code))
	_, _ = w.Write(s.encode())
}

// logCapacity bounds the entries and objects kept for the harness to fetch.
const logCapacity = 200_000

// traceLog numbers entries and keeps the newest. A reader that falls too far behind sees a gap in
// the numbers.
type traceLog struct {
	mu       sync.Mutex
	capacity int
	entries  trace.Trace
	weight   int
	last     uint64
}

func (l *traceLog) add(e trace.Entry) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.Seq, e.Time = l.last, time.Now().UTC()
	l.entries = append(l.entries, e)
	l.weight += 1 + len(e.Objects)
	for l.weight > l.capacity && len(l.entries) > 1 {
		l.weight -= 1 + len(l.entries[0].Objects)
		l.entries = l.entries[1:]
	}
	return e.Seq
}

func (l *traceLog) after(seq uint64) trace.Trace {
	l.mu.Lock()
	defer l.mu.Unlock()
	if seq >= l.last {
		return nil
	}
	count := min(l.last-seq, uint64(len(l.entries)))
	return slices.Clone(l.entries[len(l.entries)-int(count):])
}
