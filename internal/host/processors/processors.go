//go:build linux

// Package processors reads how the processors that this process may use have spent their time.
package processors

import (
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Time is in seconds since the host started, summed over the processors.
type Time struct{ All, Idle float64 }

// Busy includes what a hypervisor has taken.
func (t Time) Busy() float64 { return t.All - t.Idle }

// Read counts the time of all programs.
func Read() (t Time, err error) {
	var usable unix.CPUSet
	if err := unix.SchedGetaffinity(0, &usable); err != nil {
		return t, err
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return t, err
	}
	stat, err := proc.Stat()
	for number, c := range stat.CPU {
		if usable.IsSet(int(number)) {
			t.Idle += c.Idle + c.Iowait
			t.All += c.Idle + c.Iowait + c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal
		}
	}
	return t, err
}
