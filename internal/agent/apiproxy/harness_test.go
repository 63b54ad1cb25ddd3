package apiproxy

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/assay/assay/internal/check/trace"
)

const secretValue = "correct-horse-battery"

// rig is a proxy in front of a scripted apiserver.
type rig struct {
	*testing.T
	front   *httptest.Server
	control *Client
}

func newRig(t *testing.T, apiserver http.HandlerFunc) rig {
	t.Helper()
	back := httptest.NewTLSServer(apiserver)
	roots := x509.NewCertPool()
	roots.AddCert(back.Certificate())
	proxy := newProxy(back.Listener.Addr().String(), roots, Hidden{Prefix: "trial-", Except: []string{"trial-own"}}, 50*time.Millisecond)
	front, control := httptest.NewServer(proxy), httptest.NewServer(proxy.Control([]byte("the certificate")))
	client := NewClient(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, control.Listener.Addr().String())
	})
	t.Cleanup(func() {
		front.Close()
		control.Close()
		back.Close()
	})
	return rig{t, front, client}
}

func (r rig) secrets(contentType, token string) typedcore.SecretInterface {
	client, err := typedcore.NewForConfig(&rest.Config{Host: r.front.URL, BearerToken: token, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: contentType}})
	require.NoError(r, err)
	return client.Secrets("ns")
}

// send makes a request with headers given as name and value in turn.
func (r rig) send(method, path, body string, headers ...string) (int, string) {
	req, err := http.NewRequestWithContext(r.Context(), method, r.front.URL+path, strings.NewReader(body))
	require.NoError(r, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := r.front.Client().Do(req)
	require.NoError(r, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(r, err)
	return resp.StatusCode, string(answer)
}

// trace returns all but the start mark, and makes sure that no Secret's value is in it.
func (r rig) trace() trace.Trace {
	entries, err := r.control.Trace(r.Context(), 1)
	require.NoError(r, err)
	var text strings.Builder
	require.NoError(r, entries.Write(&text))
	require.NotContains(r, text.String(), secretValue)
	require.NotContains(r, text.String(), "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5")
	return entries
}

func (r rig) last() trace.Entry {
	entries := r.trace()
	require.NotEmpty(r, entries)
	return entries[len(entries)-1]
}

func (r rig) show(view View) { require.NoError(r, r.control.Show(r.Context(), trace.MarkHold, view)) }

func inBothFormats(t *testing.T, test func(t *testing.T, contentType string)) {
	t.Run("json", func(t *testing.T) { test(t, runtime.ContentTypeJSON) })
	t.Run("protobuf", func(t *testing.T) { test(t, runtime.ContentTypeProtobuf) })
}

func secret(uid, version string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "s", UID: types.UID(uid), ResourceVersion: version, Annotations: map[string]string{"copy": secretValue}},
		Data:       map[string][]byte{"password": []byte(secretValue)},
	}
}

func listOf(version string, items ...corev1.Secret) *corev1.SecretList {
	return &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: version}, Items: items}
}

// format picks Kubernetes' own serializer for a request, so that the proxy's codecs meet the real thing.
func format(r *http.Request) runtime.SerializerInfo {
	wanted := runtime.ContentTypeJSON
	if strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		wanted = runtime.ContentTypeProtobuf
	}
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), wanted)
	return info
}

func encode(r *http.Request, object runtime.Object) []byte {
	return []byte(runtime.EncodeOrDie(scheme.Codecs.EncoderForVersion(format(r).Serializer, corev1.SchemeGroupVersion), object))
}

func reply(w http.ResponseWriter, r *http.Request, code int, object runtime.Object) {
	w.Header().Set("Content-Type", format(r).MediaType)
	w.WriteHeader(code)
	_, _ = w.Write(encode(r, object))
}

func refuse(w http.ResponseWriter, r *http.Request, code int32, reason metav1.StatusReason) {
	reply(w, r, int(code), &metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: "about " + secretValue})
}

// openWatch begins a watch and returns the function that sends its events.
func openWatch(w http.ResponseWriter, r *http.Request) func(eventType string, object runtime.Object) {
	info := format(r)
	w.Header().Set("Content-Type", info.MediaType+";stream=watch")
	_ = http.NewResponseController(w).Flush()
	encoder := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(w), info.StreamSerializer.Serializer)
	return func(eventType string, object runtime.Object) {
		_ = encoder.Encode(&metav1.WatchEvent{Type: eventType, Object: runtime.RawExtension{Raw: encode(r, object)}})
		_ = http.NewResponseController(w).Flush()
	}
}
