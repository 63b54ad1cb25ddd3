//go:build e2e

package operator_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/shared/dnszone/zonetest"
	"github.com/assay/assay/operator/api/v1alpha1"
)

// namedConf keeps BIND on loopback, and from asking any other server for anything.
const namedConf = `
options {
	directory "%s";
	listen-on port %d { 127.0.0.1; };
	listen-on-v6 { none; };
	pid-file none;
	session-keyfile none;
	recursion no;
	notify no;
	dnssec-validation no;
	transfers-out 100;
	max-ixfr-ratio unlimited;
};
controls { };
key "assay" { algorithm hmac-sha256; secret "%s"; };
zone "example.test" {
	type primary;
	file "zone";
	allow-transfer { key "assay"; };
	update-policy { grant assay zonesub ANY; };
};
`

const zoneFile = `$TTL 60
@ SOA ns hostmaster 1 60 60 3600 1
@ NS ns
ns A 127.0.0.1
`

func TestTheDNSClientWithBIND(t *testing.T) {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	dir := t.TempDir()
	conf := filepath.Join(dir, "named.conf")
	require.NoError(t, os.WriteFile(conf, fmt.Appendf(nil, namedConf, dir, free.Addr().(*net.TCPAddr).Port, zonetest.Key.Secret), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "zone"), []byte(zoneFile), 0o600))

	var log strings.Builder
	named := exec.CommandContext(t.Context(), "/usr/sbin/named", "-g", "-4", "-n", "1", "-c", conf)
	named.Stderr, named.SysProcAttr = &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, named.Start(), "scripts/test-tools.sh installs BIND")
	t.Cleanup(func() {
		if _ = named.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	zone := dnszone.Client{Server: free.Addr().String(), Zone: zonetest.Zone, Key: zonetest.Key}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := zone.Read(t.Context())
		require.NoError(c, err)
	}, patience, tick)
	zonetest.Conform(t, zone)
}

func TestTheDNSAlerts(t *testing.T) {
	t.Parallel()
	path, err := exec.CommandContext(t.Context(), "../../scripts/promtool.sh").Output()
	require.NoError(t, err)
	promtool := strings.TrimSpace(string(path))
	out, err := exec.CommandContext(t.Context(), promtool, "test", "rules", "../../operator/deploy/alerts/dns_test.yaml").CombinedOutput()
	require.NoError(t, err, "%s", out)
	// A rule file that is missing is only a warning.
	require.NotContains(t, string(out), "WARNING")
}

func TestADNSRecordIsValidatedAndCannotMove(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	record := &v1alpha1.DNSRecord{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "record-"}}
	for _, root := range []string{"", "db.example.", "DB.example", "*.example", "a..example", strings.Repeat("a", 64) + ".example"} {
		record.Spec = v1alpha1.DNSRecordSpec{Database: "db", Zone: "zone", RootDomain: root}
		require.ErrorContains(t, conn.Create(t.Context(), record, client.DryRunAll), "spec.rootDomain", root)
	}
	record.Spec.RootDomain = "db.example"
	require.NoError(t, conn.Create(t.Context(), record))
	defer func() { require.NoError(t, conn.Delete(t.Context(), record)) }()
	was := client.MergeFrom(record.DeepCopy())
	record.Spec.RootDomain = "other.example"
	require.ErrorContains(t, conn.Patch(t.Context(), record, was, client.DryRunAll), "rootDomain cannot be changed")
}
