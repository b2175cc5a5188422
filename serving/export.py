"""An export of either kind, loaded into this process's TensorFlow, and the batches in which to give it texts."""

import importlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..config.errors import InputError
from ..config.processes.hardware import usable_cpus
from ..formats.records.manifest import Manifest
from .store import check_no_pattern

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_TEXTS, BATCH_BYTES = 512, 1 << 15
"""Small enough for a batch's n-grams to stay in a core's cache."""
MOST_THREADS = 8
STREAMED_NUMBERS = 2_000_000
"""The most scores, or numbers of embeddings, that `streamed` gives at a time."""

Answer = TypeVar("Answer")


def read_manifest(export: Path) -> Manifest:
    try:
        return Manifest.read(export)
    except FileNotFoundError:
        raise InputError(f"{export} is not a textmill export: it has no assets.extra/manifest.json.") from None


def prepare_to_load(export: Path) -> Manifest:
    """Check an export's folder, register the ops that it needs, and return its manifest."""
    manifest = read_manifest(export)
    check_no_pattern(export)
    if manifest.needs_text_ops:
        importlib.import_module("tensorflow_text")
    return manifest


class LoadedExport:
    """Runs an export's default signature. Several threads may call it at once."""

    def __init__(self, export: Path) -> None:
        self.manifest = prepare_to_load(export)
        import tensorflow as tf

        self._model = tf.saved_model.load(str(export))  # owns the variables
        self._signature = self._model.signatures["serving_default"]

    def __call__(self, texts: Sequence[bytes]) -> dict[str, Any]:
        """The outputs by name, each a tensor [texts, ...]."""
        import tensorflow as tf

        return self._signature(text=tf.constant(texts, tf.string))

    @property
    def is_cascade(self) -> bool:
        return hasattr(self._model, "scores_at_cut")

    def stage_scores(self, texts: Sequence[bytes], with_encoder: bool) -> Any:
        """The scores [texts, labels] from one stage of a cascade, whichever would answer each text."""
        import tensorflow as tf

        cut = math.inf if with_encoder else -math.inf
        return self._model.scores_at_cut(tf.constant(texts, tf.string), tf.constant(cut))


def batch_pool() -> ThreadPoolExecutor:
    """Threads to run several batches side by side, as most of an export's ops use one core each."""
    return ThreadPoolExecutor(min(usable_cpus(), MOST_THREADS))


def batches_of(texts: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """Group texts in order, closing a batch at either limit. No texts give one empty batch."""
    start = size = 0
    for end, text in enumerate(texts):
        if end - start == BATCH_TEXTS or size > BATCH_BYTES:
            yield texts[start:end]
            start, size = end, 0
        size += len(text)
    yield texts[start:]


def streamed(
    batches: Iterable["pa.RecordBatch"],
    answer: Callable[[Sequence[bytes]], Answer],
    join: Callable[[list[Answer]], Answer],
    pool: ThreadPoolExecutor,
    numbers_per_text: int,
) -> Iterator[tuple["pa.RecordBatch", Answer]]:
    """Give each batch of rows with the answers to its column `text`. Batches with too many numbers are cut smaller.

    The pool works on one batch while the caller handles the one before.
    """
    most_rows = max(1, STREAMED_NUMBERS // numbers_per_text)
    pieces = (batch.slice(start, most_rows) for batch in batches for start in range(0, len(batch) or 1, most_rows))
    started: deque[tuple[pa.RecordBatch, list[Future[Answer]]]] = deque()

    def finish_oldest() -> tuple["pa.RecordBatch", Answer]:
        rows, futures = started[0]
        answers = join([future.result() for future in futures])
        started.popleft()
        return rows, answers

    try:
        for rows in pieces:
            texts = rows["text"].cast("binary").to_numpy(zero_copy_only=False)
            started.append((rows, [pool.submit(answer, batch) for batch in batches_of(texts)]))
            if len(started) > 1:
                yield finish_oldest()
        if started:
            yield finish_oldest()
    finally:
        for future in (future for _, futures in started for future in futures):
            future.cancel()  # else Ctrl-C would wait for a slow model to finish them


def in_utf8(texts: Sequence[str]) -> list[bytes]:
    """Encode texts, and say which one cannot be. A command's argument in another encoding is such a text."""
    try:
        return [text.encode() for text in texts]
    except UnicodeEncodeError as error:
        number = texts.index(error.object) + 1
        raise InputError(f"Text {number} is not UTF-8. Put it in a file, and give --input and --encoding.") from None
