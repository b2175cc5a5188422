"""Settings for running the pipeline on Kubeflow Pipelines."""

import re
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, SecretStr, field_validator

from ..section import Section

KUBERNETES_NAME = r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?"
Name = Annotated[str, Field(pattern=f"^{KUBERNETES_NAME}$", max_length=253)]
LOCAL_IMAGE = "textmill:local"


class KubeflowSettings(Section):
    host: str | None = None
    """The address of the Kubeflow Pipelines API, such as `http://localhost:8080`."""
    namespace: Name | None = None
    """Your profile's namespace, on a multi-user Kubeflow."""
    token: SecretStr | None = None
    """A bearer token for the API. By default, the environment variable TEXTMILL_KUBEFLOW_TOKEN."""
    server_version: str | None = Field(None, pattern=r"^\d+\.\d+\.\d+$")
    """Kubeflow Pipelines' version, such as `2.18.0`. By default `run` and `schedule` ask, and `compile` takes 2.5.0."""
    experiment: str = Field("textmill", min_length=1)
    """The experiment that runs are filed under."""
    name: Name | None = None
    """The name of the pipeline, its runs and its schedule. By default it is made from the verb and the workspace."""
    image: str = Field(LOCAL_IMAGE, pattern=r"^\w[\w./:@-]*$")
    """The container image, which you build from kubeflow/Dockerfile."""
    image_pull_secret: Name | None = None
    """The Kubernetes Secret with the credentials for the image's registry."""
    service_account: Name | None = None
    """The service account of the pods. By default Kubeflow chooses."""
    volume: Name = "textmill"
    """The PersistentVolumeClaim that holds the workspace."""
    mount_path: str | None = Field(None, pattern=r"^/.")
    """Where pods mount the volume. By default `/textmill`, or the folder above an `--out` that lies elsewhere."""
    cpu: str = Field("2", pattern=r"^(\d*\.)?\d+m?$")
    """Cores for each step, such as `4` or `500m`."""
    memory: str = Field("8Gi", pattern=r"^\d+([KMGT]i|[MGT])$")
    """Memory for each step, such as `16Gi`."""
    gpus: NonNegativeInt = 0
    """GPUs for each training step, for `encode` and for `teacher`. The other steps get none."""
    gpu_resource: str = Field("nvidia.com/gpu", pattern=r"^[\w.-]+/[\w.-]+$")
    """The name under which the cluster offers GPUs."""
    retries: NonNegativeInt = 2
    """How many times a step that failed or was evicted is tried again."""
    secrets: dict[str, str] = Field(default_factory=dict)
    """Environment variables to take from Kubernetes Secrets, as `{VARIABLE: secret-name/key}`."""
    lease_minutes: PositiveFloat = 30
    """How long a run keeps the workspace locked while none of its pods is running. Then another run may take it."""

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str | None) -> str | None:
        if host is not None and not re.fullmatch(r"https?://[^\s@?#]+", host):
            raise ValueError("write it as https://HOST or http://HOST:PORT, and give any credential as kubeflow.token")
        return host and host.rstrip("/")

    @field_validator("secrets")
    @classmethod
    def _check_secrets(cls, secrets: dict[str, str]) -> dict[str, str]:
        for variable, source in secrets.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", variable) or not re.fullmatch(rf"{KUBERNETES_NAME}/[\w.-]+", source):
                raise ValueError("name a Secret and its key, never the value, as in {MY_VARIABLE: my-secret/my-key}")
        return secrets
