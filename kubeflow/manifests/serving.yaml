# Serves what `--out workspace` publishes. The server polls its folder and moves to each new version by itself.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: textmill-serving
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: textmill-serving
  template:
    metadata:
      labels:
        app.kubernetes.io/name: textmill-serving
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: tensorflow/serving:2.19.1
          command: [tensorflow_model_server]
          # Not serving/models.config, whose paths are those of the pipeline's pods.
          args:
            - --model_name=classifier
            - --model_base_path=/models/workspace/serving/classifier
            - --port=8500
            - --rest_api_port=8501
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          # The ports open only once a first version is published, which may take a day.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 5
            failureThreshold: 17280
          readinessProbe:
            httpGet: {path: /v1/models/classifier, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 20
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}  # two versions are loaded while one replaces the other
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # With a subPath, Kubernetes would create the workspace's folders as root before the first run.
            - {name: textmill, mountPath: /models, readOnly: true}
      volumes:
        - name: textmill
          persistentVolumeClaim: {claimName: textmill, readOnly: true}
---
apiVersion: v1
kind: Service
metadata:
  name: textmill-serving
spec:
  selector:
    app.kubernetes.io/name: textmill-serving
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: http, port: 8501, targetPort: http}
