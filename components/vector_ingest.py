"""The component that picks a vocabulary's vectors out of a pretrained file, in Beam."""

import functools
import unicodedata
from pathlib import Path

import apache_beam as beam
import tensorflow as tf
from tfx.dsl.component.experimental.annotations import BeamComponentParameter, InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, TransformGraph
from tfx.utils import path_utils

from ..config import progress
from ..config.sections.vectors import VectorSettings
from ..formats.records.manifest import EXTRA
from ..formats.vectors.files import VectorFile
from ..formats.vectors.picking import Picked, Picker
from ..formats.vectors.subwords import Subwords
from ..transforms.vocabulary import read_vocabulary
from ..transforms.words import split_words

PART_BYTES = 64 << 20


@component(use_beam=True)
def VectorIngest(
    transform_graph: InputArtifact[TransformGraph],
    vectors: OutputArtifact[Model],
    path: Parameter[str],
    settings: Parameter[str],
    lowercase: Parameter[bool],
    fingerprint: Parameter[str],
    pretokenized: Parameter[bool] = False,
    beam_pipeline: BeamComponentParameter[beam.Pipeline] = None,
) -> None:
    """Pick the vectors of the transform's vocabulary out of the file at `path`.

    `settings` is a VectorSettings as JSON. `fingerprint` is not read: it puts the file's contents in the cache key.
    """
    wanted = read_vocabulary(transform_graph.uri).tokens
    folder = f"{path_utils.serving_model_dir(vectors.uri)}/{EXTRA}"
    options = VectorSettings.model_validate_json(settings)
    with beam_pipeline as pipeline:
        pick_vectors(pipeline, path, options, wanted, lowercase, folder, pretokenized)
    if subwords := Subwords.load(Path(path).parent):  # the file is a published version's
        subwords.save(folder)


def pick_vectors(
    pipeline: beam.Pipeline,
    path: str,
    settings: VectorSettings,
    wanted: list[str],
    lowercase: bool,
    folder: str,
    pretokenized: bool = False,
) -> None:
    """Add Beam steps that read the file's parts in parallel, and save the picked vectors in `folder`."""
    are_tokens = functools.partial(_are_tokens, pretokenized=pretokenized)
    picker = Picker(VectorFile.open(path, settings), wanted, lowercase, settings.extra_words, are_tokens)
    parts = pipeline | beam.Create(picker.source.parts(PART_BYTES)) | beam.MapTuple(picker.read)
    parts | beam.combiners.ToList() | beam.Map(_save, picker, folder)


def _are_tokens(words: list[str], pretokenized: bool) -> list[bool]:
    """Whether the tokeniser keeps each word whole."""
    first = _first_tokens(pretokenized)(tf.constant(words, tf.string)).numpy()
    return [unicodedata.normalize("NFC", token.decode()) == word for token, word in zip(first, words, strict=True)]


@functools.cache
def _first_tokens(pretokenized: bool) -> tf.types.experimental.ConcreteFunction:
    """A traced function from strings [batch] to the first token of each [batch]."""

    def first_tokens(words: tf.Tensor) -> tf.Tensor:
        return split_words(words, False, pretokenized).to_tensor(shape=[None, 1])[:, 0]

    return tf.function(first_tokens, autograph=False).get_concrete_function(tf.TensorSpec([None], tf.string))


def _save(parts: list[Picked], picker: Picker, folder: str) -> None:
    picker.merge(parts).save(folder)
    if skipped := sum(part.undecodable for part in parts):
        progress.note(f"Skipped {skipped:,} of the file's words, which are not UTF-8.")
