"""The component that copies the vectors which `embed --from` continues, so that the run no longer depends on them."""

import shutil
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

from tfx.dsl.component.experimental.annotations import OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model

from ..config.errors import InputError
from ..formats.records.digests import file_digest
from ..formats.records.manifest import MANIFEST, EmbeddingsManifest, Origin
from ..formats.vectors.space import VectorSpace
from .io.artifacts import export_folder

ORIGIN = "origin.json"


class Earlier(NamedTuple):
    """What the component leaves."""

    space: VectorSpace
    manifest: EmbeddingsManifest
    origin: Origin

    @classmethod
    def read(cls, folder: Path) -> Self:
        origin = Origin.model_validate_json((folder / ORIGIN).read_bytes())
        return cls(VectorSpace.load(folder), EmbeddingsManifest.read(folder), origin)


@component
def EarlierIngest(
    earlier: OutputArtifact[Model], path: Parameter[str], corpus_digest: Parameter[str], fingerprint: Parameter[str]
) -> None:
    """Copy the vectors of the version at `path`, with what it takes to train them further.

    `corpus_digest` is only recorded. `fingerprint` is not read: it puts the version's contents in the cache key.
    """
    version, copy = Path(path), export_folder(earlier)
    try:
        space = VectorSpace.load(version)
    except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
        raise InputError(f"The vectors in {version} are damaged ({error}). Give --from another version.") from error
    space.save(copy)
    shutil.copyfile(version / MANIFEST, copy / MANIFEST)
    (copy / ORIGIN).write_text(Origin(manifest=file_digest(version / MANIFEST), corpus=corpus_digest).model_dump_json())
