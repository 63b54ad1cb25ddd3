// Command assay qualifies the image of a Kubernetes database operator.
package main

import (
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/assay/assay/internal/cli"
)

func main() {
	// The libraries return every error that matters. Their logs would only break up the progress on stderr.
	klog.SetLogger(logr.Discard())
	os.Exit(cli.Run(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
