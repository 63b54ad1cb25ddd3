# Backup and restore jobs run in the operator's namespace, beside the stores' Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: assay-operator-jobs
  namespace: assay-system
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: assay-operator-jobs
  namespace: assay-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: assay-operator-jobs
subjects:
  - kind: ServiceAccount
    name: assay-operator
    namespace: assay-system
---
# The UID of kube-system names this cluster in a bucket's owner markers. On OpenShift, each namespace also says
# which user its pods may run as.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay-operator-cluster-id
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay-operator-cluster-id
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: assay-operator-cluster-id
subjects:
  - kind: ServiceAccount
    name: assay-operator
    namespace: assay-system
