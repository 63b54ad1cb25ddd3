package s3gate

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cluster/wait"
)

const loopback = "127.0.0.1"

type stage struct {
	*testing.T
	*Client
	url string
}

// newStage puts a gate in front of a server that answers with what it was sent.
func newStage(t *testing.T) stage {
	serve := func(h http.Handler) *httptest.Server {
		s := httptest.NewServer(h)
		t.Cleanup(s.Close)
		return s
	}
	server, err := url.Parse(serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("Got", r.Host+r.RequestURI+" "+strconv.FormatInt(n, 10))
	})).URL)
	require.NoError(t, err)
	gate := New(server)
	control, front := serve(gate.Control()), serve(gate)
	t.Cleanup(func() { gate.Set(Rule{}) })
	return stage{t, NewClient(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, control.Listener.Addr().String())
	}), front.URL}
}

// send returns the status, or 0 if there was no answer, and what the server got.
func (s stage) send(ctx context.Context, method string, size int) (status int, got string) {
	request, _ := http.NewRequestWithContext(ctx, method, s.url+"/bucket/a%2Bb?uploads", bytes.NewReader(make([]byte, size)))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("Got")
}

func (s stage) status(method string, size int) int {
	status, _ := s.send(s.Context(), method, size)
	return status
}

func (s stage) await(holds func(Report) bool) {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	require.NoError(s, wait.Poll(ctx, "the report", 20*time.Millisecond, func(ctx context.Context) error {
		report, err := s.Report(ctx)
		if err == nil && !holds(report) {
			err = io.ErrNoProgress
		}
		return err
	}))
}

func TestRefusalFromTheStartSparesOnlyReadsAndDeletions(t *testing.T) {
	s := newStage(t)
	require.NoError(t, s.Set(t.Context(), Rule{Action: Refuse}))
	for method, want := range map[string]int{http.MethodPut: 403, http.MethodPost: 403, http.MethodGet: 200, http.MethodDelete: 200} {
		require.Equal(t, want, s.status(method, 0), method)
	}
	s.await(func(r Report) bool { return r.Struck[loopback] == 2 })
	require.NoError(t, s.Set(t.Context(), Rule{}))
	require.Equal(t, 200, s.status(http.MethodPut, 1))
}

func TestRefusalMidwayTakesTheFirstPartAndTheManifest(t *testing.T) {
	s := newStage(t)
	require.NoError(t, s.Set(t.Context(), Rule{Action: Refuse, After: 3 * small}))
	require.Equal(t, 200, s.status(http.MethodPut, 2*small))
	require.Equal(t, 403, s.status(http.MethodPut, 2*small))
	require.Equal(t, 403, s.status(http.MethodPut, 100*small))
	require.Equal(t, 200, s.status(http.MethodPut, small))
}

func TestAHeldUploadArrivesUnchangedUnlessItsClientIsGone(t *testing.T) {
	s := newStage(t)
	require.NoError(t, s.Set(t.Context(), Rule{Action: Hold, After: small}))
	doomed, kill := context.WithCancel(t.Context())
	results := make(chan string, 2)
	for _, ctx := range []context.Context{t.Context(), doomed} {
		go func() {
			_, got := s.send(ctx, http.MethodPut, 4*small)
			results <- got
		}()
	}
	s.await(func(r Report) bool { return r.Struck[loopback] == 2 })
	kill()
	require.Empty(t, <-results)
	s.await(func(r Report) bool { return r.Abandoned[loopback] == 1 })
	require.NoError(t, s.Set(t.Context(), Rule{}))
	require.Equal(t, s.url+"/bucket/a%2Bb?uploads "+strconv.Itoa(4*small), "http://"+<-results)
}

func TestASparedUploadPassesAndProvesNothing(t *testing.T) {
	s := newStage(t)
	require.NoError(t, s.Set(t.Context(), Rule{Action: Refuse, Spare: regexp.MustCompile(`/a\+b$`)}))
	require.Equal(t, http.StatusOK, s.status(http.MethodPut, 1))
	report, err := s.Report(t.Context())
	require.NoError(t, err)
	require.Empty(t, report.Struck)

	require.NoError(t, s.Set(t.Context(), Rule{Action: Refuse, Spare: regexp.MustCompile(`/other$`)}))
	require.Equal(t, http.StatusForbidden, s.status(http.MethodPut, 1))
}
