import os

from hypothesis import HealthCheck, settings

# Keep TensorFlow, TFDS, Beam and kfp from looking for cloud hosts, credentials or a cluster.
os.environ.update(
    NO_GCE_CHECK="true",
    GCE_METADATA_HOST="127.0.0.1:9",
    GCE_METADATA_IP="127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    KUBECONFIG=os.devnull,
    TF_CPP_MIN_LOG_LEVEL="3",
)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
