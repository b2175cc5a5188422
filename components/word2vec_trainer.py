"""The `run_fn` that makes TFX's Trainer train word vectors."""

import dataclasses
import shutil
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from tfx.components.trainer.fn_args_utils import FnArgs

from ..config import progress
from ..config.errors import InputError
from ..config.nodes import Word2VecTrainerConfig
from ..config.sections.word2vec import GATE_KEYS, Word2VecSettings
from ..config.word_pattern import PHRASE_JOINER
from ..formats.records.manifest import Continuation, EmbeddingsManifest, EmbeddingsManifestSettings, EmbeddingsTraining
from ..formats.vectors import WordVectors
from ..formats.vectors.scores import ALIGNED_WORDS, alignment
from ..formats.vectors.space import Phrase, VectorSpace
from ..models import devices
from ..models.word2vec import continuing
from ..models.word2vec.corpus import EncodedCorpus, write_corpus
from ..models.word2vec.export.embedder import Embedder
from ..models.word2vec.export.projection import write_projection
from ..models.word2vec.export.spelling import with_subwords
from ..models.word2vec.process import training_process
from ..models.word2vec.request import TrainingRequest
from ..models.word2vec.schedule import default_epochs
from ..transforms.counting.phrases import read_phrases
from ..transforms.vocabulary import Vocabulary, read_vocabulary
from .earlier_ingest import Earlier
from .io.artifacts import checkpoint_folder, parquet_files, row_groups


def run_fn(fn_args: FnArgs) -> None:
    """Train vectors on the transformed corpus, and export them. `base_model` holds any vectors to continue."""
    config = Word2VecTrainerConfig.model_validate(fn_args.custom_config)
    settings, graph = _settings_to_record(config), fn_args.transform_output
    if unused_gpu := devices.unused_gpu_note():
        progress.note(unused_gpu)
    with training_process() as train:
        vocabulary = read_vocabulary(graph)
        phrases = read_phrases(graph) if config.word2vec.phrases else []
        earlier = Earlier.read(Path(fn_args.base_model)) if fn_args.base_model else None
        request = _request(config, vocabulary, earlier, checkpoint_folder(fn_args))
        try:
            known_words = set(earlier.space.vectors) if earlier else set()
            trained = _write_training_files(request, vocabulary, fn_args.train_files, known_words)
            if earlier:
                continuing.write_start(request, earlier.space, trained.tokens)
            embedder = Embedder(graph, settings)
            pa.default_memory_pool().release_unused()  # this process only waits while the other one trains
            train(request)
        except InputError:
            shutil.rmtree(request.folder)  # a rerun would fail in the same way, so there is nothing to resume
            raise

    progress.advance(1, "exporting")
    done, centres, contexts = request.read_result()
    vectors = WordVectors(trained.tokens, centres)
    trained_phrases = [pair for pair in phrases if PHRASE_JOINER.join(pair) in vectors]
    space = VectorSpace(vectors, trained.counts, contexts, weighting=None, phrases=trained_phrases)
    space = _space_to_publish(space, settings, earlier.space if earlier else None)
    training = EmbeddingsTraining(
        corpus_words=vocabulary.total,
        vocabulary_size=len(space.vectors),
        **done.model_dump(exclude={"chunks", "planned_chunks"}),
    )
    if earlier:
        training.continuation = _continuation(earlier, space, request, trained, vocabulary, phrases)
    training.notes = _notes(space, training, earlier)
    export = Path(fn_args.serving_model_dir)
    embedder.export(space, vocabulary.tokens, phrases, export)
    write_projection(space.vectors, request.tensorboard)
    EmbeddingsManifest(settings=settings, training=training).write(export)
    shutil.rmtree(request.folder)
    speed = f"{done.words_per_second:,.0f} words a second"
    progress.note(f"{len(space.vectors):,} vectors from {done.epochs} epochs, at {speed}.")


def _settings_to_record(config: Word2VecTrainerConfig) -> EmbeddingsManifestSettings:
    # The gate's keys did not shape the vectors, and some hold paths, which must not travel with an export.
    own = config.word2vec.model_dump(exclude=GATE_KEYS) | {"pooling": config.word2vec.pooling or "weighted"}
    return EmbeddingsManifestSettings(
        word2vec=Word2VecSettings(**own), lowercase=config.lowercase, pretokenized=config.pretokenized, seed=config.seed
    )


def _request(
    config: Word2VecTrainerConfig, vocabulary: Vocabulary, earlier: Earlier | None, folder: Path
) -> TrainingRequest:
    settings = config.word2vec
    if earlier and not settings.epochs:  # the many passes that a small corpus gets would fit the new text too closely
        words = max(earlier.manifest.training.largest_corpus_words, vocabulary.total)
        settings = settings.model_copy(update={"epochs": default_epochs(words)})
    return TrainingRequest(
        settings=settings,
        seed=config.seed,
        cpu_devices=config.cpu_devices,
        corpus_words=vocabulary.total,
        folder=folder,
        tensorboard=Path(config.tensorboard) / f"word2vec-{folder.name[:8]}",
    )


