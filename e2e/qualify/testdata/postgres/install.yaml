# A profile must name a Deployment. This one does nothing, and has no access to anything.
apiVersion: apps/v1
kind: Deployment
metadata: {name: nobody}
spec:
  selector:
    matchLabels: {app: nobody}
  template:
    metadata:
      labels: {app: nobody}
    spec:
      automountServiceAccountToken: false
      containers:
        - {name: idle, image: replaced, resources: {requests: {cpu: 10m}}}
