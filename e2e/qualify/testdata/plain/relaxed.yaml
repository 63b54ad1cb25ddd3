# The same database, which also serves clients without TLS, and is described in the other ways that a profile has.
apiVersion: assay.internal/v1alpha1
kind: Subject
extends: profile.yaml
name: plain-manifests-relaxed

variables:
  tlsMode: preferTLS
declares:
  tls-optional: The till cannot speak TLS.

database:
  members: {selector: null, owned: true}
  metrics:
    url: "https://{{ .Pod }}.peers:9443/by-token"
    basicAuth: null
    bearerToken: {secret: logins, key: METRICS_PHRASE}
    clientCertificate: {secret: clients, certificateKey: any.pem, privateKeyKey: any.pem}

operations:
  delete:
    delete: '{{ template "resource" . }}'
    done: self == null
