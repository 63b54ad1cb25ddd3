// Package member is the helper that runs as the first process of each database
// container. It starts mongod, has it load renewed certificates, and serves its
// readiness and metrics. It has no access to the Kubernetes API.
package member

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/operator/internal/replset"
)

// The layout of a member's container.
const (
	HelperDir  = "/assay/bin"
	HelperPath = HelperDir + "/assay-operator"
	TLSDir     = "/assay/tls"
	KeyfileDir = "/assay/keyfile"
	MonitorDir = "/assay/monitor"
	DataDir    = "/assay/data"
	DBPath     = DataDir + "/db"

	// RunDir is in memory. It holds the Secrets in the form and mode that mongod insists on.
	RunDir      = "/assay/run"
	KeyfilePath = RunDir + "/keyfile"
	PEMPath     = RunDir + "/member.pem"
	CAPath      = RunDir + "/ca.crt"

	HTTPPort  = 9216
	ReadyPath = "/readyz"
)

// Install copies the running program to path.
func Install(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	// No rename or sync: nothing runs the copy unless this succeeds, and a retry starts over.
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// Run runs mongod with args until it exits, and passes the end of ctx on as SIGTERM.
func Run(ctx context.Context, args []string) error {
	certs := &certificates{source: TLSDir, pemPath: PEMPath, caPath: CAPath}
	keyfile, err := prepare(certs)
	if err != nil {
		return err
	}
	local, err := dialLocal(replset.KeyfileLogin(keyfile))
	if err != nil {
		return err
	}
	defer replset.Hangup(local)

	listener, err := net.Listen("tcp", fmt.Sprintf(":%d", HTTPPort))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler(local), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	go certs.follow(ctx, func(ctx context.Context) error { return rotate(ctx, local) })

	args, err = fitHost(args)
	if err != nil {
		return err
	}
	return runMongod(ctx, args)
}

func prepare(certs *certificates) (keyfile string, err error) {
	key, err := os.ReadFile(filepath.Join(KeyfileDir, replset.KeyfileKey))
	if err != nil {
		return "", err
	}
	return string(key), errors.Join(
		writePrivate(KeyfilePath, key),
		os.MkdirAll(DBPath, 0o770),
		certs.sync(func() error { return nil }),
	)
}

func writePrivate(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o400, renameio.WithTempDir(filepath.Dir(path)))
}

func runMongod(ctx context.Context, args []string) error {
	mongod := exec.CommandContext(ctx, "mongod", args...)
	mongod.Stdout, mongod.Stderr = os.Stdout, os.Stderr
	// The kubelet's grace period is the only limit on a shutdown.
	mongod.Cancel = func() error { return mongod.Process.Signal(syscall.SIGTERM) }
	if err := mongod.Run(); err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("mongod: %w", err)
	}
	slog.Info("mongod has shut down")
	return nil
}

// dialLocal does not verify the certificate. The peer is this process's own child
// on loopback, and must be reachable above all when its certificate has expired.
func dialLocal(login *options.Credential) (*mongo.Client, error) {
	return replset.Dial("127.0.0.1", &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}, login)
}

func handler(local *mongo.Client) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metricsHandler(&monitor{dir: MonitorDir}))
	// DNS caches may hold a new pod's old address for a while. If it counted as ready before the others reach it,
	// the disruption budget would let the next member go, and the majority with it.
	var reached atomic.Bool
	mux.HandleFunc("GET "+ReadyPath, func(w http.ResponseWriter, r *http.Request) {
		switch hello, err := replset.SayHello(r.Context(), local); {
		case err != nil:
			http.Error(w, "mongod does not answer", http.StatusServiceUnavailable)
		case !hello.Primary && !hello.Secondary:
			http.Error(w, "mongod is neither primary nor secondary", http.StatusServiceUnavailable)
		case !reached.Load():
			unheard, err := replset.Unheard(r.Context(), local)
			if reached.Store(err == nil && len(unheard) == 0); !reached.Load() {
				http.Error(w, fmt.Sprint("not every member has reached this one yet: ", unheard), http.StatusServiceUnavailable)
			}
		}
	})
	return mux
}
