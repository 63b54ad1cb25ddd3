package apiproxy

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/assay/assay/internal/testkit/fuzztest"
)

const (
	fuzzJSON     = "application/json"
	fuzzProtobuf = "application/vnd.kubernetes.protobuf"
)

func fuzzEnvelope(f *testing.F, kind string, message interface{ Marshal() ([]byte, error) }) string {
	raw, err := message.Marshal()
	require.NoError(f, err)
	wrapped, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: kind}, Raw: raw}).Marshal()
	require.NoError(f, err)
	return "k8s\x00" + string(wrapped)
}

var fuzzSecret = corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a", UID: "u", ResourceVersion: "7"}}

// FuzzRequest holds that no request that may change a resource is traced as anything but a write.
func FuzzRequest(f *testing.F) {
	var samples [][]byte
	for _, s := range [][3]string{
		{"GET /apis/apps/v1/namespaces/ns/statefulsets?watch=true&sendInitialEvents=true&resourceVersion=0", "", ""},
		{"PUT /api/v1/namespaces/ns/secrets/a?dryRun=All", fuzzProtobuf, fuzzEnvelope(f, "Secret", &fuzzSecret)},
		{"DELETE /api/v1/namespaces/ns/secrets/a", fuzzProtobuf, fuzzEnvelope(f, "DeleteOptions", metav1.NewPreconditionDeleteOptions("u"))},
		{"POST /api/v1/namespaces/ns/pods/a/eviction", fuzzJSON, `{"deleteOptions":{"preconditions":{"uid":"u"},"dryRun":["All"]}}`},
		{"PATCH /apis/a.b/v1/cs/d/status", "application/json-patch+json", `[{"op":"test","path":"/metadata/uid","value":"u"}]`},
		{"PATCH /api/v1/namespaces/ns", "application/apply-patch+yaml", "metadata:\n  uid: u\n  resourceVersion: \"7\"\n"},
	} {
		samples = append(samples, fmt.Appendf(nil, "%s HTTP/1.1\nContent-Type: %s\n\n%s", s[0], s[1], s[2]))
	}
	fuzztest.Run(f, samples, func(t *testing.T, data []byte) {
		stream := bufio.NewReader(bytes.NewReader(data))
		r, err := http.ReadRequest(stream)
		if err != nil {
			return
		}
		body, err := io.ReadAll(stream)
		require.NoError(t, err)
		req := describe(r)
		require.NotEmpty(t, req.Verb)
		changes := slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, r.Method)
		if req.Resource != "" && !strings.Contains(r.URL.Path, "/watch/") {
			require.Equal(t, changes, req.Verb.Writes())
		}
		if told := req; req.Verb.Writes() {
			describeWrite(&told, r.Header.Get("Content-Type"), body)
			require.Equal(t, []any{req.Verb, req.Resource, req.Namespace}, []any{told.Verb, told.Resource, told.Namespace})
		}
	})
}

// FuzzAnswer holds that an event is passed on byte for byte, and that no body makes a codec panic.
func FuzzAnswer(f *testing.F) {
	list := &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: "9"}, Items: []corev1.Secret{fuzzSecret}}
	samples := [][]byte{
		[]byte(fuzzEnvelope(f, "SecretList", list)),
		protoCodec{}.frame("ADDED", []byte(fuzzEnvelope(f, "Secret", &fuzzSecret))),
		[]byte(`{"kind":"SecretList","apiVersion":"v1","metadata":{"resourceVersion":"9"},"items":[{"metadata":{"name":"a","uid":"u"}}]}`),
		jsonCodec{}.frame("ERROR", []byte(`{"kind":"Status","code":410,"reason":"Expired"}`)),
	}
	fuzztest.Run(f, samples, func(t *testing.T, data []byte) {
		for _, c := range []codec{jsonCodec{}, protoCodec{}} {
			_, _ = c.summarize(data, true)
			_, _, _ = c.split(data)
			if e, err := c.readEvent(bufio.NewReader(bytes.NewReader(data))); err == nil {
				require.True(t, bytes.HasPrefix(data, e.wire))
				_, _ = c.summarize(e.object, false)
			}
		}
	})
}
