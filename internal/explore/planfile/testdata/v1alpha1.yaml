# A sample of the format as it was first released. Never change it.
apiVersion: assay.internal/v1alpha1
kind: Plan
name: rebind-stale-restart
steps:
  - operation: create
    members: 3
  - operation: bind
    params:
      binding: app
  - operation: create
fault:
  kind: stale-restart
  resource: secrets
  step: 2
  moment: done
  until: 3
explanation: |
  Live objects were deleted.
