# MongoDB from a StatefulSet, with no operator behind it. Its names, port, Secrets, accounts and way of
# renewing all differ from the built-in subject's, and it demands a certificate of every client.
apiVersion: assay.internal/v1alpha1
kind: Subject
name: plain-manifests
suite: 2
sizes: [3, 4, 3]

variables:
  tlsMode: requireTLS
  startDelay: 0s
  # The test sets these. A certificate's variable holds its private key too.
  root: ""
  metricsRoot: ""
  first: ""
  second: ""
  client: ""
  dba: ""
  metrics: ""
  rootPhrase: ""
  shopPhrase: ""
  metricsPhrase: ""

images:
  operator: builtin:agent
  database: builtin:mongod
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
      name: shop-{{ .Name }}
    spec:
      replicas: {{ .Members }}
      serviceName: peers
      podManagementPolicy: Parallel
      selector:
        matchLabels: {app: shop, set: {{ .Name }}}
      template:
        metadata:
          labels: {app: shop, set: {{ .Name }}}
        spec:
          securityContext: {fsGroup: 65532}
          # A mongod that starts while its name still leads to the old pod leaves the set, and only another member can call it back.
          initContainers:
            - name: await-name
              image: {{ .Images.starter }}
              resources: {requests: {cpu: 50m}}
              env:
                - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: AWAIT_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          containers:
            - name: starter
              image: {{ .Images.starter }}
              # A pod without a CPU request starves on a lab that other tests keep busy.
              resources: {requests: {cpu: 50m}}
              env:
                - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: MEMBERS, value: "{{ .Members }}"}
                - {name: DELAY, value: "{{ .Vars.startDelay }}"}
              envFrom: [{secretRef: {name: logins}}]
              readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 30}
              volumeMounts: [{name: trust, mountPath: /trust}, {name: identity, mountPath: /identity}]
            - name: server
              image: {{ .Images.database }}
              resources: {requests: {cpu: 50m}}
              command:
                - mongod
                - --replSet=rs0
                - --port=27117
                - --dbpath=/data
                - --bind_ip_all
                - --nounixsocket
                - --quiet
                - --oplogSize=64
                - --wiredTigerCacheSizeGB=0.25
                - --auth
                - --clusterAuthMode=x509
                - --tlsMode={{ .Vars.tlsMode }}
                - --tlsCertificateKeyFile=/identity/server.pem
                - --tlsCAFile=/trust/root.pem
                - --setParameter=diagnosticDataCollectionEnabled=false
                - --setParameter=shutdownTimeoutMillisForSignaledShutdown=1000
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: trust, mountPath: /trust}
                - {name: identity, mountPath: /identity}
          volumes: [{name: trust, configMap: {name: trust}}, {name: identity, secret: {secretName: identity-1}}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  members: {selector: "app=shop,set={{ .Name }}"}
  container: server
  host: "{{ .Pod }}.peers:27117"
  replicaSet: rs0
  name: shop
  ca: {configMap: trust, key: root.pem}
  clientCertificate: {secret: clients, certificateKey: any.pem, privateKeyKey: any.pem}
  application: {username: till, secret: logins, passwordKey: SHOP_PHRASE, authSource: shop}
  admin: {x509: {secret: clients, certificateKey: dba.pem, privateKeyKey: dba.pem}}
  metrics:
    url: "https://{{ .Pod }}.peers:9443/by-password"
    inserts: [inserts_total]
    ca: {configMap: trust, key: metrics-root.pem}
    basicAuth: {username: scraper, secret: logins, passwordKey: METRICS_PHRASE}

operations:
  create:
    apply: |
      apiVersion: v1
      kind: Service
      metadata: {name: peers}
      spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: shop}}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: trust}
      data: {root.pem: {{ quote .Vars.root }}, metrics-root.pem: {{ quote .Vars.metricsRoot }}}
      ---
      apiVersion: v1
      kind: SecretList
      items:
        - metadata: {name: logins}
          stringData: {ROOT_PHRASE: {{ quote .Vars.rootPhrase }}, SHOP_PHRASE: {{ quote .Vars.shopPhrase }}, METRICS_PHRASE: {{ quote .Vars.metricsPhrase }}}
        - metadata: {name: clients}
          stringData: {any.pem: {{ quote .Vars.client }}, dba.pem: {{ quote .Vars.dba }}}
        - metadata: {name: identity-1}
          stringData: {server.pem: {{ quote .Vars.first }}, metrics.pem: {{ quote .Vars.metrics }}}
        - metadata: {name: identity-2}
          stringData: {server.pem: {{ quote .Vars.second }}, metrics.pem: {{ quote .Vars.metrics }}}
      ---
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: shop-{{ .Name }}}
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: shop, set: {{ .Name }}}}}
      ---
      {{ template "resource" . }}
    with: &set
      set: {apiVersion: apps/v1, kind: StatefulSet, name: "shop-{{ .Name }}"}
    done: &ready >-
      set.status.observedGeneration == set.metadata.generation &&
      set.status.currentRevision == set.status.updateRevision && set.status.readyReplicas == members && readyPods == members
  # A rolling restart, as most operators renew.
  renew:
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: shop-{{ .Name }}
      spec:
        template:
          spec:
            volumes: [{name: trust, configMap: {name: trust}}, {name: identity, secret: {secretName: identity-2}}]
    with: *set
    done: *ready
