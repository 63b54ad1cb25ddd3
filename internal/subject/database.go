package subject

import "time"

// Database says what a database of this operator looks like. Only Resource is required.
type Database struct {
	Resource    Template `yaml:"resource" json:"resource" jsonschema:"The custom resource. Other templates include it as the template named resource."`
	Pod         Template `yaml:"pod" json:"pod,omitempty" jsonschema:"The name of the pod of member .Ordinal. Give this or members."`
	Members     *Members `yaml:"members" json:"members,omitempty" jsonschema:"How to find the members' pods, where their names cannot be foretold."`
	Container   string   `yaml:"container" json:"container,omitempty" jsonschema:"The container that runs the database."`
	Host        Template `yaml:"host" json:"host,omitempty" jsonschema:"For MongoDB: host and port of member .Ordinal, whose pod is .Pod, as the replica set names it."`
	ReplicaSet  Template `yaml:"replicaSet" json:"replicaSet,omitempty" jsonschema:"For MongoDB: the name of the replica set."`
	Name        Template `yaml:"name" json:"name,omitempty" jsonschema:"The application's database."`
	CA          Key      `yaml:"ca" json:"ca,omitzero" jsonschema:"The PEM bundle that clients are told to trust."`
	Application Account  `yaml:"application" json:"application,omitzero" jsonschema:"The account that applications get."`
	Admin       Account  `yaml:"admin" json:"admin,omitzero" jsonschema:"A PostgreSQL superuser, or a MongoDB account with the role root. Assay reads the replica set's status and configuration and forces elections. For recovery it also reads and writes data, creates and modifies collections and indexes, drops the application's database, and creates, updates and lists users."`
	Metrics     *Metrics `yaml:"metrics" json:"metrics,omitempty"`

	Service Template `yaml:"service" json:"service,omitempty" jsonschema:"For PostgreSQL: host and port of the read-write Service. Every member's certificate must be valid for that host."`
	Port    int      `yaml:"port" json:"port,omitempty" jsonschema:"For PostgreSQL: the port on which a member's pod listens. The default is 5432."`

	ClientCertificate *Certificate `yaml:"clientCertificate" json:"clientCertificate,omitempty" jsonschema:"What clients present, where members demand a certificate. An x509 account presents its own."`

	DataSecrets    []Template `yaml:"dataSecrets" json:"dataSecrets,omitempty" jsonschema:"The Secrets that a user must keep to use retained data again. Assay copies them before a delete, and puts them back before create-retained."`
	RenewalTimeout string     `yaml:"renewalTimeout" json:"renewalTimeout,omitempty" jsonschema:"How long the members of a database from create-short-lived may serve one certificate, such as 90s. The default is 2m."`

	BindingSecret Template `yaml:"bindingSecret" json:"bindingSecret,omitempty" jsonschema:"The Secret that the operation bind makes for .Params.binding, with the entries type, uri, and certificates or ca.crt."`
	BackupKeys    Template `yaml:"backupKeys" json:"backupKeys,omitempty" jsonschema:"With the declaration own-bucket-layout: text that the keys of this database's backups hold, and that no other database's keys hold unless it has the same name."`

	BackupWorker *BackupWorker `yaml:"backupWorker" json:"backupWorker,omitempty" jsonschema:"Where a backup's work runs: in a Job, a bare pod, or a sidecar of the members. The scenario recovery kills it during an upload."`
}

// RenewalPatience is how long members may serve one short-lived certificate.
func (d Database) RenewalPatience() (time.Duration, error) {
	return duration(d.RenewalTimeout, defaultTimeout)
}

// Members picks a database's pods. A pod must meet all that is given, and have the database's container.
type Members struct {
	Selector Template `yaml:"selector" json:"selector,omitempty" jsonschema:"A label selector, written as for kubectl."`
	Owned    bool     `yaml:"owned" json:"owned,omitempty" jsonschema:"True for the pods that the custom resource owns, directly or through other objects."`
}

// Key is one value of a Secret or a ConfigMap in the database's namespace.
type Key struct {
	Secret    Template `yaml:"secret" json:"secret,omitempty"`
	ConfigMap Template `yaml:"configMap" json:"configMap,omitempty" jsonschema:"A ConfigMap, in place of a Secret."`
	Key       string   `yaml:"key" json:"key"`
}

// Certificate says where a client's PEM certificate and private key are.
type Certificate struct {
	Secret         Template `yaml:"secret" json:"secret"`
	CertificateKey string   `yaml:"certificateKey" json:"certificateKey,omitempty" jsonschema:"The default is tls.crt."`
	PrivateKeyKey  string   `yaml:"privateKeyKey" json:"privateKeyKey,omitempty" jsonschema:"The default is tls.key. It may be the same as certificateKey."`
}

// Login says where a user name and a password are.
type Login struct {
	Secret      Template `yaml:"secret" json:"secret"`
	Username    Template `yaml:"username" json:"username,omitempty" jsonschema:"The user name as text, in place of usernameKey."`
	UsernameKey string   `yaml:"usernameKey" json:"usernameKey,omitempty"`
	PasswordKey string   `yaml:"passwordKey" json:"passwordKey"`
}

// Account says where an account's credentials are: a password for SCRAM, or else X509.
type Account struct {
	Secret      Template     `yaml:"secret" json:"secret,omitempty"`
	Username    Template     `yaml:"username" json:"username,omitempty" jsonschema:"The user name as text, in place of usernameKey."`
	UsernameKey string       `yaml:"usernameKey" json:"usernameKey,omitempty"`
	PasswordKey string       `yaml:"passwordKey" json:"passwordKey,omitempty"`
	AuthSource  Template     `yaml:"authSource" json:"authSource,omitempty" jsonschema:"For MongoDB: the database in which the account is defined."`
	X509        *Certificate `yaml:"x509" json:"x509,omitempty" jsonschema:"The certificate of an account that logs in with one, in place of all the other fields."`
}

// Login returns where the account's user name and password are.
func (a Account) Login() Login {
	return Login{Secret: a.Secret, Username: a.Username, UsernameKey: a.UsernameKey, PasswordKey: a.PasswordKey}
}

// Metrics says where a member's Prometheus metrics are.
type Metrics struct {
	URL     Template          `yaml:"url" json:"url" jsonschema:"The metrics of member .Ordinal, whose pod is .Pod."`
	Inserts []string          `yaml:"inserts" json:"inserts" jsonschema:"Counters whose sum grows with each document that the member inserts or replicates."`
	Labels  map[string]string `yaml:"labels" json:"labels,omitempty" jsonschema:"Labels that a series must have to count."`

	CA                *Key         `yaml:"ca" json:"ca,omitempty" jsonschema:"The PEM bundle to trust. The default is database.ca."`
	ClientCertificate *Certificate `yaml:"clientCertificate" json:"clientCertificate,omitempty" jsonschema:"What to present to the metrics' server."`
	BasicAuth         *Login       `yaml:"basicAuth" json:"basicAuth,omitempty"`
	BearerToken       *Key         `yaml:"bearerToken" json:"bearerToken,omitempty"`
}
