package subject

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

func (v *validator) database() {
	db := v.Database
	if objects, err := v.Objects(db.Resource, v.sample); err != nil {
		v.note("database.resource", err)
	} else if len(objects) != 1 {
		v.note("database.resource", fmt.Errorf("holds %d objects; give exactly one", len(objects)))
	}
	v.members()
	v.backupWorker()
	if !db.reachable() {
		return
	}
	v.require("database.container", db.Container)
	v.addresses()
	v.template("database.name", db.Name)
	v.key("database.ca", db.CA)
	v.certificate("database.clientCertificate", db.ClientCertificate)
	v.account("database.application", db.Application)
	v.account("database.admin", db.Admin)
	for i, name := range db.DataSecrets {
		v.template(fmt.Sprintf("database.dataSecrets[%d]", i), name)
	}
	_, err := db.RenewalPatience()
	v.note("database.renewalTimeout", err)
	if _, binds := v.Operations[sdk.OpBind]; binds {
		sample := v.sample
		sample.Params = map[string]string{"binding": "binding"}
		v.templateOn(sample, "database.bindingSecret", db.BindingSecret)
	}
	if db.Metrics != nil {
		v.metrics(*db.Metrics)
	}
}

func (v *validator) members() {
	switch db := v.Database; {
	case db.Members == nil && db.reachable():
		v.template("database.pod", db.Pod)
	case db.Members == nil:
		_, err := v.Render(db.Pod, v.sample)
		v.note("database.pod", err)
	case db.Pod != "":
		v.note("database.members", errors.New("give this or database.pod, not both"))
	case *db.Members == Members{}:
		v.note("database.members", errors.New("give a selector, owned: true, or both"))
	default:
		_, err := v.MemberSelector(v.sample)
		v.note("database.members.selector", err)
	}
}

// MemberSelector returns the selector of database.members, which picks every pod if there is none.
func (s *Subject) MemberSelector(v Values) (labels.Selector, error) {
	text, err := s.Render(s.Database.Members.Selector, v)
	if err != nil {
		return nil, err
	}
	return labels.Parse(text)
}

// memberTemplate is for one that may use the member's pod.
func (v *validator) memberTemplate(place string, t Template) {
	sample := v.sample
	sample.Pod = Pod{Name: "pod", IP: "192.0.2.1"}
	v.templateOn(sample, place, t)
}

func (v *validator) key(place string, k Key) {
	switch {
	case k.ConfigMap == "":
		v.template(place+".secret", k.Secret)
	case k.Secret == "":
		v.template(place+".configMap", k.ConfigMap)
	default:
		v.note(place, errors.New("give a secret or a configMap, not both"))
	}
	v.require(place+".key", k.Key)
}

func (v *validator) certificate(place string, c *Certificate) {
	if c != nil {
		v.template(place+".secret", c.Secret)
	}
}

func (v *validator) login(place string, l Login) {
	v.template(place+".secret", l.Secret)
	switch {
	case l.Username == "":
		v.require(place+".usernameKey", l.UsernameKey)
	case l.UsernameKey == "":
		v.template(place+".username", l.Username)
	default:
		v.note(place, errors.New("give a username or a usernameKey, not both"))
	}
	v.require(place+".passwordKey", l.PasswordKey)
}

func (v *validator) account(place string, a Account) {
	if a.X509 == nil {
		v.login(place, a.Login())
		v.onlyFor(evidence.EngineMongoDB, place+".authSource", a.AuthSource, v.template)
		return
	}
	v.certificate(place+".x509", a.X509)
	if a != (Account{X509: a.X509}) {
		v.note(place, errors.New("an x509 account is named by its certificate, and takes no other field"))
	}
}

func (v *validator) metrics(m Metrics) {
	const place = "database.metrics"
	v.memberTemplate(place+".url", m.URL)
	v.require(place+".inserts", strings.Join(m.Inserts, ""))
	v.certificate(place+".clientCertificate", m.ClientCertificate)
	if m.CA != nil {
		v.key(place+".ca", *m.CA)
	}
	switch {
	case m.BasicAuth != nil && m.BearerToken != nil:
		v.note(place, errors.New("give basicAuth or a bearerToken, not both"))
	case m.BasicAuth != nil:
		v.login(place+".basicAuth", *m.BasicAuth)
	case m.BearerToken != nil:
		v.key(place+".bearerToken", *m.BearerToken)
	}
}

func (v *validator) declarations() {
	for _, name := range slices.Sorted(maps.Keys(v.Declares)) {
		if _, known := declaration.Named(name); !known {
			v.note("declares."+name, fmt.Errorf("cannot be declared; did you mean %q? The declarations are %s",
				strictyaml.Nearest(name, declaration.Names()), strings.Join(declaration.Names(), ", ")))
		} else if strings.TrimSpace(v.Declares[name]) == "" {
			v.note("declares."+name, errors.New("give the reason, such as where the operator's manual says so"))
		}
	}
	if _, ownLayout := v.Declares[declaration.OwnBucketLayout]; ownLayout {
		v.template("database.backupKeys", v.Database.BackupKeys)
	} else if v.Database.BackupKeys != "" {
		v.note("database.backupKeys", errors.New("needs the declaration "+declaration.OwnBucketLayout))
	}
}
