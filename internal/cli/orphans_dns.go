package cli

import (
	"fmt"

	"github.com/assay/assay/internal/shared/dnszone"
)

// readZones reads the Secrets in the files of --zone.
func readZones(files []string) (zones []dnszone.Client, err error) {
	for _, file := range files {
		secrets, err := readSecrets(file)
		if err != nil {
			return nil, fmt.Errorf("--zone %s: %w", file, err)
		}
		for _, secret := range secrets {
			zone, err := dnszone.FromSecret(secret.Data)
			if err != nil {
				return nil, fmt.Errorf("--zone %s: the Secret %s: %w", file, secret.Name, err)
			}
			zones = append(zones, zone)
		}
	}
	return zones, nil
}
