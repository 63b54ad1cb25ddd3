// Package application is a stand-in for a user's service. It runs in a pod, knows of a database only
// what its mounted binding says, and makes the requests that the harness asks for over loopback.
package application

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"

	"github.com/assay/assay/internal/host/httpcall"
)

const (
	// Address is where the application takes requests, inside its pod.
	Address = "127.0.0.1:8080"
	// RootVariable names the folder that holds one folder for each binding, as servicebinding.io has it.
	RootVariable = "SERVICE_BINDING_ROOT"
)

// Verb is one thing that the application can be asked to do.
type Verb string

// The verbs. Those that use the database make a new client, unless they say otherwise.
const (
	// Discover returns the Members that the driver finds from the binding's URI.
	Discover Verb = "discover"
	// Write inserts Document into Collection, on a majority of members.
	Write Verb = "write"
	// Read returns the Document with ID from Collection.
	Read Verb = "read"
	// Trust returns the certificates that are mounted now.
	Trust Verb = "trust"
	// Reach opens a TCP connection to each of Addresses, and returns the Answers. It needs no binding.
	Reach Verb = "reach"
	// Hold opens and keeps one connection to each member.
	Hold Verb = "hold"
	// UseHeld reads over each kept connection, never over a new one, and returns the Answers.
	UseHeld Verb = "use-held"
)

// Request holds a verb's arguments.
type Request struct {
	Collection, ID string
	Document       []byte
	Addresses      []string
	// URI gives the account to use in place of the binding's own. All else in it is ignored.
	URI string
	// Distrust are PEM certificates to leave out of the binding's trust.
	Distrust []byte
}

// Reply holds a verb's results.
type Reply struct {
	Failure  *Failure
	Document []byte
	Trust    []byte
	Members  []Member
	Answers  []Answer
}

// Member is a server as the driver sees it.
type Member struct {
	Host string
	// Kind is the driver's word for it, such as RSPrimary or RSSecondary.
	Kind string
	// Verified says that a TLS handshake with it checked its certificate against the binding's trust.
	Verified bool
}

// Answer is how a request to one address ended. Failure is nil if it succeeded.
type Answer struct {
	Address string
	Failure *Failure
}

// Cause is the kind of a Failure.
type Cause string

// The causes.
const (
	// Refused is an error from MongoDB, with its code.
	Refused Cause = "refused"
	// Absent means that the request succeeded and found no document.
	Absent Cause = "absent"
	// Untrusted means that a member's certificate did not verify.
	Untrusted Cause = "untrusted"
	// CutOff means that the other end stayed silent, or closed or rejected the connection.
	CutOff Cause = "cut off"
	// Other is anything else, and proves nothing.
	Other Cause = "other"
)

// Failure is what went wrong inside the application.
type Failure struct {
	Cause   Cause
	Code    int32
	Message string
}

func (f *Failure) Error() string { return f.Message }

// Client drives one application.
type Client struct{ http *http.Client }

// NewClient returns a client of the application in the pod from which dial connects.
func NewClient(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Client {
	return &Client{&http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Ask returns an error only if the application could not be asked. Its own failure is in the reply.
func (c *Client) Ask(ctx context.Context, verb Verb, request Request) (Reply, error) {
	var reply Reply
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	answer, err := httpcall.Request{Method: http.MethodPost, URL: "http://" + Address + "/" + string(verb), Body: body}.Do(ctx, c.http)
	if err != nil {
		return reply, fmt.Errorf("asking the application: %w", err)
	}
	err = json.Unmarshal(answer, &reply)
	return reply, err
}
