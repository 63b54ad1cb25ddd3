apiVersion: assay.internal/v1alpha1
kind: Subject
extends: builtin:operator
database:
  pod: null
  members: {owned: true}
  host: "{{ .Pod }}.{{ .Name }}.{{ .Namespace }}.svc.cluster.local:27017"
