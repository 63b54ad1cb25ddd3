package report

import (
	"errors"
	"io/fs"
	"path"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

// mostMoments keeps an operator that deletes or writes without end from filling the page.
const mostMoments = 24

// staleRead is how one case of a stale view led to harm.
type staleRead struct {
	Scenario, Case string
	// Trace is the file whose lines the moments name.
	Trace   string
	Moments []check.Moment
	More    int
}

// recorded is what the reports show of a scenario's recordings.
type recorded struct {
	history    check.History
	staleReads []staleRead
	// unreadable are the errors from recordings that are there. They do not keep a report from being made.
	unreadable []error
}

func readRecordings(files fs.FS, s evidence.Scenario) recorded {
	var r recorded
	folder, err := fs.Sub(files, s.Scenario)
	if err != nil {
		return r
	}
	if r.history, err = check.LoadHistory(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.unreadable = append(r.unreadable, err)
	}
	cases, err := check.ReadStaleCases(folder)
	if err != nil {
		r.unreadable = append(r.unreadable, err)
	}
	for _, c := range cases {
		if moments := c.Episode(); len(moments) > 0 {
			shown := min(len(moments), mostMoments)
			r.staleReads = append(r.staleReads, staleRead{s.Scenario, c.Name, path.Join(s.Scenario, c.Name, check.TraceFile), moments[:shown], len(moments) - shown})
		}
	}
	return r
}
