package cgroup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// CPU returns the processor time that the group has used.
func (g Group) CPU() (time.Duration, error) {
	if g.V2 {
		micros, err := readNumber(g.dir("cpu"), "cpu.stat", "usage_usec")
		return time.Duration(micros) * time.Microsecond, err
	}
	nanos, err := readNumber(g.dir("cpuacct"), "cpuacct.usage", "")
	return time.Duration(nanos), err
}

// WorkingSet returns the group's memory as Kubernetes counts it: all but the inactive page cache.
func (g Group) WorkingSet() (int64, error) {
	file, key := "memory.usage_in_bytes", "total_inactive_file"
	if g.V2 {
		file, key = "memory.current", "inactive_file"
	}
	used, usedErr := readNumber(g.dir("memory"), file, "")
	inactive, inactiveErr := readNumber(g.dir("memory"), "memory.stat", key)
	return max(0, used-inactive), errors.Join(usedErr, inactiveErr)
}

// Unreclaimable returns the group's memory that is not a cache of files on disk.
func (g Group) Unreclaimable() (int64, error) {
	anonymousKey, sharedKey := "total_rss", "total_shmem"
	if g.V2 {
		anonymousKey, sharedKey = "anon", "shmem"
	}
	anonymous, anonymousErr := readNumber(g.dir("memory"), "memory.stat", anonymousKey)
	shared, sharedErr := readNumber(g.dir("memory"), "memory.stat", sharedKey)
	return anonymous + shared, errors.Join(anonymousErr, sharedErr)
}

// readNumber reads the number that follows key in a file, or the first one if key is empty.
func readNumber(dir, file, key string) (int64, error) {
	words, err := readWords(dir, file)
	if err != nil {
		return 0, err
	}
	at := slices.Index(words, key) + 1
	if at >= len(words) || (at == 0 && key != "") {
		return 0, fmt.Errorf("%s has no value %s", filepath.Join(dir, file), key)
	}
	return strconv.ParseInt(words[at], 10, 64)
}
