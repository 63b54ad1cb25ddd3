//go:build e2e

package qualify_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/subject/tryout"
)

// TestTryingAProfile makes one database, and then gets its profile wrong in several ways.
func TestTryingAProfile(t *testing.T) {
	t.Parallel()
	plain := newPlain(t)
	try := func(exitCode int, changes string, flags ...string) map[string]tryout.Finding {
		profile := filepath.Join(plain.dir, "tried.yaml")
		require.NoError(t, os.WriteFile(profile, []byte("apiVersion: assay.internal/v1alpha1\nkind: Subject\nname: tried\nextends: profile.yaml\n"+changes), 0o600))
		p := start(t, assay(t), slices.Concat([]string{"subject", "try", profile, "-o", "json"}, plain.flags(), flags)...)
		require.Equal(t, exitCode, p.exitCode())
		var result struct{ Fields []tryout.Finding }
		require.NoError(t, json.Unmarshal(p.printed.Bytes(), &result))
		byField := map[string]tryout.Finding{}
		for _, f := range result.Fields {
			byField[f.Field] = f
		}
		for _, name := range []string{"rootPhrase", "shopPhrase", "metricsPhrase"} {
			assert.NotContains(t, p.printed.String(), plain.variables[name])
		}
		return byField
	}
	wrong := func(found map[string]tryout.Finding, want map[string]string) {
		t.Helper()
		for field, f := range found {
			assert.Equal(t, want[field] != "", f.State == tryout.Wrong, "%+v", f)
		}
		for field, pattern := range want {
			assert.Regexp(t, pattern, found[field].Saw+"\n"+found[field].Hint, field)
		}
	}

	first := try(0, "")
	require.Len(t, first, 12)
	for _, f := range first {
		assert.Equal(t, tryout.OK, f.State, "%+v", f)
	}

	rival := "apiVersion: assay.internal/v1alpha1\nkind: Subject\nname: rival\nextends: profile.yaml\ninstall: {namespaced: false}\n"
	require.NoError(t, os.WriteFile(filepath.Join(plain.dir, "rival.yaml"), []byte(rival), 0o600))
	refused := plain.start("rival.yaml", "run", "standalone", "--out", t.TempDir())
	assert.Equal(t, 3, refused.exitCode())
	assert.Contains(t, refused.said.String(), "a try of tried has left its operator and database there")

	second := try(1, `database:
  host: "{{ .Pod }}.others:27117"
  replicaSet: rs1
  name: store
  ca: {configMap: trust, key: metrics-root.pem}
  admin: {x509: {secret: client}}
  metrics: {inserts: [insertions]}
`)
	wrong(second, map[string]string{
		"database.host":       `knows shop-db-0 as shop-db-0\.peers:27117`,
		"database.replicaSet": `calls it "rs0"`,
		"database.name":       `till has readWrite on shop`,
		"database.ca":         `the issuer is in \{configMap: trust, key: root\.pem\}`,
		"database.admin":      `clients: any\.pem, dba\.pem`,
		"database.metrics":    `insertions`,
	})
	assert.Equal(t, "unchanged since it worked", second["operations.create"].Saw)
	assert.Equal(t, "unchanged since it worked", second["operations.renew"].Saw)

	wrong(try(1, "database: {application: {authSource: admin}}\n"), map[string]string{"database.application": `logged: .*till`})
	wrong(try(1, "database: {clientCertificate: null}\n"), map[string]string{"database.clientCertificate": `demands a client certificate(?s).*No SSL certificate provided`})

	wrong(try(1, `database: {members: {selector: "app=store"}}
operations: {create: {done: set.status.readyReplicas == 4}}
`, "--remove"), map[string]string{
		"database.members":  `shop-db-0 has the labels app=shop,`,
		"operations.create": `set\.status is \{.*"readyReplicas":3`,
	})

	// That this one holds too soon shows that the database was made anew. Its pods run for longer
	// than a field is waited for before they are ready, which must not make a right field look wrong.
	early := "variables: {startDelay: 35s}\noperations: {create: {done: self != null}}\n"
	wrong(try(1, early, "--remove"), map[string]string{"operations.create": `done held when 0 of 3 pods had started`})
}
