# An idle pod on the volume, for copying data in and for `textmill runs`, `rollback` and `clean`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: textmill-toolbox
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: textmill-toolbox
  template:
    metadata:
      labels:
        app.kubernetes.io/name: textmill-toolbox
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000  # some drivers apply it; for the others there is volume-owner.yaml
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: toolbox
          image: textmill
          command: [sleep, infinity]
          workingDir: /textmill
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: textmill, mountPath: /textmill}
      volumes:
        - name: textmill
          persistentVolumeClaim: {claimName: textmill}
