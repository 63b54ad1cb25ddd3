// Package job is what runs in the pod of a backup or a restore: mongodump or mongorestore,
// piped to or from the store. It has no access to the Kubernetes API.
package job

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
	"github.com/assay/assay/operator/internal/storage"
)

// The layout of a job's container.
const (
	// StoreDir holds the store's Secret.
	StoreDir = "/assay/store"
	// AccessDir holds the job's own Secret: a password, the database's CA, and ToolsConfigKey.
	AccessDir = "/assay/access"
	// ToolsConfigKey gives the tools the password, which on a command line anyone could read.
	ToolsConfigKey = "tools.yaml"
	// ResultPath is the container's termination message.
	ResultPath = "/dev/termination-log"
)

// Kind says which way the data goes.
type Kind string

// The kinds.
const (
	Backup  Kind = "backup"
	Restore Kind = "restore"
)

// Spec is a job's one argument. Nothing in it is secret.
type Spec struct {
	Kind       Kind     `json:"kind"`
	Hosts      []string `json:"hosts"`
	ReplicaSet string   `json:"replicaSet"`
	Username   string   `json:"username"`
	// Folder is where the archive is, or is to go.
	Folder string `json:"folder"`
	// Manifest is that of the archive to load, or what is known beforehand of the one to make.
	Manifest storage.Manifest `json:"manifest"`
}

// Failure is the result of a job that failed.
type Failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// The reasons of a Failure. Only after ReasonJobFailed can another attempt do better.
const (
	ReasonArchiveMissing = "ArchiveMissing"
	ReasonArchiveDamaged = "ArchiveDamaged"
	ReasonJobFailed      = "JobFailed"
)

// FailureOf gives an error its reason.
func FailureOf(err error) Failure {
	f := Failure{Reason: ReasonJobFailed, Message: fmt.Sprintf("%.600s", err)}
	switch {
	case errors.Is(err, storage.ErrMissing):
		f.Reason = ReasonArchiveMissing
	case errors.Is(err, storage.ErrDamaged):
		f.Reason = ReasonArchiveDamaged
	}
	return f
}

type job struct {
	Spec
	store *storage.Store
	mongo *mongo.Client
}

// Run does the job that spec, in JSON, describes.
func Run(ctx context.Context, spec string) error {
	err := run(ctx, spec)
	if err == nil {
		return nil
	}
	result, encodeErr := json.Marshal(FailureOf(err))
	return errors.Join(err, encodeErr, os.WriteFile(ResultPath, result, 0o644))
}

func run(ctx context.Context, spec string) (err error) {
	j := &job{}
	if err := json.Unmarshal([]byte(spec), &j.Spec); err != nil {
		return fmt.Errorf("the job's spec: %w", err)
	}
	if j.store, err = openStore(); err != nil {
		return fmt.Errorf("the store's Secret: %w", err)
	}
	if j.mongo, err = j.connect(); err != nil {
		return err
	}
	switch j.Kind {
	case Backup:
		err = j.dump(ctx)
	case Restore:
		err = j.load(ctx)
	default:
		err = fmt.Errorf("there is no job of the kind %q", j.Kind)
	}
	if err == nil {
		slog.Info("finished", "folder", j.Folder, "bytes", j.Manifest.Bytes, "sha256", j.Manifest.SHA256, "peakMemoryMiB", peakMemory()>>20)
	}
	return err
}

func openStore() (*storage.Store, error) {
	files, err := os.ReadDir(StoreDir)
	if err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	for _, file := range files {
		// The kubelet's own entries begin with two dots.
		if strings.HasPrefix(file.Name(), "..") {
			continue
		}
		if data[file.Name()], err = os.ReadFile(filepath.Join(StoreDir, file.Name())); err != nil {
			return nil, err
		}
	}
	config, err := backupstore.Parse(data)
	if err != nil {
		return nil, err
	}
	return storage.Open(config, 10, 5*time.Minute)
}

func (j *job) connect() (*mongo.Client, error) {
	ca, caErr := os.ReadFile(filepath.Join(AccessDir, pki.CAKey))
	password, passwordErr := os.ReadFile(filepath.Join(AccessDir, replset.PasswordKey))
	if err := errors.Join(caErr, passwordErr); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return mongo.Connect(options.Client().SetHosts(j.Hosts).SetReplicaSet(j.ReplicaSet).SetAppName("assay-" + string(j.Kind)).
		SetTLSConfig(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}).
		SetAuth(*replset.Login(j.Username, string(password))))
}
