"""What shapes a classifier but is not in its manifest, so that the gate can name a change to it."""

from pathlib import Path
from typing import Any

from ..config.job import WORD2VEC, Job
from ..config.sections.word2vec import GATE_KEYS


def recipe_of(job: Job, may_open_files: bool) -> dict[str, Any]:
    """By the name under which the user knows each part."""
    settings = job.settings
    recipe: dict[str, Any] = {}
    if settings.data.weight_column:
        recipe["data.weight_column"] = settings.data.weight_column
    if job.unlabelled:  # not its name or its content, since new text arrives every night
        recipe["--unlabelled"] = "given"
    if settings.export.max_size:
        recipe["--max-size"] = settings.export.max_size.human_readable(decimal=True)
    if job.trains_vectors:
        recipe["vectors"] = WORD2VEC
        changed = settings.word2vec.model_dump(mode="json", exclude_defaults=True, exclude=GATE_KEYS)
        recipe |= {f"word2vec.{key}": value for key, value in changed.items()}
    elif job.vectors and may_open_files:  # a folder's own name would change when it is moved
        recipe["vectors"] = "published embeddings" if Path(job.vectors).is_dir() else Path(job.vectors).name
    if "vectors" in recipe:
        changed = settings.vectors.model_dump(mode="json", exclude_defaults=True)
        recipe |= {f"vectors.{key}": value for key, value in changed.items()}
    return recipe
