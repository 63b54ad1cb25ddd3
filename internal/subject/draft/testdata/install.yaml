apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: larders.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Larder, plural: larders}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: []
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties: {replicas: {type: integer}}
            status:
              type: object
              properties: {readyReplicas: {type: integer}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: keeper}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: keeper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: keeper, namespace: system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: larder-operator}
spec:
  template:
    spec:
      serviceAccountName: keeper
      volumes: [{name: tls, secret: {secretName: serving}}]
      containers:
        - name: manager
          image: registry.example.test/larder-operator:1.0
          args: [--verbose]
          env:
            - {name: WATCH_NAMESPACE, value: ""}
            - {name: HELPER_IMAGE, value: "registry.example.test/larder-operator:1.0"}
          volumeMounts: [{name: tls, mountPath: /tls}]
