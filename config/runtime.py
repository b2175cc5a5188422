"""Settings for where and how the pipeline runs."""

from pydantic import Field, PositiveInt

from .section import Section


class RuntimeSettings(Section):
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds initial weights, sampling and the order of batches."""
    cpu_devices: PositiveInt = 1
    """Logical CPU devices for MirroredStrategy, where there is no GPU."""
    beam_args: list[str] = Field(default_factory=list)
    """Options for every Beam step. By default Beam runs in the pipeline's own process."""
    keep_runs: PositiveInt | None = None
    """After each run, free what `textmill clean --keep N` would. By default nothing is freed."""
