package report

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

// Figures returns a scenario's measurements, and the outages and latency that its report shows, under names
// that another run shares. These leave out a fault's target, which differs from run to run, and so may
// repeat. With an error, the figures from the history are missing.
func Figures(files fs.FS, s evidence.Scenario) ([]evidence.Measurement, error) {
	figures := slices.Clone(s.Measurements)
	for i := range figures {
		for _, fault := range s.Faults {
			if start, ok := strings.CutSuffix(figures[i].Name, fault.Kind+" of "+fault.Target); ok {
				figures[i].Name = start + fault.Kind
			}
		}
	}
	folder, err := fs.Sub(files, s.Scenario)
	if err != nil {
		return figures, err
	}
	history, err := check.LoadHistory(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return figures, nil
	} else if err != nil {
		return figures, err
	}
	if l := newLatency(history, 0); l != nil {
		figures = append(figures, l.figures()...)
	}
	return figures, nil
}

func (l *latency) figures() (figures []evidence.Measurement) {
	for _, row := range l.Rows {
		switch {
		case row.Writes == 0:
		case row.Number == 0:
			figures = append(figures, evidence.Measurement{Name: "write latency p50 without a fault", Value: float64(row.median.Microseconds()) / 1000, Unit: "ms"})
		default:
			figures = append(figures, evidence.Measurement{Name: "longest write outage during " + row.kind, Value: row.outage.Round(time.Millisecond).Seconds(), Unit: "s"})
		}
	}
	return figures
}
