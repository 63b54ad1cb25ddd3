// Package progress shows what each scenario is doing: live on a terminal, as plain lines elsewhere.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
)

// Display is safe for concurrent use.
type Display struct {
	out   io.Writer
	began time.Time
	// width returns the terminal's columns. It is nil when out is no terminal.
	width  func() int
	color  bool
	closed chan struct{}

	mu    sync.Mutex
	rows  []row
	drawn int
}

type row struct {
	scenario, step string
	since          time.Time
}

// New returns a display on out, which the caller closes.
func New(out io.Writer) *Display {
	d := &Display{out: out, began: time.Now(), closed: make(chan struct{})}
	f, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" || os.Getenv("CI") != "" {
		return d
	}
	d.color = os.Getenv("NO_COLOR") == ""
	d.width = func() int {
		if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
			return columns
		}
		return 80
	}
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				d.update(func() string { return "" })
			case <-d.closed:
				return
			}
		}
	}()
	return d
}

// Step shows a scenario's present step, or with no scenario the run's.
func (d *Display) Step(scenario, step string) {
	d.update(func() string {
		next := row{scenario, step, time.Now()}
		if i := slices.IndexFunc(d.rows, func(r row) bool { return r.scenario == scenario }); i >= 0 {
			d.rows[i] = next
		} else {
			d.rows = append(d.rows, next)
		}
		if d.width != nil {
			return ""
		}
		return d.line(scenario, step)
	})
}

// Note shows one line about a scenario, which stays. Its text may come from a log or from the cluster.
func (d *Display) Note(scenario, text string) {
	d.update(func() string { return d.line(scenario, report.Terminal(strings.ReplaceAll(text, "\n", "; "))) })
}

var colors = map[evidence.Verdict]int{evidence.Pass: 32, evidence.Fail: 31, evidence.Inconclusive: 33, evidence.Skipped: 36}

// Done replaces a scenario's row with its verdict.
func (d *Display) Done(s evidence.Scenario) {
	d.update(func() string {
		d.rows = slices.DeleteFunc(d.rows, func(r row) bool { return r.scenario == s.Scenario })
		verdict := string(s.Verdict)
		if d.color {
			verdict = fmt.Sprintf("\x1b[%dm%s\x1b[0m", colors[s.Verdict], verdict)
		}
		return d.line(s.Scenario, verdict)
	})
}

// Write shows whole lines of text above the rows.
func (d *Display) Write(p []byte) (int, error) {
	d.update(func() string { return string(p) })
	return len(p), nil
}

// Close removes the rows.
func (d *Display) Close() {
	close(d.closed)
	d.update(func() string {
		d.rows = nil
		return ""
	})
}

func (d *Display) line(scenario, text string) string {
	return fmt.Sprintf("%6.1fs  %s\n", time.Since(d.began).Seconds(), label(scenario, text))
}

func label(scenario, text string) string {
	if scenario == "" {
		return text
	}
	return scenario + ": " + text
}

// update lets change alter the rows and return text that is to stay, and then draws the rows below it.
func (d *Display) update(change func() string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var screen strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&screen, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	screen.WriteString(change())
	if d.width != nil {
		for _, r := range d.rows {
			text := fmt.Sprintf("%6.0fs  %s", time.Since(r.since).Seconds(), label(r.scenario, r.step))
			fmt.Fprintf(&screen, "%.*s\n", d.width()-1, text) // a wrapped row could not be erased
		}
		d.drawn = len(d.rows)
	}
	_, _ = io.WriteString(d.out, screen.String())
}
