apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.example.test}
spec:
  group: example.test
  names: {kind: Store}
  versions:
    - {name: v1alpha1, served: false}
    - {name: v2, served: true}
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              required: [size, mode]
              properties:
                size: {type: integer, format: int32, maximum: 7}
                ratio: {type: number}
                mode: {type: string, enum: [Fast, Safe], default: Safe}
                version: {type: string, pattern: '^\d'}
                port: {x-kubernetes-int-or-string: true}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: object, properties: {a: {type: boolean}}}}}
                any: {type: object, additionalProperties: true}
                freeList: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}
                groups: {type: object, additionalProperties: {type: object, properties: {size: {type: integer}}}}
                users: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}
                embedded: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}
            status:
              type: object
              properties:
                ready: {type: integer}
                phase: {type: string, enum: [Running, Failed]}
                conditions: {type: array, items: {type: object, properties: {type: {type: string}, status: {type: string}}}}
