apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay-operator
  namespace: assay-system
  labels:
    app.kubernetes.io/name: assay-operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: assay-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: assay-operator
    spec:
      serviceAccountName: assay-operator
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        # On OpenShift, which chooses the user, leave out these two.
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: assay.internal/assay-operator:dev
          env:
            # Members copy their helper from this image. Keep it equal to the one above.
            - name: OPERATOR_IMAGE
              value: assay.internal/assay-operator:dev
            # Empty means all namespaces.
            - name: WATCH_NAMESPACE
              value: ""
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
