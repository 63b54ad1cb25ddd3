package apiproxy

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"math"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

// cacheWait is how long an apiserver waits for its cache to reach a version before it gives up.
const cacheWait = 3 * time.Second

// newest stands for the version that a consistent read needs, which no held view has reached.
const newest = math.MaxUint64

// past answers reads as an apiserver would whose cache of one resource has stopped.
//
// It stores no objects. It reads the past from the apiserver, at the exact version and with the
// caller's own credentials, so it cannot show anyone what they may not read. Where that read fails
// (the caller may not list, or etcd has compacted the version), the caller gets the present.
type past struct {
	views *viewState
	next  http.RoundTripper
	wait  time.Duration
}

func (p past) RoundTrip(r *http.Request) (*http.Response, error) {
	req := describe(r)
	view, _ := p.views.get()
	version, err := strconv.ParseUint(req.ResourceVersion, 10, 64)
	if err != nil && req.ResourceVersion != "" {
		return p.next.RoundTrip(r)
	}
	if req.Continued {
		version = pageVersion(r.URL.Query().Get("continue"))
	}
	switch {
	case req.Verb == trace.Watch:
		return p.watch(r, req, view, version)
	case !view.holds(req.Resource) || !req.Verb.Reads() || req.Subresource != "":
		return p.next.RoundTrip(r)
	case view.hides(req.Resource, version):
		return p.ahead(r, view, version)
	case !cacheable(req, r.URL.Query()):
		return p.next.RoundTrip(r)
	case req.Verb == trace.Get:
		return p.get(r, req, view)
	}
	return p.list(r, req, view)
}

// cacheable reports whether a get or a list accepts an answer that is older than the present.
func cacheable(req trace.Request, query url.Values) bool {
	if req.ResourceVersion == "" || req.Continued {
		return false
	}
	if req.Verb == trace.Get {
		return true
	}
	// With a limit and no resourceVersionMatch, a version other than 0 means exactly that version.
	limit, _ := strconv.Atoi(query.Get("limit"))
	return req.ResourceVersionMatch == "NotOlderThan" ||
		req.ResourceVersionMatch == "" && (req.ResourceVersion == "0" || limit <= 0)
}

