package application

import (
	"context"
	"encoding/json"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/assay/assay/internal/host/httpserve"
)

const (
	// requestTimeout is also how long a held connection must stay silent to count as cut off.
	requestTimeout = 10 * time.Second
	maxRequest     = 32 << 20
)

// Main runs the application until ctx ends.
func Main(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("application", flag.ContinueOnError)
	answer := flags.String("answer", "", "an address on which to accept and close connections, as a target for others")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *answer != "" {
		target, err := net.Listen("tcp", *answer)
		if err != nil {
			return err
		}
		defer target.Close()
		go acceptAndClose(target)
	}
	server := &http.Server{Addr: Address, Handler: Handler(os.Getenv(RootVariable), slog.Default()), ReadHeaderTimeout: requestTimeout}
	slog.Info("started")
	return httpserve.Run(ctx, server)
}

func acceptAndClose(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		_ = conn.Close()
	}
}

type app struct {
	root string

	mu   sync.Mutex
	held []*held
}

// Handler serves an application whose bindings are under root. It logs the cause of a failure but
// never its message, in which the driver may quote the URI.
func Handler(root string, log *slog.Logger) http.Handler {
	a, mux := &app{root: root}, http.NewServeMux()
	for verb, do := range map[Verb]func(context.Context, Request) (Reply, error){
		Discover: a.discover, Write: a.write, Read: a.read, Trust: a.trust, Reach: reach, Hold: a.hold, UseHeld: a.useHeld,
	} {
		mux.HandleFunc("POST /"+string(verb), func(w http.ResponseWriter, r *http.Request) {
			var request Request
			if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
				http.Error(w, "the request is not valid JSON", http.StatusBadRequest)
				return
			}
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			reply, err := do(ctx, request)
			if reply.Failure = explain(err); err != nil {
				log.Info("failed", "verb", verb, "cause", reply.Failure.Cause, "code", reply.Failure.Code)
			} else {
				log.Info("done", "verb", verb)
			}
			_ = json.NewEncoder(w).Encode(reply) // the asker is gone
		})
	}
	return mux
}
