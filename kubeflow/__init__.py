"""The pipeline on Kubeflow Pipelines 2. Only `compiler` and `client` need the `kubeflow` extra."""
