package apiproxy

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/assay/assay/internal/check/trace"
)

func TestDescribe(t *testing.T) {
	for line, want := range map[string]trace.Request{
		"GET /apis/apps/v1":                                   {Verb: "http-get", Path: "/apis/apps/v1"},
		"GET /":                                               {Verb: "http-get", Path: "/"},
		"GET /api/v1/namespaces/a":                            {Verb: trace.Get, Resource: "namespaces", Name: "a"},
		"PUT /api/v1/namespaces/a/finalize":                   {Verb: trace.Update, Resource: "namespaces", Name: "a", Subresource: "finalize"},
		"GET /api/v1/pods?watch=false&continue=x":             {Verb: trace.List, Resource: "pods", Continued: true},
		"GET /api/v1/watch/namespaces/a/pods":                 {Verb: trace.Watch, Resource: "pods", Namespace: "a"},
		"GET /api/v1/pods?watch=1&sendInitialEvents=true":     {Verb: trace.Watch, Resource: "pods", Streaming: true},
		"DELETE /api/v1/namespaces/a/pods?labelSelector=x":    {Verb: trace.DeleteCollection, Resource: "pods", Namespace: "a", LabelSelector: "x"},
		"PATCH /apis/apps/v1/namespaces/a/sets/b/scale":       {Verb: trace.Patch, Resource: "sets.apps", Namespace: "a", Name: "b", Subresource: "scale"},
		"DELETE /apis/apps/v1/namespaces/a/sets/b?dryRun=All": {Verb: trace.Delete, Resource: "sets.apps", Namespace: "a", Name: "b", DryRun: true},
	} {
		method, url, _ := strings.Cut(line, " ")
		assert.Equal(t, want, describe(httptest.NewRequestWithContext(t.Context(), method, url, nil)), line)
	}
}

func TestOnlyTheCallersCredentialsGoUpstream(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%q, %d certificates", r.Header.Get("Authorization"), len(r.TLS.PeerCertificates))
	})
	_, seen := r.send("GET", "/version", "", "Authorization", "Bearer "+secretValue)
	assert.Equal(t, `"Bearer `+secretValue+`", 0 certificates`, seen)
	_, seen = r.send("GET", "/version", "")
	assert.Equal(t, `"", 0 certificates`, seen)
	assert.Len(t, r.trace(), 2)
}

func TestReadsAreTraced(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		dying := secret("u1", "7")
		dying.DeletionTimestamp = new(metav1.Now())
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			switch describe(r).Verb {
			case trace.Get:
				reply(w, r, 200, dying)
			case trace.List:
				reply(w, r, 200, listOf("9", *dying, *secret("u2", "8")))
			default:
				send := openWatch(w, r)
				send("ADDED", dying)
				send("ERROR", &metav1.Status{Status: metav1.StatusFailure, Code: 410, Reason: metav1.StatusReasonExpired})
			}
		})
		want := trace.Object{Namespace: "ns", Name: "s", UID: "u1", Version: "7", Deleting: true}
		client := r.secrets(contentType, "")

		got, err := client.Get(t.Context(), "s", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, dying.Data, got.Data)
		assert.Equal(t, []trace.Object{want}, r.last().Objects)

		_, err = client.List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		assert.Equal(t, []trace.Object{want, {Namespace: "ns", Name: "s", UID: "u2", Version: "8"}}, r.last().Objects)
		assert.Equal(t, []string{"0", "9"}, []string{r.last().ResourceVersion, r.last().Version})

		w, err := client.Watch(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Equal(t, []string{"ADDED u1@7", "ERROR 410"}, take(t, w, 2))
		entries := r.trace()[2:]
		require.Len(t, entries, 3)
		assert.Equal(t, []trace.Object{want}, entries[1].Objects)
		assert.Equal(t, entries[0].Seq, entries[1].Watch)
		assert.Equal(t, "Expired", entries[2].Reason)
	})
}

