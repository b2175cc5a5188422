"""A job as the pods see it: its paths on the shared volume, and the text that carries it to them."""

import hashlib
import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import Any

from ..config.errors import InputError
from ..config.job import Job
from ..config.secrets import VARIABLE, written_secrets
from ..formats.sources import is_catalogue
from ..formats.storage import is_remote
from ..models.encoders.sources import AUTO
from ..pipeline import preflight

USUAL_MOUNT = PurePosixPath("/textmill")
SUBSTITUTED = re.compile(r"\{\{|\$\(|\$\$")
"""What Kubeflow, Argo or Kubernetes would replace in a container's arguments."""


def place(job: Job) -> Job:
    """The job as its pods see it: with a mount path and a name, and with relative paths taken from the mount."""
    preflight.check_request(job)
    _check_credentials(job)
    settings = job.settings.kubeflow
    mount = PurePosixPath(settings.mount_path) if settings.mount_path else _default_mount(PurePosixPath(job.out))
    paths = {name: _on_volume(path, mount) for name, path in parameters(job).items()}
    out = PurePosixPath(paths["out"])
    if not out.is_relative_to(mount):
        raise InputError(f"--out {out} is not on the volume, which pods mount at {mount}. Give a folder inside that.")
    name = settings.name or _default_name(job, out.relative_to(mount))
    kubeflow_settings = settings.model_copy(update={"mount_path": str(mount), "name": name})
    all_settings = job.settings.model_copy(update={"kubeflow": kubeflow_settings})
    return job.model_copy(update={**paths, "out": Path(out), "settings": all_settings})


def off_volume(job: Job) -> list[str]:
    """The source paths of a job from `place` that lie outside the volume, so that the image must hold them."""
    mount = job.settings.kubeflow.mount_path or ""
    return [path for path in job.sources.values() if path.startswith("/") and not Path(path).is_relative_to(mount)]


def parameters(job: Job) -> dict[str, str]:
    """The pipeline's run parameters with their defaults: the paths that Kubeflow's interface lets a user change."""
    return {**job.sources, "out": str(job.out)}


def encode(job: Job) -> str:
    """The job as JSON for a container's arguments, without the client's login.

    Whatever Kubeflow, Argo or Kubernetes would substitute on the way is escaped.
    """
    client_only = {"settings": {"kubeflow": {"host", "namespace", "token", "server_version", "experiment"}}}
    text = job.model_dump_json(exclude_defaults=True, exclude=client_only)
    return text.replace("$", r"\u0024").replace("{{", r"\u007b\u007b")


def decode(text: str, given: dict[str, str]) -> Job:
    """The job that `encode` wrote, with the run's parameters `given`. An empty one leaves that source out."""
    job = Job.model_validate_json(text)
    mount = PurePosixPath(job.settings.kubeflow.mount_path or USUAL_MOUNT)
    for name, path in given.items():
        if not path and name not in ("test", "validation"):
            raise InputError(f"The run's parameter `{name}` is empty. Give it a path, or compile the pipeline anew.")
    paths = {name: _on_volume(path, mount) if path else None for name, path in given.items()}
    fields: dict[str, Any] = job.model_dump() | paths
    encoder = job.settings.encoder.name
    if encoder and encoder != AUTO and Path(mount, encoder).is_dir():  # only a pod can tell it from a name on the hub
        fields["settings"]["encoder"]["name"] = str(mount / encoder)
    return place(Job.model_validate(fields))


def _default_mount(out: PurePosixPath) -> PurePosixPath:
    """Where to mount the volume so that the workspace lies on it."""
    if not out.is_absolute() or out.is_relative_to(USUAL_MOUNT):
        return USUAL_MOUNT
    return out.parent if len(out.parts) > 2 else out  # a volume cannot be mounted at /


def _on_volume(path: str, mount: PurePosixPath) -> str:
    """A path as the pods see it. URLs and catalogue names stay as they are."""
    if SUBSTITUTED.search(path):
        raise InputError(f"Kubernetes would replace a part of the path {path}. Use a name without {{{{, $( or $$.")
    return path if is_remote(path) or is_catalogue(path) else posixpath.normpath(mount / path)


def _default_name(job: Job, workspace: PurePosixPath) -> str:
    """A pipeline name that depends on the verb and the workspace alone, so a second `schedule` replaces the first."""
    readable = re.sub("[^a-z0-9]+", "-", f"{job.verb}-{workspace.name.lower()}")[:40].strip("-")
    location = f"{job.settings.kubeflow.volume}/{workspace}".encode(errors="surrogateescape")
    return f"{readable}-{hashlib.sha256(location).hexdigest()[:6]}"


def _check_credentials(job: Job) -> None:
    """Refuse Beam options that spell out a credential, as the pipeline's file would show it."""
    options = job.settings.runtime.beam_args
    if secrets := written_secrets(options):
        holds_secret = [any(secret in VARIABLE.sub("", option) for secret in secrets) for option in options]
        number = holds_secret.index(True) + 1
        raise InputError(
            f"Item {number} of runtime.beam_args holds a credential, which everyone who can see the pipeline could "
            "read. Write ${NAME} in its place, and give NAME a Kubernetes Secret in kubeflow.secrets."
        )
