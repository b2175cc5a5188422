"""Settings for where and how the pipeline runs."""

from pydantic import Field, PositiveInt

from ..section import Section


class RuntimeSettings(Section):
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds initial weights, sampling and the order of batches."""
    cpu_devices: PositiveInt = 1
    """Logical CPU devices for MirroredStrategy, where there is no GPU."""
    beam_args: list[str] = Field(default_factory=list)
    """Options for every Beam step. By default Beam runs in the pipeline's own process. `${NAME}` stands for an
    environment variable, which is the way to give a credential."""
    artifact_root: str | None = Field(None, min_length=1)
    """Where Beam's workers read and write artifacts if they cannot see the workspace: a folder that they share with
    the pipeline's process, or an address such as `s3://bucket/folder`."""
    keep_runs: PositiveInt | None = None
    """After each run, free what `textmill clean --keep N` would. By default nothing is freed."""
