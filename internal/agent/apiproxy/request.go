package apiproxy

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/assay/assay/internal/check/trace"
)

// describe reads a request's method and URL as the apiserver does.
func describe(r *http.Request) trace.Request {
	group, parts, ok := splitAPIPath(r.URL.Path)
	if !ok {
		return trace.Request{Verb: trace.Verb("http-" + strings.ToLower(r.Method)), Path: r.URL.Path}
	}
	watchPath := parts[0] == "watch" && len(parts) > 1
	if watchPath {
		parts = parts[1:]
	}
	query := r.URL.Query()
	req := target(group, parts)
	req.Verb = verb(r.Method, req.Name != "", flagSet(query, "watch"))
	if watchPath {
		req.Verb = trace.Watch
	}
	if opaque(req) {
		return req
	}
	req.ResourceVersion = query.Get("resourceVersion")
	req.ResourceVersionMatch = query.Get("resourceVersionMatch")
	req.LabelSelector = query.Get("labelSelector")
	req.FieldSelector = query.Get("fieldSelector")
	req.Streaming = req.Verb == trace.Watch && flagSet(query, "sendInitialEvents")
	req.Continued = query.Get("continue") != ""
	req.DryRun = query.Get("dryRun") != ""
	return req
}

// splitAPIPath returns the group of a resource's path, and the segments after the version.
func splitAPIPath(path string) (group string, rest []string, ok bool) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		return "", parts[2:], true
	case parts[0] == "apis" && len(parts) > 3:
		return parts[1], parts[3:], true
	}
	return "", nil, false
}

func target(group string, parts []string) trace.Request {
	var req trace.Request
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		req.Namespace, parts = parts[1], parts[2:]
	}
	req.Resource = parts[0]
	if group != "" {
		req.Resource += "." + group
	}
	if len(parts) > 1 {
		req.Name = parts[1]
	}
	if len(parts) > 2 {
		req.Subresource = parts[2]
	}
	return req
}

func verb(method string, named, watch bool) trace.Verb {
	switch method {
	case http.MethodGet:
		switch {
		case named:
			return trace.Get
		case watch:
			return trace.Watch
		}
		return trace.List
	case http.MethodPost:
		return trace.Create
	case http.MethodPut:
		return trace.Update
	case http.MethodPatch:
		return trace.Patch
	case http.MethodDelete:
		if named {
			return trace.Delete
		}
		return trace.DeleteCollection
	}
	return trace.Verb("http-" + strings.ToLower(method))
}

// flagSet reads a boolean parameter by the apiserver's rule: anything but "0" and "false" is true.
func flagSet(query url.Values, name string) bool {
	return query.Has(name) && query.Get(name) != "0" && !strings.EqualFold(query.Get(name), "false")
}

// opaque reports whether the bodies of a request are something other than API objects.
func opaque(req trace.Request) bool {
	return !req.Verb.Reads() && !req.Verb.Writes() ||
		slices.Contains([]string{"exec", "attach", "portforward", "proxy", "log"}, req.Subresource)
}
