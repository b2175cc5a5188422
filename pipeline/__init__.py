"""Run textmill's pipelines from Python."""

from ..config.errors import InputError, PipelineError
from .api import embed, make_job, tfx_pipeline, train
from .result import Result

__all__ = ["InputError", "PipelineError", "Result", "embed", "make_job", "tfx_pipeline", "train"]
