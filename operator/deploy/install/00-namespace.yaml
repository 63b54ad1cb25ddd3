apiVersion: v1
kind: Namespace
metadata:
  name: assay-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