// pageVersion is the version of the list that a continue token belongs to, or 0 if it does not say.
func pageVersion(token string) uint64 {
	var page struct {
		Version uint64 `json:"rv"`
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(token)
	_ = unmarshal(decoded, &page)
	return page.Version
}

// ahead answers a get or a list that needs a later version than the one held.
func (p past) ahead(r *http.Request, view View, version uint64) (*http.Response, error) {
	resp, err := p.next.RoundTrip(r)
	if err != nil || !permitted(resp) || p.catchesUp(r, view.Resource, version) {
		return resp, err
	}
	_ = resp.Body.Close()
	return cacheBehind(view.Version).response(r), nil
}

func permitted(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusNotFound
}

func (p past) catchesUp(r *http.Request, resource string, version uint64) bool {
	ctx, cancel := context.WithTimeout(r.Context(), p.wait)
	defer cancel()
	return p.views.await(ctx, resource, version)
}

func (p past) list(r *http.Request, req trace.Request, view View) (*http.Response, error) {
	resp, err := p.next.RoundTrip(withQuery(r, func(q url.Values) {
		exactly(q, view.Version)
		if req.ResourceVersion == "0" {
			q.Del("limit") // A cache ignores the limit of a list at version 0.
		}
	}))
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	_ = resp.Body.Close()
	return p.next.RoundTrip(r)
}

func (p past) get(r *http.Request, req trace.Request, view View) (*http.Response, error) {
	present, err := p.next.RoundTrip(r)
	if err != nil || !permitted(present) {
		return present, err
	}
	old, ok := p.snapshot(r, req, view.Version)
	if !ok {
		return present, nil
	}
	_ = present.Body.Close()
	if len(old.items) == 0 {
		return notFound(req).response(r), nil
	}
	return respond(r, http.StatusOK, old.contentType, old.items[0]), nil
}

// snapshot is the objects that a get or a watch covers, as they were at one version.
type snapshot struct {
	contentType string
	items       [][]byte
	bookmark    []byte
}

func (p past) snapshot(r *http.Request, req trace.Request, version uint64) (snapshot, bool) {
	list := withQuery(r, func(q url.Values) {
		for _, name := range []string{"watch", "sendInitialEvents", "allowWatchBookmarks", "limit"} {
			q.Del(name)
		}
		exactly(q, version)
		if req.Name != "" {
			q.Del("labelSelector")
			q.Set("fieldSelector", "metadata.name="+strings.NewReplacer(`\`, `\\`, `,`, `\,`, `=`, `\=`).Replace(req.Name))
		}
	})
	if req.Name != "" {
		list.URL.Path, list.URL.RawPath = path.Dir(path.Clean(list.URL.Path)), ""
	}
	if describe(list).Verb != trace.List {
		return snapshot{}, false // The deprecated /watch/ paths have no list.
	}
	list.Header.Set("Accept", strings.ReplaceAll(r.Header.Get("Accept"), "as=PartialObjectMetadata", "as=PartialObjectMetadataList"))
	resp, err := p.next.RoundTrip(list)
	if err != nil {
		return snapshot{}, false
	}
	defer resp.Body.Close()
	s := snapshot{contentType: strings.ReplaceAll(resp.Header.Get("Content-Type"), "MetadataList", "Metadata")}
	c, err := codecFor(s.contentType)
	if err != nil || resp.StatusCode != http.StatusOK {
		return snapshot{}, false
	}
	body, err := io.ReadAll(resp.Body)
	if err == nil {
		s.items, s.bookmark, err = c.split(body)
	}
	return s, err == nil
}

func (p past) watch(r *http.Request, req trace.Request, view View, version uint64) (*http.Response, error) {
	// The apiserver answers first, so a caller who may not watch learns that and nothing else.
	resp, err := p.next.RoundTrip(r)
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	explicit := r.URL.Query().Has("sendInitialEvents")
	if explicit && view.RefuseStreaming {
		_ = resp.Body.Close()
		return streamingRefused().response(r), nil
	}
	if view.expires(req.Resource) && !req.Streaming && version != 0 && version <= view.Version {
		_ = resp.Body.Close()
		return watchError(r, expired(version)), nil
	}
	if !view.holds(req.Resource) || !req.Streaming && (explicit || version != 0) {
		p.gate(r, req, resp)
		return resp, nil
	}
	// The watch begins with the state of each object. Only a server with streaming lists makes
	// sure that this is the present state when no version is given.
	if req.ResourceVersion == "" && !view.RefuseStreaming {
		version = newest
	}
	if !view.hides(req.Resource, version) {
		return p.watchFromPast(r, req, view, resp)
	}
	if p.catchesUp(r, req.Resource, version) {
		p.gate(r, req, resp)
		return resp, nil
	}
	_ = resp.Body.Close()
	return watchError(r, cacheBehind(view.Version)), nil
}

// watchFromPast replaces a watch of the present by the held state and the events that follow it.
func (p past) watchFromPast(r *http.Request, req trace.Request, view View, present *http.Response) (*http.Response, error) {
	old, ok := p.snapshot(r, req, view.Version)
	c, err := codecFor(old.contentType)
	if !ok || err != nil {
		return present, nil //nolint:nilerr // The present is always a legal answer.
	}
	_ = present.Body.Close()
	resp, err := p.next.RoundTrip(withQuery(r, func(q url.Values) {
		q.Del("sendInitialEvents")
		q.Del("resourceVersionMatch")
		q.Set("resourceVersion", strconv.FormatUint(view.Version, 10))
	}))
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	var initial bytes.Buffer
	for _, item := range old.items {
		initial.Write(c.frame("ADDED", item))
	}
	if flagSet(r.URL.Query(), "allowWatchBookmarks") && !view.RefuseStreaming {
		initial.Write(c.frame("BOOKMARK", old.bookmark))
	}
	p.gate(r, req, resp)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&initial, resp.Body), resp.Body}
	return resp, nil
}

// gate makes a watch stop before any event that the view hides, now or later, until the view moves
// on or the watch's own timeout ends it.
func (p past) gate(r *http.Request, req trace.Request, resp *http.Response) {
	c, err := codecFor(resp.Header.Get("Content-Type"))
	if err != nil {
		return // The recorder marks the trace.
	}
	seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds"))
	if seconds <= 0 {
		seconds = int(time.Hour.Seconds())
	}
	deadline := time.Now().Add(time.Duration(seconds) * time.Second)
	opened, _ := p.views.get()
	visitEvents(resp, c, func(e event) error {
		if view, _ := p.views.get(); view.Resource != req.Resource || opened.expires(req.Resource) {
			return nil
		}
		s, _ := c.summarize(e.object, false)
		version, _ := strconv.ParseUint(s.version, 10, 64) // An error event has none, and passes.
		ctx, cancel := context.WithDeadline(r.Context(), deadline)
		defer cancel()
		if !p.views.await(ctx, req.Resource, version) {
			return io.EOF
		}
		if view, _ := p.views.get(); view.expires(req.Resource) && version > view.Version {
			return io.EOF // The caller watches again from where it was, and learns that this is too old.
		}
		return nil
	})
}

func withQuery(r *http.Request, edit func(url.Values)) *http.Request {
	edited := r.Clone(r.Context())
	query := edited.URL.Query()
	edit(query)
	edited.URL.RawQuery = query.Encode()
	return edited
}

func exactly(query url.Values, version uint64) {
	query.Set("resourceVersion", strconv.FormatUint(version, 10))
	query.Set("resourceVersionMatch", "Exact")
}
