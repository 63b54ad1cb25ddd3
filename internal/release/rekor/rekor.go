// Package rekor enters an attestation in a Rekor transparency log, through version 1 of its API.
package rekor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	timeout   = time.Minute
	maxAnswer = 16 << 20
)

// Log is the address of a log. As a flag it has no default, so nothing is sent unless one is named.
type Log struct{ url *url.URL }

func (l Log) String() string {
	if l.url == nil {
		return ""
	}
	return l.url.Redacted()
}

// Type names the value in a command's help.
func (*Log) Type() string { return "url" }

// Set parses an address.
func (l *Log) Set(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return fmt.Errorf("%q is not an http or https URL", text)
	}
	l.url = u
	return nil
}

type proposal struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		ProposedContent struct {
			Envelope   string   `json:"envelope"`
			PublicKeys [][]byte `json:"publicKeys"`
		} `json:"proposedContent"`
	} `json:"spec"`
}

// Entry is where the log says that it put an attestation.
type Entry struct {
	UUID  string `json:"-"`
	Index int64  `json:"logIndex"`
}

// Upload enters a DSSE envelope, with the PEM key that checks it.
func (l Log) Upload(ctx context.Context, envelope, publicKey []byte) (Entry, error) {
	p := proposal{APIVersion: "0.0.1", Kind: "dsse"}
	p.Spec.ProposedContent.Envelope, p.Spec.ProposedContent.PublicKeys = string(envelope), [][]byte{publicKey}
	body, err := json.Marshal(p)
	if err != nil {
		return Entry{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url.JoinPath("api/v1/log/entries").String(), bytes.NewReader(body))
	if err != nil {
		return Entry{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	// A log is public for good, so the entry goes to the address given and to no other.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return Entry{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return Entry{}, err
	}
	var entries map[string]Entry
	if response.StatusCode == http.StatusCreated && json.Unmarshal(answer, &entries) == nil {
		for uuid, entry := range entries {
			entry.UUID = uuid
			return entry, nil
		}
	}
	return Entry{}, fmt.Errorf("%s answered %d, with no entry: %.200q", l, response.StatusCode, answer)
}
