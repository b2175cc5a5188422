"""The embeddings SavedModel, and the same vectors as files."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf

from ....formats.records.manifest import EXTRA, EmbeddingsManifestSettings
from ....formats.vectors.space import Phrase, VectorSpace
from ....formats.vectors.text import TEXT_FILE, write_text
from ....transforms.counting.corpus import UNKNOWN
from ....transforms.feature_graph import FeatureGraph
from ....transforms.ngrams import row_of_each_value
from ....transforms.words import split_words
from ...bounded import in_bounded_slices
from ...warmup import write_warmup
from .speller import Speller
from .variables import later, sum_rows


class Embedder:
    """The served model: it sums the terms of each raw text's words, as `VectorSpace.text_terms` gives them.

    It takes its vectors only at export, so it can be traced while the training process is still starting.
    """

    def __init__(self, transform_graph: str, settings: EmbeddingsManifestSettings) -> None:
        self.settings, dim = settings, settings.word2vec.dim
        self.features_of = FeatureGraph(transform_graph, pad_ids={})
        self.terms, self.sizes = later([None, dim]), later([None, 1])  # by id, from 0, which adds nothing
        self.speller = Speller(dim) if settings.word2vec.subwords else None
        texts = tf.TensorSpec([None], tf.string, "text")
        self.signature = tf.function(self._serve, autograph=False).get_concrete_function(texts)

    def export(self, space: VectorSpace, tokens: Sequence[str], phrases: Sequence[Phrase], folder: Path) -> None:
        """Write the SavedModel for the Transform's tokens and phrases, with the vectors beside it as files."""
        space.save(folder)
        with ThreadPoolExecutor(1) as pool:
            text_file = pool.submit(write_text, space.vectors.words, space.vectors.matrix, folder / EXTRA / TEXT_FILE)
            terms, sizes = space.text_terms(tokens, phrases)
            self.terms.assign(np.pad(terms, [(1, 0), (0, 0)]))
            self.sizes.assign(np.pad(sizes, (1, 0))[:, None])
            if self.speller and space.vectors.subwords:
                self.speller.fill(space.vectors.subwords, *space.spelling_term())
            root = tf.Module()
            root.parts = [self.features_of.resources, self.terms, self.sizes, self.speller]
            tf.saved_model.save(root, str(folder), signatures={"serving_default": self.signature})
            write_warmup(folder)
        text_file.result()

    def _serve(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """`text` [batch] to `embedding` [batch, dim]."""
        answer_bytes = 8 * self.settings.word2vec.dim + 64  # joining the slices copies them
        return {"embedding": in_bounded_slices(self._embed, text, answer_bytes)}

    def _embed(self, texts: tf.Tensor) -> tf.Tensor:
        ids = self.features_of(texts)["ids"]  # ragged [batch, words]
        text_of_word, batch = row_of_each_value(ids), tf.size(texts)
        rows = tf.maximum(ids.values, 0)
        sums = sum_rows(self.terms, rows, text_of_word, batch)  # [batch, dim]
        sizes = sum_rows(self.sizes, rows, text_of_word, batch)  # [batch, 1]
        if self.speller:
            unknown = tf.where(ids.values == UNKNOWN)[:, 0]
            words = split_words(texts, self.settings.lowercase, self.settings.pretokenized).values
            distinct, places = tf.unique(tf.gather(words, unknown))
            terms, text_of_unknown = self.speller(distinct), tf.gather(text_of_word, unknown)
            sums += sum_rows(terms, places, text_of_unknown, batch)
            sizes += sum_rows(tf.ones_like(terms[:, :1]), places, text_of_unknown, batch)
        if self.settings.pooling == "mean":
            return tf.math.divide_no_nan(sums, sizes)
        return tf.math.l2_normalize(sums, axis=1)
