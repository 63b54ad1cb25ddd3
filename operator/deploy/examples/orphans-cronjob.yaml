# A daily, read-only 'assay orphans'. The Job fails when there are orphans, and its log lists them.
# Set the image first: see docs/reference/orphans.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay-orphans
  namespace: assay-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay-orphans
rules:
  - apiGroups: [db.assay.internal]
    resources: [mongodbs, mongodbbackups, mongodbbackupplans, dnsrecords]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay-orphans
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: assay-orphans
subjects:
  - kind: ServiceAccount
    name: assay-orphans
    namespace: assay-system
---
# The Secrets that describe stores and zones. Their keys can write, so guard this account as you do the operator's.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: assay-orphans
  namespace: assay-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: assay-orphans
  namespace: assay-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: assay-orphans
subjects:
  - kind: ServiceAccount
    name: assay-orphans
    namespace: assay-system
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: assay-orphans
  namespace: assay-system
spec:
  schedule: "17 4 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        spec:
          serviceAccountName: assay-orphans
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532 # leave this out on OpenShift, which chooses the user
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: orphans
              image: assay:set-this
              args: [orphans, --in-cluster, --operator-namespace, $(NAMESPACE)]
              env:
                - name: NAMESPACE
                  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
              resources:
                requests: {cpu: 10m, memory: 64Mi}
                limits: {memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