func TestWritesAreTracedWithTheirPreconditions(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.NotEmpty(t, body)
			switch describe(r).Verb {
			case trace.Delete:
				reply(w, r, 200, &metav1.Status{Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{Name: "s", UID: "u1"}})
			case trace.DeleteCollection:
				reply(w, r, 200, listOf("9", *secret("u1", "7")))
			case trace.Patch:
				reply(w, r, 200, secret("u1", "8"))
			default:
				refuse(w, r, 409, metav1.StatusReasonConflict)
			}
		})
		client, both := r.secrets(contentType, ""), trace.Preconditions{UID: "u1", ResourceVersion: "7"}

		require.NoError(t, client.Delete(t.Context(), "s", metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID("u1")), ResourceVersion: new("7")}}))
		assert.Equal(t, both, r.last().Preconditions)
		assert.Equal(t, []trace.Object{{Name: "s", UID: "u1"}}, r.last().Objects)
		assert.True(t, r.last().Wrote())

		require.NoError(t, client.DeleteCollection(t.Context(), metav1.DeleteOptions{DryRun: []string{"All"}}, metav1.ListOptions{}))
		assert.Equal(t, "u1", r.last().Objects[0].UID)
		assert.False(t, r.last().Wrote())

		_, err := client.Update(t.Context(), secret("u1", "7"), metav1.UpdateOptions{})
		assert.True(t, apierrors.IsConflict(err), err)
		assert.Equal(t, both, r.last().Preconditions)
		assert.Equal(t, "Conflict", r.last().Reason)

		_, err = client.Create(t.Context(), secret("", ""), metav1.CreateOptions{})
		require.Error(t, err)
		assert.Equal(t, "s", r.last().Name)

		for patchType, patch := range map[types.PatchType]string{
			types.MergePatchType: `{"metadata":{"uid":"u1","resourceVersion":"7"},"stringData":{"a":"` + secretValue + `"}}`,
			types.JSONPatchType:  `[{"op":"test","path":"/metadata/uid","value":"u1"},{"op":"test","path":"/metadata/resourceVersion","value":"7"}]`,
		} {
			_, err = client.Patch(t.Context(), "s", patchType, []byte(patch), metav1.PatchOptions{})
			require.NoError(t, err)
			assert.Equal(t, both, r.last().Preconditions)
			assert.Equal(t, "8", r.last().Objects[0].Version)
		}
	})
}

func TestOtherFormsOfAnswer(t *testing.T) {
	const object = `{"metadata":{"name":"s","uid":"u1"}}`
	for name, row := range map[string]struct{ path, contentType, body, undecoded string }{
		"table":           {"", "application/json", `{"apiVersion":"meta.k8s.io/v1","kind":"Table","rows":[{"cells":["` + secretValue + `"],"object":` + object + `}]}`, ""},
		"metadata only":   {"", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1", `{"kind":"PartialObjectMetadataList","items":[` + object + `]}`, ""},
		"a kind of list":  {"/s", "application/json", `{"kind":"AccessList","items":3,"metadata":{"name":"s","uid":"u1"}}`, ""},
		"pretty watch":    {"?watch=1", "application/json", "{\n\"type\":\"ADDED\",\n\"object\":" + object + "\n}\n", ""},
		"unknown format":  {"", "application/cbor", secretValue, `unknown media type "application/cbor"`},
		"broken JSON":     {"", "application/json", `{"items":` + secretValue, "malformed JSON"},
		"broken protobuf": {"", "application/vnd.kubernetes.protobuf", "k8s\x00\x12\x7f", "malformed protobuf"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "gzip", r.Header.Get("Accept-Encoding"))
				w.Header().Set("Content-Type", row.contentType)
				w.Header().Set("Content-Encoding", "gzip")
				zipped := gzip.NewWriter(w)
				_, _ = io.WriteString(zipped, row.body)
				_ = zipped.Close()
			})
			_, body := r.send("GET", "/api/v1/namespaces/ns/secrets"+row.path, "")
			assert.Equal(t, row.body, body)
			assert.Equal(t, row.undecoded, r.last().Undecoded)
			if row.undecoded == "" {
				assert.Equal(t, []trace.Object{{Name: "s", UID: "u1"}}, r.last().Objects)
			}
		})
	}
}

