# Holds the data and the workspace. Its storage class must give ReadWriteMany and file locks, as NFSv4 and CephFS do.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: textmill
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
