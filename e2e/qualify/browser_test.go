//go:build e2e

package qualify_test

import (
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/evidencetest"
)

// layout is what testdata/measure.html found in one report at one width.
type layout struct {
	Run, Text, VerdictColor                          string
	Width, Overflow, Bars, Faults, Primaries, Active int
	VerdictBottom                                    float64
}

func TestTheHTMLReportInChromium(t *testing.T) {
	t.Parallel()
	const markup = `<img src="/fetched"><script>alert(1)</script>`
	files := map[string]string{
		"/":                   "testdata/measure.html",
		"/passed/report.html": filepath.Join(evidencetest.Seal(t, evidencetest.Run{Scenarios: []string{"chaos"}}), evidence.ReportHTML),
		"/failed/report.html": filepath.Join(evidencetest.Seal(t, evidencetest.Run{
			Scenarios: []string{"chaos", "stale-apiserver"},
			EditScenario: func(s *evidence.Scenario) {
				s.Checks = append(s.Checks, evidence.Check{ID: "text.stays-text", Verdict: evidence.Fail, Observed: markup + strings.Repeat("x", 500)})
			},
		}), evidence.ReportHTML),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file, ok := files[r.URL.Path]; ok {
			http.ServeFile(w, r, file)
		} else {
			assert.Equal(t, "/favicon.ico", r.URL.Path, "the report is not self-contained")
		}
	}))
	defer server.Close()

	layouts := measureInChromium(t, server.URL)
	require.Len(t, layouts, 4)
	colors := map[string]string{}
	for _, l := range layouts {
		colors[l.Run] = l.VerdictColor
		assert.Zero(t, l.Overflow, "%s scrolls sideways at %d px", l.Run, l.Width)
		assert.Less(t, l.VerdictBottom, 150.0)
		assert.Zero(t, l.Active)
		assert.Equal(t, []int{26, 1, 2}, []int{l.Bars, l.Faults, l.Primaries})
		assert.Regexp(t, map[string]string{
			"passed": `(?s)^Assay qualification\s+Passed.*Write latency.*pause on db-0.*Not established`,
			"failed": `(?s)^Assay qualification\s+Failed.*Expected.*Observed.*` + regexp.QuoteMeta(markup) +
				`.*The stale read and what it caused.*served the old db.*the operator deleted persistentvolumeclaims/data-db-0`,
		}[l.Run], l.Text)
	}
	assert.NotEqual(t, colors["passed"], colors["failed"])
}

func measureInChromium(t *testing.T, url string) []layout {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--user-data-dir=" + t.TempDir(),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--dump-dom", url,
	}
	if os.Geteuid() == 0 { // It refuses to start as root otherwise.
		args = append(args, "--no-sandbox")
	}
	chromium := exec.CommandContext(t.Context(), "chromium", args...)
	var said strings.Builder
	chromium.Env, chromium.Stderr = offline(t), &said
	dom, err := chromium.Output()
	require.NoError(t, err, "run scripts/test-tools.sh if chromium is missing\n%s", &said)
	match := regexp.MustCompile(`<pre>(.+)</pre>`).FindSubmatch(dom)
	require.NotNil(t, match, "%s", dom)
	var layouts []layout
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(match[1]))), &layouts))
	return layouts
}
