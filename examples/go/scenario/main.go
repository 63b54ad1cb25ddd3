// Command scenario qualifies an operator with a scenario of its own. It takes the flags of 'assay run'.
//
//	go build -o bin/ ./cmd/... ./examples/go/scenario
//	sudo bin/scenario
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/assay/assay/harness"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	result, err := harness.Run(ctx, harness.Options{Flags: os.Args[1:], Progress: os.Stderr}, crash)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(result)
}
