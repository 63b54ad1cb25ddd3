# MongoDB from a StatefulSet, with no operator behind it. Its names, port, Secrets, accounts and way of
# renewing all differ from the built-in subject's. The test fills in each $VARIABLE.
apiVersion: assay.internal/v1alpha1
kind: Subject
name: plain-manifests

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
          containers:
            - name: starter
              image: {{ .Images.starter }}
              env:
                - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: MEMBERS, value: "{{ .Members }}"}
              envFrom: [{secretRef: {name: logins}}]
              readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 30}
              volumeMounts: [{name: trust, mountPath: /trust}]
            - name: server
              image: {{ .Images.database }}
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
                - --tlsMode=requireTLS
                - --tlsCertificateKeyFile=/identity/server.pem
                - --tlsCAFile=/trust/root.pem
                - --tlsAllowConnectionsWithoutCertificates
                - --setParameter=diagnosticDataCollectionEnabled=false
                - --setParameter=shutdownTimeoutMillisForSignaledShutdown=1000
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: trust, mountPath: /trust}
                - {name: identity, mountPath: /identity}
          volumes: [{name: trust, secret: {secretName: trust}}, {name: identity, secret: {secretName: identity-1}}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  pod: "shop-{{ .Name }}-{{ .Ordinal }}"
  container: server
  host: "shop-{{ .Name }}-{{ .Ordinal }}.peers:27117"
  replicaSet: rs0
  name: shop
  ca: {secret: trust, key: root.pem}
  application: {secret: logins, usernameKey: SHOP_LOGIN, passwordKey: SHOP_PHRASE, authSource: shop}
  admin: {secret: logins, usernameKey: DBA_LOGIN, passwordKey: DBA_PHRASE, authSource: admin}

operations:
  create:
    apply: |
      {{ template "resource" . }}
      ---
      apiVersion: v1
      kind: Service
      metadata: {name: peers}
      spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: shop}}
      ---
      apiVersion: v1
      kind: SecretList
      items:
        - metadata: {name: logins}
          stringData: {DBA_LOGIN: dba, DBA_PHRASE: $DBA_PHRASE, SHOP_LOGIN: till, SHOP_PHRASE: $SHOP_PHRASE}
        - metadata: {name: trust}
          data: {root.pem: $ROOT}
        - metadata: {name: identity-1}
          data: {server.pem: $FIRST}
        - metadata: {name: identity-2}
          data: {server.pem: $SECOND}
    done: &ready >-
      self.status.observedGeneration == self.metadata.generation &&
      self.status.currentRevision == self.status.updateRevision &&
      self.status.readyReplicas == self.spec.replicas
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
            volumes: [{name: trust, secret: {secretName: trust}}, {name: identity, secret: {secretName: identity-2}}]
    done: *ready
