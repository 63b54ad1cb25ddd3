//go:build e2e

package staleview

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster"
)

// shape is a request, and what both ways must answer with streaming lists allowed and, if that
// differs, refused. Object names in an answer end in * when they are marked for deletion.
type shape struct{ request, allowed, refused string }

const (
	thePast    = "200 a b c db*"
	thePresent = "200 a b d db"
	pastEvents = "200 ADDED:a ADDED:b ADDED:c ADDED:db*"
	streaming  = "?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
)

// In a request, HELD is the version at which the view stopped, and EARLY and LATE are either side of it.
var shapes = []shape{
	{request: "?resourceVersion=0", allowed: thePast},
	{request: "?resourceVersion=0&limit=2", allowed: thePast},
	{request: "?resourceVersion=0&resourceVersionMatch=NotOlderThan", allowed: thePast},
	{request: "?resourceVersion=0&labelSelector=odd", allowed: "200 a c"},
	{request: "?resourceVersion=0&labelSelector=odd&limit=1", allowed: "200 a c"},
	{request: "?resourceVersion=0&fieldSelector=metadata.name=db", allowed: "200 db*"},
	{request: "?resourceVersion=0&fieldSelector=metadata.name=d", allowed: "200"},
	{request: "?resourceVersion=0&labelSelector=(", allowed: "400"},
	{request: "?resourceVersion=EARLY", allowed: thePast},
	{request: "?resourceVersion=HELD&resourceVersionMatch=NotOlderThan", allowed: thePast},
	{request: "?resourceVersion=EARLY&resourceVersionMatch=NotOlderThan&limit=3", allowed: "200 a b c | db*"},
	{request: "?resourceVersion=EARLY&limit=3", allowed: "200 a b c | db"},
	{request: "?resourceVersion=EARLY&resourceVersionMatch=Exact", allowed: "200 a b c db"},
	{request: "?resourceVersion=LATE&resourceVersionMatch=Exact", allowed: "504"},
	{request: "?resourceVersion=LATE", allowed: "504"},
	{request: "", allowed: thePresent},
	{request: "?limit=500", allowed: thePresent},
	{request: "?limit=3", allowed: "200 a b d | 504"},
	{request: "?labelSelector=odd", allowed: "200 a b"},
	{request: "?fieldSelector=metadata.name=db", allowed: "200 db"},

	{request: "/db", allowed: "200 db"},
	{request: "/c", allowed: "404"},
	{request: "/db?resourceVersion=0", allowed: "200 db*"},
	{request: "/db?resourceVersion=EARLY", allowed: "200 db*"},
	{request: "/c?resourceVersion=0", allowed: "200 c"},
	{request: "/d?resourceVersion=0", allowed: "404"},
	{request: "/db?resourceVersion=LATE", allowed: "504"},

	{request: "?watch=true&resourceVersion=EARLY", allowed: "200 MODIFIED:db*"},
	{request: "?watch=true&resourceVersion=HELD", allowed: "200"},
	{request: "?watch=true&resourceVersion=LATE", allowed: "200"},
	{request: "?watch=true&resourceVersion=0", allowed: pastEvents},
	{request: "?watch=true&resourceVersion=0&labelSelector=odd", allowed: "200 ADDED:a ADDED:c"},
	{request: "?watch=true", allowed: "200 ERROR:504", refused: pastEvents},
	{request: streaming, allowed: "200 ERROR:504", refused: "422"},
	{request: streaming + "&labelSelector=odd", allowed: "200 ERROR:504", refused: "422"},
	{request: streaming + "&resourceVersion=LATE", allowed: "200 ERROR:504", refused: "422"},
	{request: streaming + "&resourceVersion=0", allowed: pastEvents + " BOOKMARK:", refused: "422"},
	{request: streaming + "&resourceVersion=EARLY", allowed: pastEvents + " BOOKMARK:", refused: "422"},
}

const (
	acceptJSON     = "application/json"
	acceptProtobuf = "application/vnd.kubernetes.protobuf"
	acceptTable    = "application/json;as=Table;g=meta.k8s.io;v=v1"
	acceptMetadata = acceptProtobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

func TestBothWaysGiveTheSameAnswers(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	widgets, configMaps := b.defineWidgets(), schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	for name, row := range map[string]struct {
		options cluster.LagOptions
		accepts []string
	}{
		"custom resource":                    {cluster.LagOptions{Resource: widgets}, []string{acceptJSON, acceptMetadata}},
		"custom resource, streaming refused": {cluster.LagOptions{Resource: widgets, RefuseStreaming: true}, []string{acceptJSON, acceptTable}},
		"built-in resource":                  {cluster.LagOptions{Resource: configMaps}, []string{acceptJSON, acceptProtobuf}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := b.stage(t, row.options)
			var wg sync.WaitGroup
			for _, accept := range row.accepts {
				for _, shape := range shapes {
					want := shape.allowed
					if row.options.RefuseStreaming && shape.refused != "" {
						want = shape.refused
					}
					wg.Go(func() { s.compare(s.member, accept, shape.request, want) })
				}
			}
			for _, shape := range shapes {
				wg.Go(func() {
					if shape.allowed != "400" {
						s.compare(s.stranger, acceptJSON, shape.request, "403")
					}
					s.compare("forged", acceptJSON, shape.request, "401")
				})
			}
			wg.Wait()
			s.checkWrites()
			s.checkCatchingUp()
		})
	}
}

