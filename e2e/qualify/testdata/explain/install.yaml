# An operator that does nothing. The test may put a command in the place of the comment.
apiVersion: apps/v1
kind: Deployment
metadata: {name: assay-operator}
spec:
  selector:
    matchLabels: {app: broken}
  template:
    metadata:
      labels: {app: broken}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: program, configMap: {name: program, defaultMode: 0755}}]
      containers:
        - name: operator
          image: replaced
          resources: {requests: {cpu: 10m}}
          volumeMounts: [{name: program, mountPath: /program}]
          # CONTAINER
---
apiVersion: v1
kind: ConfigMap
metadata: {name: program}
data: {garbled: not a program}
