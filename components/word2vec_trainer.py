"""The `run_fn` that makes TFX's Trainer train word vectors."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tfx.components.trainer.fn_args_utils import FnArgs

from ..config import progress
from ..config.errors import InputError
from ..config.nodes import Word2VecTrainerConfig
from ..config.sections.word2vec import GATE_KEYS, Word2VecSettings
from ..formats.records.manifest import EmbeddingsManifest, EmbeddingsManifestSettings, EmbeddingsTraining
from ..formats.vectors import WordVectors
from ..models import devices
from ..models.word2vec.corpus import write_corpus
from ..models.word2vec.export import Embedder, write_projection
from ..models.word2vec.process import training_process
from ..models.word2vec.request import TrainingProgress, TrainingRequest
from ..transforms.vocabulary import Vocabulary, read_vocabulary
from .io.artifacts import checkpoint_folder, parquet_files, row_groups


def run_fn(fn_args: FnArgs) -> None:
    """Train vectors on the transformed corpus, and export them."""
    config = Word2VecTrainerConfig.model_validate(fn_args.custom_config)
    if unused_gpu := devices.unused_gpu_note():
        progress.note(unused_gpu)
    with training_process() as train:
        vocabulary = read_vocabulary(fn_args.transform_output)
        folder = checkpoint_folder(fn_args)
        request = TrainingRequest(
            settings=config.word2vec,
            seed=config.seed,
            cpu_devices=config.cpu_devices,
            corpus_words=vocabulary.total,
            folder=folder,
            tensorboard=Path(config.tensorboard) / f"word2vec-{folder.name[:8]}",
        )
        try:
            _write_training_files(request, vocabulary, fn_args.train_files)
            embedder = Embedder(fn_args.transform_output, request.settings.dim)
            pa.default_memory_pool().release_unused()  # this process only waits while the other one trains
            train(request)
        except InputError:
            shutil.rmtree(folder)  # a rerun would fail in the same way, so there is nothing to resume
            raise

    training, matrix = request.read_result()
    vectors, export = WordVectors(vocabulary.tokens, matrix), Path(fn_args.serving_model_dir)
    progress.advance(1, "exporting")
    embedder.export(vectors, export)
    write_projection(vectors, request.tensorboard)
    _manifest(config, vocabulary, training).write(export)
    shutil.rmtree(folder)
    speed = f"{training.words_per_second:,.0f} words a second"
    progress.note(f"{len(vectors.words):,} vectors from {training.epochs} epochs, at {speed}.")


def _manifest(config: Word2VecTrainerConfig, vocabulary: Vocabulary, training: TrainingProgress) -> EmbeddingsManifest:
    # The gate's keys did not shape the vectors, and some hold paths, which must not travel with an export.
    training_settings = Word2VecSettings(**config.word2vec.model_dump(exclude=GATE_KEYS))
    return EmbeddingsManifest(
        settings=EmbeddingsManifestSettings(word2vec=training_settings, lowercase=config.lowercase, seed=config.seed),
        training=EmbeddingsTraining(
            corpus_words=vocabulary.total,
            vocabulary_size=len(vocabulary.tokens),
            seconds=training.seconds,
            epochs=training.epochs,
            words_per_second=training.words_per_second,
            devices=training.devices,
            held_out_loss=training.held_out_loss,
            history=training.history,
        ),
    )


def _write_training_files(request: TrainingRequest, vocabulary: Vocabulary, train_files: list[str]) -> None:
    """Store the counts and ids that the training process reads. Raises InputError if there is nothing to learn."""
    if len(vocabulary.tokens) < 2:
        times = request.settings.min_count
        problem = f"The corpus has {vocabulary.total:,} words, and fewer than two different ones"
        if times == 1:
            raise InputError(f"{problem}. Give more text.")
        raise InputError(
            f"{problem} occur {times} times or more (word2vec.min_count) and in at least two documents. "
            "Give more text, with a document on each line, or --set word2vec.min_count=1."
        )
    np.save(request.counts_file, vocabulary.counts)
    if not write_corpus(request.corpus_file, _id_batches(train_files)):
        raise InputError(
            "No document of the corpus holds two words of the vocabulary, so no word has a context. "
            "Put a whole sentence or more on each line, or lower word2vec.min_count."
        )


def _id_batches(train_files: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The corpus in batches: concatenated ids [words], and the lengths of their documents [documents]."""
    for table in row_groups(parquet_files(train_files)):
        for ids in table["ids"].chunks:
            yield ids.flatten().to_numpy(), pc.list_value_length(ids).to_numpy()
