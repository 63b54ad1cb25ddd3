apiVersion: v1
kind: Secret
metadata: {name: larder-login, namespace: kitchen}
stringData: {password: larder}
---
apiVersion: example.test/v1
kind: Larder
metadata:
  name: larder
  namespace: kitchen
  uid: 0c0ffee0-0000-0000-0000-000000000000
  resourceVersion: "7"
  finalizers: [example.test/sweep]
spec:
  replicas: 2
  engine: larder
  login: larder-login
  peer: {namespace: kitchen}
  banner: |
    {{ greeting }}

      indented
  storage: {storageClassName: fast, reclaimPolicy: Retain, size: 1Gi}
  backup: {storage: {deletionPolicy: Retain}}
status: {readyReplicas: 2}
