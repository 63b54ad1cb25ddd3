---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: mongodbrestores.db.assay.internal
spec:
  group: db.assay.internal
  names:
    kind: MongoDBRestore
    listKind: MongoDBRestoreList
    plural: mongodbrestores
    singular: mongodbrestore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.database
      name: Database
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MongoDBRestore loads a backup into an empty database.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: MongoDBRestoreSpec asks for a restore.
            properties:
              database:
                description: 'Database names the target: an empty MongoDB in the same
                  namespace.'
                maxLength: 40
                pattern: ^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: database cannot be changed
                  rule: self == oldSelf
              from:
                description: From says which backup to load.
                properties:
                  backup:
                    description: Backup names a MongoDBBackup in the same namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  path:
                    description: Path is the folder of a backup in the store's bucket,
                      as in a backup's status.location.path.
                    maxLength: 900
                    pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*/)+$
                    type: string
                  store:
                    description: Store is the store that Path is in; the target's
                      own if unset.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: from cannot be changed
                  rule: self == oldSelf
                - message: give exactly one of backup and path
                  rule: has(self.backup) != has(self.path)
                - message: store goes only with path
                  rule: '!has(self.store) || has(self.path)'
              inspected:
                default: false
                description: Inspected is set by whoever has looked at the loaded
                  data, and lets applications in.
                type: boolean
                x-kubernetes-validations:
                - message: inspected cannot be taken back
                  rule: self || !oldSelf
            required:
            - database
            - from
            type: object
          status:
            description: Progress is the part of their status that backups and restores
              share.
            properties:
              attempt:
                description: Attempt counts the jobs, from 1.
                format: int32
                type: integer
              completedAt:
                description: CompletedAt is when the archive was stored, or loaded.
                format: date-time
                type: string
              conditions:
                description: Conditions are Ready, Stalled and, for a backup, Orphaned.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              databaseUID:
                description: DatabaseUID is the database that the work is for. A namesake
                  never takes its place.
                type: string
              failures:
                description: Failures counts the jobs that failed and were followed
                  by another.
                format: int32
                type: integer
              location:
                description: Location is the folder of the archive and its manifest.
                properties:
                  bucket:
                    description: Bucket is the bucket that the store named when the
                      folder was made.
                    type: string
                  path:
                    description: Path is the folder's whole key prefix, and ends in
                      a slash.
                    type: string
                  store:
                    description: Store names a Secret in the operator's namespace.
                    type: string
                required:
                - bucket
                - path
                - store
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the conditions describe.
                format: int64
                type: integer
              phase:
                description: Phase is Pending, Running, AwaitingInspection, Completed
                  or Failed.
                type: string
              sha256:
                description: SHA256 is the archive's hash, in hexadecimal.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters
          rule: size(self.metadata.name) <= 63
        - message: inspected can be set only once the phase is AwaitingInspection
          optionalOldSelf: true
          rule: '!self.spec.inspected || (oldSelf.hasValue() && (oldSelf.value().spec.inspected
            || (has(oldSelf.value().status) && has(oldSelf.value().status.completedAt))))'
    served: true
    storage: true
    subresources:
      status: {}
