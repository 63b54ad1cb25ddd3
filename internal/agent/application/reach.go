package application

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"
)

// connectTimeout is long enough for a lost first packet to be sent again.
const connectTimeout = 1500 * time.Millisecond

func reach(ctx context.Context, request Request) (Reply, error) { //nolint:unparam // a verb's signature
	return Reply{Answers: inParallel(request.Addresses, func(address string) Answer { return Answer{address, tryConnect(ctx, address)} })}, nil
}

// tryConnect resolves the name first, so that trouble with DNS is never taken for a blocked connection.
func tryConnect(ctx context.Context, address string) *Failure {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return explain(err)
	}
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return explain(err)
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(ips[0], port), connectTimeout)
	if err == nil {
		_ = conn.Close()
		return nil
	}
	failure := explain(err)
	// Network plugins differ in whether they drop or reject.
	dial, _ := errors.AsType[*net.OpError](err)
	if dial != nil && dial.Timeout() || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EHOSTUNREACH) {
		failure.Cause = CutOff
	}
	return failure
}

func inParallel[T any](items []T, ask func(T) Answer) []Answer {
	answers := make([]Answer, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { answers[i] = ask(item) })
	}
	wg.Wait()
	return answers
}
