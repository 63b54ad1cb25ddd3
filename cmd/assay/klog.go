//go:build linux && !audit

package main

import (
	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// The libraries return every error that matters. Their logs would only break up the progress on stderr.
func init() { klog.SetLogger(logr.Discard()) }
