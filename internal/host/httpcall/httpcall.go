// Package httpcall makes one HTTP request and returns the body of its answer.
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
)

// Request is a GET unless it has another Method. Limit, if set, bounds what is read of the answer.
type Request struct {
	Method, URL, Authorization string
	Body                       []byte
	Limit                      int64
}

// Do returns an error for any status but 200.
func (r Request) Do(ctx context.Context, client *http.Client) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if r.Authorization != "" {
		request.Header.Set("Authorization", r.Authorization)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, cmp.Or(r.Limit, math.MaxInt64)))
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %.500s", r.URL, response.Status, bytes.TrimSpace(body))
	}
	return body, err
}
