apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay-operator
  namespace: assay-system
---
# Namespaced resources only: with WATCH_NAMESPACE set, a RoleBinding is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay-operator
rules:
  - apiGroups: [db.assay.internal]
    resources: [mongodbs]
    verbs: [get, list, watch, patch]
  - apiGroups: [db.assay.internal]
    resources: [mongodbs/status, mongodbs/finalizers]
    verbs: [update]
  - apiGroups: [db.assay.internal]
    resources: [mongodbbindings, dnsrecords]
    verbs: [get, list, watch, patch]
  - apiGroups: [db.assay.internal]
    resources: [mongodbbindings/status, mongodbbindings/finalizers, dnsrecords/status]
    verbs: [update]
  - apiGroups: [db.assay.internal]
    resources: [mongodbbackups]
    verbs: [get, list, watch, patch, create, delete]
  - apiGroups: [db.assay.internal]
    resources: [mongodbrestores]
    verbs: [get, list, watch, patch]
  - apiGroups: [db.assay.internal]
    resources: [mongodbbackupplans]
    verbs: [get, list, watch]
  - apiGroups: [db.assay.internal]
    resources: [mongodbbackups/status, mongodbrestores/status, mongodbbackupplans/status]
    verbs: [update]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, update]
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, list, watch, create, update]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: assay-operator
subjects:
  - kind: ServiceAccount
    name: assay-operator
    namespace: assay-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: assay-operator-leader
  namespace: assay-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [assay-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: assay-operator-leader
  namespace: assay-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: assay-operator-leader
subjects:
  - kind: ServiceAccount
    name: assay-operator
    namespace: assay-system
