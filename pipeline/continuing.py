"""What `embed --from` means for a job: the version that it starts from, and the settings that it takes over."""

import hashlib
from pathlib import Path
from typing import Any, TypeVar

from ..config.errors import InputError
from ..config.job import Job
from ..config.section import Section
from ..formats.records.digests import file_digest
from ..formats.records.manifest import MANIFEST, EmbeddingsManifest
from ..formats.records.versions import version_folders
from ..serving.store import find_export

INHERITED = ("dim", "window", "negatives", "sample", "loss", "phrases", "phrase_threshold", "subwords")
FIXED = ("dim", "lowercase", "pretokenized")
"""With another value of one of these, the earlier vectors would not fit."""
SomeSection = TypeVar("SomeSection", bound=Section)


def with_inherited_settings(job: Job) -> Job:
    """The job, where each setting that shapes the space and is at its default has the earlier vectors' value."""
    if not job.start_from:
        return job
    earlier = _manifest(find_export(Path(job.start_from), "embeddings")).settings
    word2vec = earlier.word2vec.model_dump(include=set(INHERITED)) | {"pooling": earlier.pooling}
    text = earlier.model_dump(include={"lowercase", "pretokenized"})
    sections = {
        "word2vec": _inherit("word2vec", job.settings.word2vec, word2vec),
        "text": _inherit("text", job.settings.text, text),
    }
    return job.model_copy(update={"settings": job.settings.model_copy(update=sections)})


def corpus_digest(fingerprint: str, reading_settings: str) -> str:
    """What tells one run's new text from another's: the source's content, and how it is read."""
    return hashlib.sha256(f"{fingerprint} {reading_settings}".encode()).hexdigest()


def starting_version(start_from: str, corpus: str) -> Path:
    """The version to continue on the corpus with this digest.

    That is the one which `start_from` names, unless it names a workspace whose served version has just added this very
    corpus. Then it is the one before, if that is still kept, so that running a command twice adds its text once.
    """
    named = find_export(Path(start_from), "embeddings")
    continuation = _manifest(named).training.continuation
    if named != Path(start_from) and continuation and continuation.origin.corpus == corpus:
        for version in version_folders(named.parent):
            if file_digest(version / MANIFEST) == continuation.origin.manifest:
                return version
    return named


def _manifest(version: Path) -> EmbeddingsManifest:
    try:
        return EmbeddingsManifest.read(version)
    except (OSError, ValueError):
        raise InputError(
            f"{version} holds no word vectors, or their manifest is damaged. Give --from a workspace or a version that "
            "textmill embed has published."
        ) from None


def _inherit(name: str, section: SomeSection, earlier: dict[str, Any]) -> SomeSection:
    given = section.model_dump(exclude_defaults=True)
    for key in FIXED:
        if key in earlier and given.get(key, earlier[key]) != earlier[key]:
            raise InputError(
                f"{name}.{key} is {given[key]}, but the vectors of --from have {earlier[key]}, which cannot change. "
                "Leave out that setting, or leave out --from to start a new space."
            )
    return section.model_copy(update={key: value for key, value in earlier.items() if key not in given})