// staged is one history, held at the same event in both ways.
type staged struct {
	*testing.T
	*bench
	namespace, member, stranger string
	kind                        schema.GroupVersionKind
	path                        string
	versions                    *strings.Replacer
	held                        uint64
	ways                        [2]*endpoint
}

func (b *bench) stage(t *testing.T, options cluster.LagOptions) *staged {
	ctx := t.Context()
	s := &staged{T: t, bench: b, namespace: b.namespace(t)}
	s.member, s.stranger = b.token(t, s.namespace, "member", true), b.token(t, s.namespace, "stranger", false)
	var err error
	s.kind, err = b.conn.RESTMapper().KindFor(options.Resource)
	require.NoError(t, err)
	s.path = fmt.Sprintf("/apis/%s/namespaces/%s/%s", options.Resource.GroupVersion(), s.namespace, options.Resource.Resource)
	if options.Resource.Group == "" {
		s.path = strings.Replace(s.path, "/apis/", "/api/", 1)
	}

	a, middle, c, db := s.create("a", true), s.create("b", false), s.create("c", true), s.create("db", false)
	s.patch(db, `{"metadata":{"finalizers":["assay.internal/test"]}}`)
	for i, way := range []Way{ByAPIServer, ByProxy} {
		source, err := Open(ctx, way, b.lab, options)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, source.Close()) })
		s.ways[i] = &endpoint{source: source}
	}
	// A cache can replay only the events that came after it was filled.
	early := s.patch(a, `{"metadata":{"annotations":{"touched":"yes"}}}`)
	for _, way := range s.ways {
		require.NoError(t, way.source.Pause(ctx))
	}

	require.NoError(t, b.conn.Delete(ctx, db))
	require.NoError(t, b.conn.Get(ctx, client.ObjectKeyFromObject(db), db))
	held := db.GetResourceVersion()
	s.patch(db, `{"metadata":{"finalizers":null}}`)
	require.NoError(t, b.conn.Delete(ctx, c))
	s.create("db", false)
	s.create("d", false)
	late := s.patch(middle, `{"metadata":{"labels":{"odd":"yes"}}}`)

	s.versions = strings.NewReplacer("EARLY", early, "HELD", held, "LATE", late)
	s.held, err = strconv.ParseUint(held, 10, 64)
	require.NoError(t, err)
	for _, way := range s.ways {
		view, err := way.source.StopAt(ctx, s.held)
		require.NoError(t, err)
		b.connect(t, way, view)
	}
	return s
}

func (s *staged) create(name string, odd bool) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	o.SetGroupVersionKind(s.kind)
	o.SetNamespace(s.namespace)
	o.SetName(name)
	if odd {
		o.SetLabels(map[string]string{"odd": "yes"})
	}
	require.NoError(s.T, s.conn.Create(s.Context(), o))
	return o
}

func (s *staged) patch(o *unstructured.Unstructured, patch string) (version string) {
	require.NoError(s.T, s.conn.Patch(s.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch))))
	return o.GetResourceVersion()
}

// compare requires the two answers to be the same in full, and in outline what the table says.
func (s *staged) compare(token, accept, request, want string) {
	var answers [2]answer
	var wg sync.WaitGroup
	for i, way := range s.ways {
		wg.Go(func() {
			var err error
			answers[i], err = way.read(s.Context(), token, accept, s.path+s.versions.Replace(request), s.held)
			assert.NoError(s.T, err, "%s as %s", request, accept)
		})
	}
	wg.Wait()
	assert.Equal(s.T, want, answers[0].outline, "the apiserver's answer to %s as %s", request, accept)
	assert.Equal(s.T, answers[0], answers[1], "the proxy's answer to %s as %s", request, accept)
}

func (s *staged) checkWrites() {
	for i, way := range s.ways {
		name := fmt.Sprint("written-", i)
		object := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":%q}}`, s.kind.GroupVersion(), s.kind.Kind, name)
		for _, write := range []struct {
			method, path, body string
			want               int
		}{
			{http.MethodPost, "", object, http.StatusCreated},
			{http.MethodPost, "", object, http.StatusConflict},
			{http.MethodPatch, "/" + name, `{"metadata":{"labels":{"a":"b"}}}`, http.StatusOK},
			{http.MethodDelete, "/" + name, `{"preconditions":{"uid":"another"}}`, http.StatusConflict},
			{http.MethodDelete, "/" + name, `{}`, http.StatusOK},
			// The cache has the old object of this name, and the write must reach the new one.
			{http.MethodPatch, "/db", `{"metadata":{"labels":{"by":"` + name + `"}}}`, http.StatusOK},
		} {
			code, _, body, err := way.send(s.Context(), write.method, s.path+write.path, s.member, acceptJSON, write.body)
			require.NoError(s.T, err)
			assert.Equal(s.T, write.want, code, "%s %s: %s", write.method, write.path, body)
			assert.NotContains(s.T, string(body), "deletionTimestamp")
		}
	}
	s.compare(s.member, acceptJSON, "?resourceVersion=0", thePast)
}

func (s *staged) checkCatchingUp() {
	for _, way := range s.ways {
		require.NoError(s.T, way.release(context.WithoutCancel(s.Context())))
	}
	s.compare(s.member, acceptJSON, "?watch=true&resourceVersion=HELD&fieldSelector=metadata.name=db", "200 DELETED:db* ADDED:db MODIFIED:db MODIFIED:db")
	s.compare(s.member, acceptJSON, "?resourceVersion=0", thePresent)
}
