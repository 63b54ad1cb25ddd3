package image

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStalledRegistryIsGivenUp(t *testing.T) {
	defer func(was time.Duration) { stallLimit = was }(stallLimit)
	stallLimit = 200 * time.Millisecond
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}))
	_, err := Verify(t.Context(), host+"/operator:1", VerifyOptions{})
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