func TestUpgradesPassThrough(t *testing.T) {
	for subresource, protocol := range map[string]string{"exec": "websocket", "portforward": "SPDY/3.1"} {
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			conn, buffer, err := http.NewResponseController(w).Hijack()
			if !assert.NoError(t, err) {
				return
			}
			defer conn.Close()
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
			line, _ := buffer.ReadString('\n')
			_, _ = io.WriteString(conn, "echo "+line)
		})
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.front.Listener.Addr().String())
		require.NoError(t, err)
		_, _ = fmt.Fprintf(conn, "POST /api/v1/namespaces/ns/pods/p/%s?command=%s HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", subresource, secretValue, protocol)
		reader := bufio.NewReader(conn)
		resp, err := http.ReadResponse(reader, nil)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, http.StatusSwitchingProtocols, resp.StatusCode)
		_, _ = io.WriteString(conn, "hello\n")
		line, _ := reader.ReadString('\n')
		assert.Equal(t, "echo hello\n", line)
		assert.Equal(t, subresource, r.last().Subresource)
		require.NoError(t, conn.Close())
	}
}

func TestAWriteWithoutAnAnswerIsTraced(t *testing.T) {
	r := newRig(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	code, _ := r.send("DELETE", "/api/v1/namespaces/ns/secrets/s", "")
	assert.Equal(t, http.StatusBadGateway, code)
	assert.Equal(t, trace.Delete, r.last().Verb)
	assert.Zero(t, r.last().Code)
}

func TestAnOverflowLeavesAGap(t *testing.T) {
	log := traceLog{capacity: 3}
	log.add(trace.Entry{Mark: trace.MarkStart})
	fetched := log.after(0)
	for range 4 {
		log.add(trace.Entry{Mark: trace.MarkEnd})
	}
	assert.Empty(t, log.after(5))
	assert.ErrorContains(t, append(fetched, log.after(1)...).Complete(), "entry 3 where entry 2 belongs")
}

func TestBadOrdersChangeNothing(t *testing.T) {
	r := newRig(t, http.NotFound)
	assert.ErrorContains(t, r.control.Show(t.Context(), trace.MarkHold, View{Resource: "secrets"}), "both a resource and a version")
	assert.ErrorContains(t, r.control.Show(t.Context(), trace.MarkHold, View{Upstream: "nowhere"}), "missing port")
	assert.ErrorContains(t, r.control.Mark(t.Context(), trace.MarkStart), "cannot be used")
	assert.Empty(t, r.trace())
	code, _ := r.send("POST", "/order", `{"mark":"end"}`)
	assert.Equal(t, http.StatusNotFound, code, "the API's port takes no orders")
}

func TestMainNamesBadArguments(t *testing.T) {
	assert.ErrorContains(t, Main(t.Context(), []string{"--address", "pod"}), "not an IP address")
	assert.ErrorContains(t, Main(t.Context(), []string{"--address", "127.0.0.1", "--ca", "main.go"}), "holds no certificate")
}

func TestProtobufDeleteOptionsAreReadAlsoInAnEviction(t *testing.T) {
	options := &metav1.DeleteOptions{DryRun: []string{"All"}, Preconditions: &metav1.Preconditions{UID: new(types.UID("u1")), ResourceVersion: new("7")}}
	want := deleteOptions{trace.Preconditions{UID: "u1", ResourceVersion: "7"}, []string{"All"}}
	for eviction, raw := range map[bool][]byte{false: encoded(options.Marshal), true: encoded((&policyv1.Eviction{DeleteOptions: options}).Marshal)} {
		got, err := protoCodec{}.deleteOptions(append([]byte("k8s\x00"), encoded((&runtime.Unknown{Raw: raw}).Marshal)...), eviction)
		require.NoError(t, err)
		assert.Equal(t, want, got, "eviction: %t", eviction)
	}
}

func TestCutProtobufIsNeverMisread(t *testing.T) {
	req := httptest.NewRequestWithContext(t.Context(), "GET", "/", nil)
	req.Header.Set("Accept", "application/vnd.kubernetes.protobuf")
	whole := encode(req, listOf("9", *secret("u1", "7"), *secret("u2", "8")))
	rapid.Check(t, func(t *rapid.T) {
		s, err := protoCodec{}.summarize(whole[:rapid.IntRange(0, len(whole)).Draw(t, "length")], true)
		if err == nil {
			assert.Contains(t, []int{0, 2}, len(s.objects))
		}
	})
}
