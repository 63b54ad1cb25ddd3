package objects

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/member"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// mongodArgs must not depend on the number of members, or scaling would restart them.
func mongodArgs(db *v1alpha1.MongoDB, volume resource.Quantity) []string {
	args := []string{
		"--replSet=" + db.Name,
		"--dbpath=" + member.DBPath,
		"--bind_ip_all",
		"--nounixsocket",
		"--quiet",
		"--keyFile=" + member.KeyfilePath,
		"--tlsMode=requireTLS",
		"--tlsCertificateKeyFile=" + member.PEMPath,
		"--tlsCAFile=" + member.CAPath,
		"--tlsAllowConnectionsWithoutCertificates",
		// Members prove themselves with the keyfile, so a server-only certificate will do.
		"--setParameter=tlsWithholdClientCertificate=true",
		// A port-forward looks like localhost, and must not get to make the first account.
		"--setParameter=enableLocalhostAuthBypass=false",
		// Long enough for a primary to hand over; drivers retry what is cut off.
		"--setParameter=shutdownTimeoutMillisForSignaledShutdown=1000",
		"--setParameter=diagnosticDataCollectionPeriodMillis=10000",
		// The default is a share of the file system, which may be far larger than the claim.
		fmt.Sprintf("--oplogSize=%d", min(volume.Value()/10, 50*gibibyte)/mebibyte),
	}
	if limit := db.Spec.Resources.Limits.Memory().Value(); limit > 0 {
		// MongoDB's own rule, applied to the container's limit.
		args = append(args, fmt.Sprintf("--wiredTigerCacheSizeGB=%.2f", max(0.25, float64(limit-gibibyte)/2/gibibyte)))
	}
	return args
}
