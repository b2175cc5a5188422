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
from ..config.sections.word2vec import GATE_KEYS
from ..formats.records.manifest import EmbeddingsManifest
from ..formats.vectors import WordVectors
from ..models.word2vec.corpus import write_corpus
from ..models.word2vec.export import Embedder, write_projection
from ..models.word2vec.process import training_process
from ..models.word2vec.request import TrainingRequest
from ..transforms.vocabulary import Vocabulary, read_vocabulary
from .io.artifacts import checkpoint_folder, parquet_files, row_groups


def run_fn(fn_args: FnArgs) -> None:
    config, export = Word2VecTrainerConfig.model_validate(fn_args.custom_config), Path(fn_args.serving_model_dir)
    with training_process() as train:
        vocabulary = read_vocabulary(fn_args.transform_output)
        folder = checkpoint_folder(fn_args)
        job = TrainingRequest(
            settings=config.word2vec,
            seed=config.seed,
            cpu_devices=config.cpu_devices,
            corpus_words=vocabulary.total,
            folder=folder,
            tensorboard=Path(config.tensorboard) / f"word2vec-{folder.name[:8]}",
        )
        try:
            _prepare(job, vocabulary, fn_args.train_files)
            embedder = Embedder(fn_args.transform_output, job.settings.dim)
            pa.default_memory_pool().release_unused()  # this process only waits while the other one trains
            train(job)
        except InputError:
            shutil.rmtree(job.folder)  # a rerun would fail in the same way, so there is nothing to resume
            raise

    facts, (table,) = job.read_checkpoint(tables=1)
    vectors = WordVectors(vocabulary.tokens, table[:-1])
    progress.advance(1, "exporting")
    embedder.export(vectors, export)
    write_projection(vectors, job.tensorboard)
    settings = job.settings.model_dump(exclude=GATE_KEYS)
    sizes = {"corpus_words": vocabulary.total, "vocabulary_size": len(vocabulary.tokens)}
    EmbeddingsManifest(
        settings={"word2vec": settings, "lowercase": config.lowercase, "seed": job.seed},
        training=sizes | facts.model_dump(exclude={"chunks"}),
    ).write(export)
    shutil.rmtree(job.folder)
    progress.note(
        f"{len(vectors.words):,} vectors from {facts.epochs} epochs, at {facts.words_per_second:,.0f} words a second."
    )


def _prepare(job: TrainingRequest, vocabulary: Vocabulary, train_files: list[str]) -> None:
    if len(vocabulary.tokens) < 2:
        times = job.settings.min_count
        raise InputError(
            f"The corpus has {vocabulary.total:,} words, and fewer than two different ones occur {times} times or more"
            f" (word2vec.min_count). Give more text{', or --set word2vec.min_count=1' if times > 1 else ''}."
        )
    np.save(job.counts_file, vocabulary.counts)
    if not write_corpus(job.corpus_file, _documents(train_files)):
        raise InputError(
            "No document of the corpus holds two words of the vocabulary, so no word has a context. "
            "Put a whole sentence or more on each line, or lower word2vec.min_count."
        )


def _documents(train_files: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for table in row_groups(parquet_files(train_files)):
        for ids in table["ids"].chunks:
            yield ids.flatten().to_numpy(), pc.list_value_length(ids).to_numpy()
