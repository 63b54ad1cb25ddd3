package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/assay/assay/internal/orphan/orphantest"
	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
)

const (
	orphanObjects  = 100_000
	orphanLimitMiB = 200
)

// orphanCase is what 'assay orphans' is to page through. Everything in it is an orphan, which is the worst case.
type orphanCase struct {
	name                        string
	claims, prefixes, perPrefix int
}

// benchOrphans measures the peak memory of 'assay orphans' against paging servers on loopback.
func benchOrphans(ctx context.Context) error {
	for _, c := range []orphanCase{
		{name: "100,000 S3 objects in 1,000 prefixes", prefixes: 1000, perPrefix: orphanObjects / 1000},
		{name: "100,000 S3 objects, each a prefix", prefixes: orphanObjects, perPrefix: 1},
		{name: "100,000 claims", claims: orphanObjects},
	} {
		if err := c.bench(ctx); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func (e orphanCase) fill(cluster *orphantest.Cluster, bucket *storetest.Bucket) error {
	id := string(cluster.Add("Namespace", "", "kube-system", "").GetUID())
	cluster.Add("Namespace", "", "assay-system", "")
	for i := range max(e.claims, e.prefixes) {
		owner := backupstore.Owner{Cluster: id, Namespace: fmt.Sprint("tenant-", i/10), Name: fmt.Sprint("orders-", i), UID: string(uuid.NewUUID())}
		if i < e.claims {
			cluster.AddClaim(owner.Namespace, owner.Name, owner.UID, backupstore.PolicyDelete)
			continue
		}
		marker, err := json.Marshal(backupstore.Marker{Owner: owner, Policy: backupstore.PolicyDelete})
		if err != nil {
			return err
		}
		bucket.Put(owner.Folder()+backupstore.MarkerFile, marker, time.Hour)
		for n := 1; n < e.perPrefix; n++ {
			bucket.Put(fmt.Sprintf("%snightly-%s-1/archive.gz", owner.Folder(), uuid.NewUUID()), marker, time.Hour)
		}
	}
	return nil
}

func (e orphanCase) bench(ctx context.Context) error {
	cluster, bucket := &orphantest.Cluster{}, &storetest.Bucket{}
	api, s3 := httptest.NewServer(cluster), httptest.NewServer(bucket)
	defer api.Close()
	defer s3.Close()
	cluster.AddStore("assay-system", "main", storetest.Secret(s3.URL))
	if err := e.fill(cluster, bucket); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "assay-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, orphantest.Kubeconfig(api.URL), 0o600); err != nil {
		return err
	}

	cmd := command(ctx, inRepo("bin", "assay"), "orphans", "--kubeconfig", kubeconfig, "--context", "test", "-o", "json")
	out := &peakWriter{pid: func() int { return cmd.Process.Pid }}
	cmd.Stdout = out
	began := time.Now()
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("assay orphans did not exit 1: %w", err)
	}
	wall := time.Since(began)
	var report struct{ Items []struct{ Objects int } }
	if err := json.Unmarshal(out.written.Bytes(), &report); err != nil {
		return err
	}
	seen := 0
	for _, item := range report.Items {
		seen += max(item.Objects, 1)
	}
	peak := float64(out.peakKiB) / 1024
	fmt.Printf("%-60s %7.1f s %7.1f MiB\n", "orphans: "+e.name, wall.Seconds(), peak)
	if seen != orphanObjects || peak == 0 || peak >= orphanLimitMiB {
		return fmt.Errorf("it reported %d objects in %.0f MiB; want %d in under %d", seen, peak, orphanObjects, orphanLimitMiB)
	}
	return nil
}

// peakWriter notes a process's peak memory at each of its writes. The figure that wait gives would
// start from this process's own, and this one holds both servers.
type peakWriter struct {
	pid     func() int
	written bytes.Buffer
	peakKiB int
}

func (w *peakWriter) Write(p []byte) (int, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.pid())) // it may have ended
	if _, rest, found := bytes.Cut(status, []byte("VmHWM:")); found {
		_, _ = fmt.Sscan(string(rest), &w.peakKiB)
	}
	return w.written.Write(p)
}
