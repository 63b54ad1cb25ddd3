package cause

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// noCertificateID is the id of mongod's "No SSL certificate provided by peer; connection rejected".
	noCertificateID = 23255
	maxComplaints   = 3
)

var (
	failedConnection = regexp.MustCompile(`(?i)\bEOF\b|connection reset|broken pipe|socket was unexpectedly closed|tls: |x509: |` +
		`authenticat\w+ ?failed|unable to authenticate|auth error|server selection`)
	complaint = regexp.MustCompile(`(?i)failed to authenticate|authentication failed|error receiving request from client|connection (rejected|refused)`)
)

// FailedConnection says whether an error's text tells of a connection that a member may have turned down.
func FailedConnection(text string) bool { return failedConnection.MatchString(text) }

// Complaints is what a member's log says about the connections that it turned down.
type Complaints struct {
	// Lines are the latest few, each once.
	Lines []string
	// NoCertificate says that it refused a client for having no certificate.
	NoCertificate bool
}

type mongodLine struct {
	Severity  string `json:"s"`
	Component string `json:"c"`
	ID        int
	Msg       string
	Attr      struct {
		User, PrincipalName, Reason string
		Error                       json.RawMessage
	}
}

// ComplaintsIn reads a redacted log of mongod.
func ComplaintsIn(log string) (c Complaints) {
	var entries []mongodLine
	for _, l := range parse(log) {
		var entry mongodLine
		_ = json.Unmarshal([]byte(l.text), &entry) // an attribute of another type leaves the rest usable
		if !entry.complains() {
			continue
		}
		c.NoCertificate = c.NoCertificate || entry.ID == noCertificateID
		// One refusal is logged by several components, and the first says it best.
		if i := slices.IndexFunc(entries, func(e mongodLine) bool { return strings.EqualFold(e.why(), entry.why()) }); i >= 0 {
			entry = entries[i]
			entries = slices.Delete(entries, i, i+1)
		}
		entries = append(entries, entry)
	}
	for _, entry := range entries[max(len(entries)-maxComplaints, 0):] {
		c.Lines = append(c.Lines, entry.String())
	}
	return c
}

func (l mongodLine) complains() bool {
	about := l.Component == "NETWORK" || l.Component == "ACCESS" || l.Component == "EXECUTOR"
	return l.Severity == "F" && !afterword.MatchString(`"msg":"`+l.Msg) || about && (l.Severity == "E" || complaint.MatchString(l.Msg))
}

func (l mongodLine) why() string {
	// The error is a text in some lines, and a status in others.
	var status struct{ Errmsg string }
	if json.Unmarshal(l.Attr.Error, &status) != nil {
		_ = json.Unmarshal(l.Attr.Error, &status.Errmsg)
	}
	return cmp.Or(status.Errmsg, l.Attr.Reason, l.Msg)
}

// String leaves out the client's address, which differs with each try.
func (l mongodLine) String() string {
	text := l.why()
	if !strings.HasPrefix(text, l.Msg) {
		message := l.Msg
		if user := cmp.Or(l.Attr.User, l.Attr.PrincipalName); user != "" {
			message += " as " + user
		}
		text = message + ": " + text
	}
	return fmt.Sprintf("%s (id %d)", shorten(text), l.ID)
}
