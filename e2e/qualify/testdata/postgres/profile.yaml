# PostgreSQL from a StatefulSet, with no operator behind it. The starter in each pod does what one would.
apiVersion: assay.internal/v1alpha1
kind: Subject
name: plain-postgres
engine: postgres
suite: 2
sizes: [3, 4, 3]

variables:
  # These plant defects. The starter's go into defects, with spaces between: see its calls of planted.
  defects: ""
  access: hostssl all all all scram-sha-256
  applicationAttributes: ""
  settings: ""
  # The test sets these. A CA comes twice: alone, and with its private key.
  ca: ""
  caPair: ""
  nextCA: ""
  nextCAPair: ""
  adminPassword: ""
  applicationPassword: ""
  replicationPassword: ""

images:
  operator: builtin:agent
  database: builtin:postgres
  starter: starter.tar

install:
  manifests: [install.yaml]
  deployment: nobody
  container: idle
  namespaced: true

database:
  resource: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: {{ .Name }}
    spec:
      replicas: {{ .Members }}
      podManagementPolicy: Parallel
      persistentVolumeClaimRetentionPolicy:
        whenScaled: {{ if .DeleteVolumes }}Delete{{ else }}Retain{{ end }}
        whenDeleted: {{ if .DeleteVolumes }}Delete{{ else }}Retain{{ end }}
      selector:
        matchLabels: {app: shop, set: {{ .Name }}}
      template:
        metadata:
          labels: {app: shop, set: {{ .Name }}}
        spec:
          serviceAccountName: {{ .Name }}
          securityContext: {fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
          initContainers:
            - name: copy-starter
              image: {{ .Images.starter }}
              args: [/starter/starter]
              # A pod without a CPU request starves on a lab that other tests keep busy.
              resources: {requests: {cpu: 50m}}
              volumeMounts: [{name: starter, mountPath: /starter}]
          containers:
            - name: postgres
              image: {{ .Images.database }}
              command: [/starter/starter]
              resources: {requests: {cpu: 50m}}
              env:
                - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: {{ .Name }}, key: replication-password}}}
                - {name: SET, value: {{ .Name }}}
                - {name: DEFECTS, value: {{ quote .Vars.defects }}}
                - {name: ACCESS, value: {{ quote .Vars.access }}}
                - {name: APPLICATION_ATTRIBUTES, value: {{ quote .Vars.applicationAttributes }}}
                - {name: SETTINGS, value: {{ quote .Vars.settings }}}
              readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 30}
              volumeMounts: [{name: data, mountPath: /data}, {name: starter, mountPath: /starter}]
          volumes: [{name: starter, emptyDir: {}}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  members: {selector: "app=shop,set={{ .Name }}"}
  container: postgres
  service: "{{ .Name }}-rw.{{ .Namespace }}.svc:5432"
  name: shop
  ca: {configMap: "{{ .Name }}", key: ca.crt}
  application: {username: till, secret: "{{ .Name }}", passwordKey: application-password}
  admin: {username: postgres, secret: "{{ .Name }}", passwordKey: admin-password}
  metrics: {url: "http://{{ .Pod.IP }}:8080/metrics", inserts: [inserts_total]}

operations:
  create: &create
    apply: &objects |
      {{ template "resource" . }}
      ---
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ .Name }}}
      stringData:
        ca.pem: {{ quote .Vars.caPair }}
        admin-password: {{ quote .Vars.adminPassword }}
        application-password: {{ quote .Vars.applicationPassword }}
        replication-password: {{ quote .Vars.replicationPassword }}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ .Name }}}
      data: {ca.crt: {{ quote .Vars.ca }}}
      ---
      # The primary puts its own name into the selector.
      apiVersion: v1
      kind: Service
      metadata: {name: {{ .Name }}-rw}
      spec: {ports: [{port: 5432}], publishNotReadyAddresses: true, selector: {statefulset.kubernetes.io/pod-name: nobody}}
      ---
      apiVersion: coordination.k8s.io/v1
      kind: Lease
      metadata: {name: {{ .Name }}}
      ---
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: {{ .Name }}}
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: shop, set: {{ .Name }}}}}
      ---
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: {{ .Name }}}
      ---
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: {{ .Name }}}
      rules:
        - {apiGroups: ["", apps], resources: [secrets, statefulsets], verbs: [get]}
        - {apiGroups: ["", coordination.k8s.io], resources: [services, leases], verbs: [get, patch]}
      ---
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: {{ .Name }}}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Name }}}
      subjects: [{kind: ServiceAccount, name: {{ .Name }}}]
    with: &set
      set: {apiVersion: apps/v1, kind: StatefulSet, name: "{{ .Name }}"}
    done: &ready >-
      set.status.observedGeneration == set.metadata.generation && set.status.replicas == members &&
      set.status.currentRevision == set.status.updateRevision && set.status.readyReplicas == members && readyPods == members
  create-retained: *create
  delete:
    delete: *objects
    done: self == null
  scale:
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: {{ .Name }}}
      spec: {replicas: {{ .Members }}}
    with: *set
    done: *ready
  # Each starter watches the Secret.
  renew:
    patch: |
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ .Name }}}
      stringData: {renewal: "{{ .Serial }}"}
    done: self != null
  rotate-ca:
    patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ .Name }}}
      data: {ca.crt: {{ quote (print .Vars.ca .Vars.nextCA) }}}
      ---
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ .Name }}}
      stringData: {next-ca.pem: {{ quote .Vars.nextCAPair }}}
    done: self != null
  change-password:
    patch: |
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ .Name }}}
      stringData: {application-password: {{ quote .Params.password }}}
    done: self != null
  change-admin-password:
    patch: |
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ .Name }}}
      stringData: {admin-password: {{ quote .Params.password }}}
    done: self != null
