// Command assay qualifies the image of a Kubernetes database operator. Outside Linux, or with the
// build tag audit, it has only the commands that audit evidence and images.
package main

import (
	"os"

	"github.com/assay/assay/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
