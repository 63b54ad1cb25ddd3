# A template over foreign_test.go's cacheOperator.
apiVersion: assay.internal/v1alpha1
kind: Subject
name: cache
images:
  operator: << .Image >>
  install-sidecar: builtin:agent
standIns: true
install:
  manifests: [install.yaml]
  deployment: cache
  container: manager
  args: [--group=<< .Group >>, << .Args >>]
  << .Install >>
database:
  resource: |
    apiVersion: << .Group >>/v1
    kind: Cache
    metadata: {name: {{ .Name }}}
    spec: {size: {{ .Members }}, deleteVolumes: {{ .DeleteVolumes }}}
operations:
  create:
    apply: |
      apiVersion: << .Group >>/<< if .Converts >>v1alpha1<< else >>v1<< end >>
      kind: Cache
      metadata: {name: {{ .Name }}}
      spec: {size: {{ .Members }}}
      <<- if eq .Role "ClusterRole" >>
      ---
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: cache-member}
      <<- end >>
    done: readyPods == members
  delete:
    delete: '{{ template "resource" . }}'
    done: self == null
