---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: mongodbbackupplans.db.assay.internal
spec:
  group: db.assay.internal
  names:
    kind: MongoDBBackupPlan
    listKind: MongoDBBackupPlanList
    plural: mongodbbackupplans
    singular: mongodbbackupplan
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.database
      name: Database
      type: string
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.lastGoodBackup
      name: Last Good
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MongoDBBackupPlan takes backups of a database on a schedule,
          and prunes them.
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
            description: MongoDBBackupPlanSpec says when to take backups, and which
              to keep.
            properties:
              database:
                description: Database names a MongoDB in the same namespace.
                maxLength: 40
                pattern: ^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: database cannot be changed
                  rule: self == oldSelf
              keep:
                default: 7
                description: Keep is how many completed backups to keep.
                format: int32
                minimum: 1
                type: integer
              maxAge:
                description: MaxAge is the age past which a backup is pruned, unless
                  it is the last good one.
                type: string
                x-kubernetes-validations:
                - message: maxAge must be at least 1s
                  rule: duration(self) >= duration('1s')
              schedule:
                description: |-
                  Schedule is a five-field cron expression in UTC, or a descriptor such as @daily
                  or @every 6h. A leading CRON_TZ=Europe/Paris chooses another time zone.
                maxLength: 256
                minLength: 1
                type: string
              suspend:
                description: Suspend stops both new backups and pruning.
                type: boolean
            required:
            - database
            - schedule
            type: object
          status:
            description: MongoDBBackupPlanStatus is what a plan has done.
            properties:
              conditions:
                description: Conditions are Ready, Stalled and Orphaned.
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
                description: DatabaseUID is the database that the plan is for. A namesake
                  never takes its place.
                type: string
              lastGoodBackup:
                description: LastGoodBackup names the newest completed backup.
                type: string
              lastScheduled:
                description: LastScheduled is the time for which the latest backup
                  was asked.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the conditions describe.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 47 characters
          rule: size(self.metadata.name) <= 47
    served: true
    storage: true
    subresources:
      status: {}
