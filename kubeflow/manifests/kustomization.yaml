apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - volume-owner.yaml
  - serving.yaml
  - toolbox.yaml
images:
  # Name the image that you built from kubeflow/Dockerfile.
  - name: textmill
    newName: textmill
    newTag: local