def _write_training_files(
    request: TrainingRequest, vocabulary: Vocabulary, train_files: list[str], known_words: Container[str] = ()
) -> Vocabulary:
    """Store the counts and ids that the training process reads, and return the words that it will train.

    A word of earlier vectors is trained however seldom it occurs. Raises InputError if there is nothing to learn.
    """
    counts, min_count = vocabulary.counts, request.settings.min_count
    if request.settings.phrases or known_words:  # the Transform counts before it joins, and not the rare known words
        counts = np.zeros_like(counts)
        for ids, _ in _id_batches(train_files):
            counts += np.bincount(ids[ids > 0] - 1, minlength=len(counts))
    fewest_uses = np.array([1 if token in known_words else min_count for token in vocabulary.tokens])
    by_count = np.argsort(-counts, kind="stable")
    places = by_count[(counts >= fewest_uses)[by_count]]
    if len(places) < 2:
        raise _too_few_words(vocabulary.total, min_count)

    new_id = np.full(len(counts) + 2, -1, np.int32)  # by the Transform's id. The last is for its -1, an unknown word
    new_id[places + 1] = np.arange(len(places))

    def renumbered() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for ids, document_ends in _id_batches(train_files):
            new_ids = new_id[ids]
            kept = np.flatnonzero(new_ids >= 0)
            yield new_ids[kept], np.diff(np.searchsorted(kept, document_ends), prepend=0)

    np.save(request.counts_file, counts[places])
    if not write_corpus(request.corpus_file, renumbered()):
        raise InputError(
            "No document of the corpus holds two words of the vocabulary, so no word has a context. "
            "Put a whole sentence or more on each line, or lower word2vec.min_count."
        )
    return Vocabulary([vocabulary.tokens[place] for place in places], counts[places], vocabulary.total)


def _id_batches(train_files: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The corpus in batches: concatenated ids [words], and where among those each document ends [documents]."""
    for table in row_groups(parquet_files(train_files)):
        for ids in table["ids"].chunks:
            yield ids.flatten().to_numpy(), ids.value_lengths().to_numpy().cumsum()


def _too_few_words(corpus_words: int, min_count: int) -> InputError:
    problem = f"The corpus has {corpus_words:,} words, and fewer than two different ones"
    if min_count == 1:
        return InputError(f"{problem}. Give more text.")
    return InputError(
        f"{problem} occur {min_count} times or more (word2vec.min_count) and in at least two documents. "
        "Give more text, with a document on each line, or --set word2vec.min_count=1."
    )


def _space_to_publish(
    trained: VectorSpace, settings: EmbeddingsManifestSettings, earlier: VectorSpace | None
) -> VectorSpace:
    """Join what the training made to any earlier space, then add the subwords and the weighting."""
    space = continuing.combine(earlier, trained) if earlier else trained
    vectors = space.vectors
    if settings.word2vec.subwords:
        is_new = earlier.vectors.exact_rows(vectors) < 0 if earlier else np.ones(len(vectors), bool)
        vectors = with_subwords(vectors, space.counts, is_new)
    weighting = continuing.carried_weighting(earlier, vectors, space.counts) if settings.pooling == "weighted" else None
    return dataclasses.replace(space, vectors=vectors, weighting=weighting)


def _continuation(
    earlier: Earlier,
    space: VectorSpace,
    request: TrainingRequest,
    trained: Vocabulary,
    vocabulary: Vocabulary,
    phrases: list[Phrase],
) -> Continuation:
    """Measure how far the new space is from the earlier one."""
    place_of = {token: place for place, token in enumerate(vocabulary.tokens)}
    places = [place_of[word] for word in trained.tokens]
    old_terms, new_terms = (one.text_terms(vocabulary.tokens, phrases)[0][places] for one in (earlier.space, space))
    return Continuation(
        origin=earlier.origin,
        earlier_corpus_words=earlier.manifest.training.largest_corpus_words,
        new_words=len(space.vectors) - len(earlier.space.vectors),
        word_cosine=alignment(earlier.space.vectors, space.vectors),
        text_cosine=continuing.text_cosine(EncodedCorpus(request.corpus_file, trained.counts), old_terms, new_terms),
    )


def _notes(space: VectorSpace, training: EmbeddingsTraining, earlier: Earlier | None) -> list[str]:
    notes = []
    if space.phrases:
        notes.append(f"{len(space.phrases):,} of the words are phrases, listed in assets.extra/phrases.txt.")
    if subwords := space.vectors.subwords:
        notes.append(f"Any other word gets a vector from {len(subwords.ngrams):,} character n-grams.")
    if earlier and (moved := training.continuation):
        old_words = len(earlier.space.vectors)
        notes.append(
            f"Continued from {old_words:,} words, and added {moved.new_words:,}. The {min(old_words, ALIGNED_WORDS):,} "
            f"commonest keep a median cosine of {moved.word_cosine:.3f} with their earlier vectors, and the texts of "
            f"this corpus {moved.text_cosine:.3f} with their earlier embeddings."
        )
    return notes
