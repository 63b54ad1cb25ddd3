---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: mongodbs.db.assay.internal
spec:
  group: db.assay.internal
  names:
    kind: MongoDB
    listKind: MongoDBList
    plural: mongodbs
    singular: mongodb
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.members
      name: Members
      type: integer
    - jsonPath: .status.readyMembers
      name: Healthy
      type: integer
    - jsonPath: .status.primary
      name: Primary
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: MongoDB is a replica set with TLS and authentication.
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
            description: MongoDBSpec is the replica set that is wanted.
            properties:
              backup:
                description: Backup is needed to back the database up, and to restore
                  into it.
                properties:
                  deletionPolicy:
                    default: Retain
                    description: |-
                      DeletionPolicy says what becomes of the archives when their MongoDBBackup, the
                      database or its namespace is deleted.
                    enum:
                    - Retain
                    - Delete
                    type: string
                  resources:
                    description: Resources are those of each backup and restore job.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  store:
                    description: Store names a Secret in the operator's namespace
                      that describes an S3 bucket.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  timeout:
                    default: 24h
                    description: Timeout is how long one job may take.
                    type: string
                    x-kubernetes-validations:
                    - message: timeout must be at least 1s
                      rule: duration(self) >= duration('1s')
                required:
                - store
                type: object
              database:
                default: app
                description: Database is the one database that the application account
                  may use.
                maxLength: 63
                pattern: ^[A-Za-z0-9_-]+$
                type: string
                x-kubernetes-validations:
                - message: admin, local and config belong to MongoDB
                  rule: '!(self.lowerAscii() in [''admin'', ''local'', ''config''])'
                - message: database cannot be changed
                  rule: self == oldSelf
              featureCompatibilityVersion:
                description: |-
                  FeatureCompatibilityVersion, such as "7.0", is how far the operator raises MongoDB's
                  setting of that name. If unset, the setting follows each upgrade of Image, after
                  which the older image cannot read the data. The operator never lowers it.
                pattern: ^[1-9][0-9]?\.[0-9]{1,2}$
                type: string
              image:
                description: Image has mongod on its PATH. Changing it restarts the
                  members one at a time.
                maxLength: 512
                pattern: ^\S+$
                type: string
              imagePullSecrets:
                description: ImagePullSecrets are used to pull the images of a member's
                  pod.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
                x-kubernetes-list-type: atomic
              members:
                description: Members is the number of voting, data-bearing members.
                enum:
                - 1
                - 3
                - 5
                - 7
                format: int32
                type: integer
              resources:
                description: Resources are those of each member. Changing them restarts
                  the members one at a time.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              storage:
                default: {}
                description: Storage describes each member's volume.
                properties:
                  adoptFrom:
                    description: |-
                      AdoptFrom is the UID of a deleted database of the same name, whose retained
                      claims this one takes over, with their data.
                    pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                    type: string
                  deletionPolicy:
                    default: Retain
                    description: |-
                      DeletionPolicy says what becomes of a claim when its member is removed or
                      the database is deleted.
                    enum:
                    - Retain
                    - Delete
                    type: string
                  size:
                    default: 1Gi
                    description: |-
                      Size is the capacity that each claim asks for, in Mi, Gi or Ti. It can be raised
                      where the storage class allows expansion, and lowered only as far as status.storageSize.
                    maxLength: 8
                    pattern: ^[1-9][0-9]*(Mi|Gi|Ti)$
                    type: string
                    x-kubernetes-validations:
                    - message: size must be at least 512Mi
                      rule: quantity(self).compareTo(quantity('512Mi')) >= 0
                  storageClassName:
                    description: StorageClassName is the class of the claims; the
                      cluster's default if unset.
                    maxLength: 253
                    type: string
                type: object
                x-kubernetes-validations:
                - message: storageClassName cannot be changed
                  rule: has(self.storageClassName) == has(oldSelf.storageClassName)
                    && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)
              tls:
                default: {}
                description: TLS says where certificates come from. TLS cannot be
                  turned off.
                properties:
                  caGeneration:
                    default: 0
                    description: CAGeneration is raised to ask for a new CA, with
                      a new key and subject.
                    format: int64
                    minimum: 0
                    type: integer
                    x-kubernetes-validations:
                    - message: caGeneration cannot go down
                      rule: self >= oldSelf
                  caOverlap:
                    default: 168h
                    description: CAOverlap is how long after a rotation clients that
                      trust only the old CA still connect.
                    type: string
                    x-kubernetes-validations:
                    - message: caOverlap must be between 1s and 8760h
                      rule: duration(self) >= duration('1s') && duration(self) <=
                        duration('8760h')
                  duration:
                    default: 2160h
                    description: Duration is the lifetime of a member certificate.
                    type: string
                    x-kubernetes-validations:
                    - message: duration must be between 1h and 8760h
                      rule: duration(self) >= duration('1h') && duration(self) <=
                        duration('8760h')
                  leafGeneration:
                    default: 0
                    description: LeafGeneration is raised to ask for a new member
                      certificate.
                    format: int64
                    minimum: 0
                    type: integer
                    x-kubernetes-validations:
                    - message: leafGeneration cannot go down
                      rule: self >= oldSelf
                  renewBefore:
                    description: |-
                      RenewBefore is how long before its expiry a member certificate is renewed;
                      a third of Duration if unset.
                    type: string
                    x-kubernetes-validations:
                    - message: renewBefore must be at least 5m
                      rule: duration(self) >= duration('5m')
                  secretName:
                    description: SecretName names a Secret with tls.crt, tls.key and
                      ca.crt, as cert-manager writes it.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: a database cannot move between a managed CA and a supplied
                    Secret
                  rule: has(self.secretName) == has(oldSelf.secretName)
                - message: leafGeneration and caGeneration apply only to a managed
                    CA; renew a supplied Secret at its issuer
                  rule: '!has(self.secretName) || (self.leafGeneration == 0 && self.caGeneration
                    == 0)'
                - message: renewBefore must be at least 10s shorter than duration
                  rule: '!has(self.renewBefore) || duration(self.renewBefore) + duration(''10s'')
                    <= duration(self.duration)'
            required:
            - image
            - members
            type: object
          status:
            description: MongoDBStatus is what the operator last observed.
            properties:
              accountsVersion:
                description: AccountsVersion identifies the versions of the account
                  Secrets that are in effect.
                type: string
              backup:
                description: Backup is where the database's backups are.
                properties:
                  bucket:
                    description: Bucket is the bucket that the store named when the
                      folder was made.
                    type: string
                  deletionPolicy:
                    description: DeletionPolicy is the policy that the owner marker
                      is known to hold.
                    enum:
                    - Retain
                    - Delete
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
              conditions:
                description: Conditions are Ready, Available and Stalled.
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
              engineVersion:
                description: |-
                  EngineVersion is the release series of MongoDB, such as "8.0", that every member
                  ran when the last upgrade was complete.
                type: string
              featureCompatibilityVersion:
                description: FeatureCompatibilityVersion is MongoDB's setting of that
                  name.
                type: string
              fence:
                description: Fence is set while a restore keeps applications out.
                properties:
                  closed:
                    description: Closed says that the application account is gone.
                    type: boolean
                  loading:
                    description: |-
                      Loading says that the database was seen empty behind the closed fence, so all
                      that it holds now comes from a restore.
                    type: boolean
                  restore:
                    description: Restore names the MongoDBRestore that holds the fence.
                    type: string
                  restoreUID:
                    description: RestoreUID is its UID.
                    type: string
                required:
                - restore
                - restoreUID
                type: object
              initialized:
                description: |-
                  Initialized records that the replica set has had a primary. From then on the
                  operator never starts a new, empty set in its place.
                type: boolean
              members:
                description: Members is the number of members in the replica set's
                  configuration.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  the conditions describe.
                format: int64
                type: integer
              primary:
                description: Primary is the name of the primary's pod.
                type: string
              readyMembers:
                description: ReadyMembers is the number of them that are a healthy
                  primary or secondary.
                format: int32
                type: integer
              storageSize:
                description: StorageSize is the most that a member's claim asks for.
                maxLength: 32
                type: string
              tls:
                description: TLS describes the latest certificate that every member
                  was seen to serve.
                properties:
                  caGeneration:
                    description: CAGeneration is the spec.tls.caGeneration that it
                      satisfies.
                    format: int64
                    type: integer
                  fingerprint:
                    description: Fingerprint is the SHA-256 of the certificate.
                    type: string
                  leafGeneration:
                    description: LeafGeneration is the spec.tls.leafGeneration that
                      it satisfies.
                    format: int64
                    type: integer
                  notAfter:
                    description: NotAfter is when it expires.
                    format: date-time
                    type: string
                  overlapUntil:
                    description: OverlapUntil is when trust in the previous CA ends.
                    format: date-time
                    type: string
                required:
                - caGeneration
                - fingerprint
                - leafGeneration
                - notAfter
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must start with a letter and have at most 40 lower-case
            letters, digits and hyphens
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
        - message: spec.backup cannot be removed, nor its store changed, once the
            database has a prefix there
          rule: '!has(oldSelf.status) || !has(oldSelf.status.backup) || (has(self.spec.backup)
            && self.spec.backup.store == oldSelf.status.backup.store)'
        - message: spec.storage.size cannot go below what the claims ask for
          rule: quantity(self.spec.storage.size).compareTo(quantity(oldSelf.spec.storage.size))
            >= 0 || (has(oldSelf.status) && has(oldSelf.status.storageSize) && quantity(self.spec.storage.size).compareTo(quantity(oldSelf.status.storageSize))
            >= 0)
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.members
        statusReplicasPath: .status.members
      status: {}
