package database

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/plan"
	"github.com/assay/assay/operator/internal/replset"
)

// accountSecrets are the built-in accounts. Each is named after its Secret's role.
var accountSecrets = []objects.SecretRole{objects.OperatorSecret, objects.MonitorSecret, objects.AppSecret}

func roles(db *v1alpha1.MongoDB, account objects.SecretRole) []replset.Role {
	switch account {
	case objects.OperatorSecret:
		return []replset.Role{{Role: "root", Database: "admin"}}
	case objects.MonitorSecret:
		return []replset.Role{{Role: "clusterMonitor", Database: "admin"}}
	default:
		return []replset.Role{
			{Role: "readWrite", Database: db.Spec.Database},
			{Role: "dbAdmin", Database: db.Spec.Database},
		}
	}
}

// ensureAccountSecrets keeps any password that it finds, so users may set their own.
func (p *pass) ensureAccountSecrets(ctx context.Context) error {
	for _, account := range accountSecrets {
		have, err := p.loadSecret(ctx, account)
		if err != nil {
			return err
		}
		want := map[string][]byte{}
		maps.Copy(want, have)
		want[replset.UsernameKey] = []byte(account)
		if len(want[replset.PasswordKey]) == 0 {
			want[replset.PasswordKey] = []byte(rand.Text())
		}
		if account == objects.AppSecret {
			want["database"] = []byte(p.db.Spec.Database)
		}
		if err := p.storeSecret(ctx, account, want); err != nil {
			return err
		}
	}
	return nil
}

// applyAccounts brings the accounts in MongoDB into line with their Secrets.
func (p *pass) applyAccounts(ctx context.Context) error {
	primary, version := p.primary(), p.accountsVersion()
	if primary == plan.NoPrimary || version == p.db.Status.AccountsVersion {
		return nil
	}
	var accounts []replset.Account
	for _, account := range accountSecrets {
		if account == objects.AppSecret && p.db.Fenced() {
			continue
		}
		// An old copy of a Secret would bring an old password back.
		if err := p.guard.Unchanged(ctx, p.secrets[account]); err != nil {
			return err
		}
		accounts = append(accounts, replset.Account{
			Username: string(account), Password: p.secretValue(account, replset.PasswordKey), Roles: roles(p.db, account),
		})
	}
	if err := p.members[primary].conn.SetAccounts(ctx, accounts...); err != nil {
		return err
	}
	p.db.Status.AccountsVersion = version
	p.announce(ctx, "AccountsApplied", "set the accounts' passwords and roles")
	return nil
}

// accountsVersion is published in the status, so nothing secret goes into it.
func (p *pass) accountsVersion() string {
	inputs := []byte(objects.FenceHolder(p.db))
	for _, account := range accountSecrets {
		inputs = fmt.Appendln(inputs, p.secrets[account].UID, p.secrets[account].ResourceVersion, roles(p.db, account))
	}
	sum := sha256.Sum256(inputs)
	return hex.EncodeToString(sum[:8])
}
