# A template over foreign_test.go's cacheOperator.
apiVersion: v1
kind: Namespace
metadata: {name: cache-system}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.<< .Group >>}
spec:
  group: << .Group >>
  names: {kind: Cache, plural: caches}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}
    - {name: v1alpha1, served: true, storage: false, schema: *schema}
  <<- if .Converts >>
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        caBundle: Cg==
        service: {namespace: cache-system, name: cache-webhook, path: /convert}
  <<- end >>
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: cache, namespace: cache-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: cache-member, namespace: cache-system}}
  - apiVersion: rbac.authorization.k8s.io/v1beta1
    kind: << .Role >>
    metadata: {name: << .Group >>, namespace: cache-system}
    rules:
      - {apiGroups: [<< .Group >>, apps, coordination.k8s.io], resources: ["*"], verbs: ["*"]}
      - {apiGroups: [""], resources: [persistentvolumeclaims, events], verbs: ["*"]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: << .Role >>Binding
    metadata: {name: << .Group >>, namespace: cache-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: << .Role >>, name: << .Group >>}
    subjects: [{kind: ServiceAccount, name: cache, namespace: cache-system}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: cache, namespace: cache-system}
spec: {secretName: cache-serving, dnsNames: [cache-webhook.cache-system.svc], issuerRef: {name: self-signed}}
---
apiVersion: v1
kind: Service
metadata: {name: cache-webhook, namespace: cache-system}
spec:
  selector: {app: cache}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: << .Group >>
  annotations: {cert-manager.io/inject-ca-from: cache-system/cache}
webhooks:
  - name: admit.<< .Group >>
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: cache-system, name: cache-webhook, path: /admit}
    rules:
      - {apiGroups: [<< .Group >>], apiVersions: [v1], resources: [caches], operations: [<< .Admits >>]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache, namespace: cache-system}
spec:
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      serviceAccountName: cache
      volumes: [{name: serving, secret: {secretName: cache-serving}}]
      containers:
        - name: manager
          image: registry.example/cache:1.0
          imagePullPolicy: Always
          resources: {requests: {cpu: 20m}}
          command: [/cache]
          args: [--no-such-flag]
          env: [{name: OWN_IMAGE, value: "registry.example/cache:1.0"}]
          volumeMounts: [{name: serving, mountPath: /tmp/k8s-webhook-server/serving-certs}]
        - name: sidecar
          image: registry.example/sidecar:1.0
