"""A job as the pods see it: its paths on the shared volume, and the text that carries it to them."""

import hashlib
import posixpath
import re
from pathlib import Path, PurePosixPath

from ..config.errors import InputError
from ..config.job import Job
from ..config.secrets import VARIABLE, written_secrets
from ..formats.sources import is_catalogue
from ..formats.storage import is_remote
from ..pipeline import preflight

USUAL_MOUNT = PurePosixPath("/textmill")
SUBSTITUTED = re.compile(r"\{\{|\$\(|\$\$")
"""What Kubeflow, Argo or Kubernetes would replace in a container's arguments."""


def place(job: Job) -> Job:
    """Settle the mount path and the name, and take relative paths from the volume's root."""
    preflight.check_request(job)
    _check_credentials(job)
    settings, out = job.settings.kubeflow, PurePosixPath(job.out)
    mount = PurePosixPath(settings.mount_path) if settings.mount_path else _mount_for(out)
    paths = {name: _on_volume(path, mount) for name, path in {**job.sources, "out": str(out)}.items()}
    out = PurePosixPath(paths["out"])
    if not out.is_relative_to(mount):
        raise InputError(f"--out {out} is not on the volume, which pods mount at {mount}. Give a folder inside that.")
    settled = {"mount_path": str(mount), "name": settings.name or _name(job, out.relative_to(mount))}
    all_settings = job.settings.model_copy(update={"kubeflow": settings.model_copy(update=settled)})
    return job.model_copy(update={**paths, "out": Path(out), "settings": all_settings})


def off_volume(job: Job) -> list[str]:
    """The paths of a placed job that pods find only if the image holds them."""
    mount = job.settings.kubeflow.mount_path or ""
    return [path for path in job.sources.values() if path.startswith("/") and not Path(path).is_relative_to(mount)]


def parameters(job: Job) -> dict[str, str]:
    """What a run may be given anew in Kubeflow's interface."""
    return {**job.sources, "out": str(job.out)}


def encode(job: Job) -> str:
    """JSON that survives every substitution on its way, with nothing of how the client logs in."""
    client_only = {"settings": {"kubeflow": {"host", "namespace", "token", "experiment"}}}
    text = job.model_dump_json(exclude_defaults=True, exclude=client_only)
    return text.replace("$", r"\u0024").replace("{{", r"\u007b\u007b")


def decode(text: str, given: dict[str, str]) -> Job:
    """`given` holds the run's parameters. An empty one means that the source is left out."""
    job = Job.model_validate_json(text)
    mount = PurePosixPath(job.settings.kubeflow.mount_path or USUAL_MOUNT)
    for name, path in given.items():
        if not path and name not in ("test", "validation"):
            raise InputError(f"The run's parameter `{name}` is empty. Give it a path, or compile the pipeline anew.")
    paths = {name: _on_volume(path, mount) if path else None for name, path in given.items()}
    return place(Job.model_validate(job.model_dump() | paths))


def _mount_for(out: PurePosixPath) -> PurePosixPath:
    if not out.is_absolute() or out.is_relative_to(USUAL_MOUNT):
        return USUAL_MOUNT
    return out.parent if len(out.parts) > 2 else out


def _on_volume(path: str, mount: PurePosixPath) -> str:
    if SUBSTITUTED.search(path):
        raise InputError(f"Kubernetes would replace a part of the path {path}. Use a name without {{{{, $( or $$.")
    return path if is_remote(path) or is_catalogue(path) else posixpath.normpath(mount / path)


def _name(job: Job, workspace: PurePosixPath) -> str:
    """The same for the same verb and workspace, so that a second `schedule` replaces the first."""
    readable = re.sub("[^a-z0-9]+", "-", f"{job.verb}-{workspace.name.lower()}")[:40].strip("-")
    place = f"{job.settings.kubeflow.volume}/{workspace}".encode(errors="surrogateescape")
    return f"{readable}-{hashlib.sha256(place).hexdigest()[:6]}"


def _check_credentials(job: Job) -> None:
    options = job.settings.runtime.beam_args
    if secrets := written_secrets(options):
        place = next(at for at, option in enumerate(options, 1) if any(s in VARIABLE.sub("", option) for s in secrets))
        raise InputError(
            f"Item {place} of runtime.beam_args holds a credential, which everyone who can see the pipeline could "
            "read. Write ${NAME} in its place, and give NAME a Kubernetes Secret in kubeflow.secrets."
        )
