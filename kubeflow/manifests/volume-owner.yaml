# Gives a new volume to the user that the pods run as. By default Kubernetes applies fsGroup only to ReadWriteOnce volumes.
# This is the only pod that runs as root. If your namespace forbids that, have the storage class set the owner.
apiVersion: batch/v1
kind: Job
metadata:
  name: textmill-volume-owner
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        sidecar.istio.io/inject: "false"  # a sidecar would keep the job from ever ending
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: owner
          image: busybox:1.37  # not textmill's own, as a Job cannot be applied again with another tag
          workingDir: /textmill
          # An NFS server may refuse root the change, and open the folder to everyone instead.
          command: [sh, -c, 'stat -c %u:%a . | grep -Eq "^1000:|7$" || chown 1000:1000 .']
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: textmill, mountPath: /textmill}
      volumes:
        - name: textmill
          persistentVolumeClaim: {claimName: textmill}
