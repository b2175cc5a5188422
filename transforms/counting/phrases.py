"""Phrases: pairs of words that stand together far more often than chance would have it, and so get one id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from ..ngrams import MULTIPLIER, row_of_each_value
from ..text_batch import TextBatch
from ..vocabulary import Limits, look_up, read_lines, read_vocabulary, write_lines
from .tally import HASHES, Tally, count_in_batch

PHRASES = "phrases"
"""The name of the file that has, on each line, the key of two words' ids and the id of their phrase."""
NO_PHRASE = (b"-1", 0)
"""That file's first line, as TensorFlow refuses an empty table."""
IDS = 2**31
"""A pair's key is its first id times this, plus its second."""
JOINED = 0
"""The id of a phrase's second word. The first one takes the id of the phrase."""
PAIR_COLUMNS = pa.schema(dict.fromkeys(["first", "second", "hash", "count", "only_text"], pa.int64()))
"""`first` and `second` are the hashes of the two words."""


def count_pairs(texts: TextBatch, places: tf.Tensor, word_hashes: tf.Tensor) -> list[tf.Tensor]:
    """PAIR_COLUMNS for a batch, given each word's place [words] among the distinct ones, and their hashes."""
    numbers = places + 1  # 0 stands for the end of a text, whose hash is no word's
    hash_of_number = tf.pad(word_hashes, [[1, 0]], constant_values=-1)
    text_hashes = tf.gather(texts.hashes, row_of_each_value(texts.words))
    keys, _, counts, only_texts = count_in_batch(_pair_keys(texts.words.with_values(numbers)), text_hashes)
    first, second = tf.gather(hash_of_number, keys // IDS), tf.gather(hash_of_number, keys % IDS)
    return [first, second, tf.bitwise.bitwise_and(first * MULTIPLIER + second, HASHES - 1), counts, only_texts]


def find_phrases(
    pairs: Tally, words: pa.Table, total_words: int, limits: Limits, threshold: float
) -> list[tuple[bytes, bytes]]:
    """The pairs of these `words`, in TOKEN_COLUMNS, whose normalised pointwise mutual information is above `threshold`.

    That score is 0 for words that meet by chance, and 1 for words that are never apart. Signs are in no phrase.
    """
    words = words.filter(pc.match_substring_regex(words["token"].cast(pa.large_string()), r"^[\pL\pN]"))
    tokens, word_shares = words["token"].to_pylist(), words["count"].to_numpy() / max(total_words, 1)
    found = []
    for totals in pairs.totals():
        common = limits.admitted(totals)
        places = {side: pc.index_in(common[side], words["hash"]) for side in ("first", "second")}
        of_words = pa.table(places | {"count": common["count"]}).drop_null()
        first, second, counts = (column.to_numpy() for column in of_words.columns)
        shares = counts / total_words
        scores = np.log(shares / (word_shares[first] * word_shares[second])) / -np.log(shares)
        found += [(tokens[first[row]], tokens[second[row]]) for row in np.flatnonzero(scores > threshold)]
    return sorted(found)


def write_phrases(path: str, phrases: list[tuple[int, int, int]]) -> str:
    """Write the file for `join_phrases`, from the ids of each phrase's two words and of itself. Returns its path."""
    return write_lines(path, [NO_PHRASE, *((b"%d" % (first * IDS + second), own) for first, second, own in phrases)])


def read_phrases(transform_graph: str) -> list[tuple[str, str]]:
    """The two words of each phrase that a Transform joins."""
    token_of_id = ["", *read_vocabulary(transform_graph).tokens]
    keys, _ = read_lines(transform_graph, PHRASES)
    return [(token_of_id[key // IDS], token_of_id[key % IDS]) for key in map(int, keys[1:])]


def join_phrases(ids: tf.RaggedTensor, path: tf.Tensor) -> tf.Tensor:
    """The values [words] of ids [batch, None], where each phrase's two have become its own id and JOINED.

    Of two phrases that overlap, the earlier is joined, as in gensim.
    """
    phrase_ids = look_up(_pair_keys(ids.with_values(tf.maximum(ids.values, 0))), path, column=1)  # [words]
    candidates = tf.where(phrase_ids > 0)[:, 0]  # the positions at which a phrase starts

    # In a chain of overlapping phrases, every other one is joined.
    starts_chain = candidates != tf.pad(candidates + 1, [[1, 0]], constant_values=-1)[:-1]
    chain = tf.cumsum(tf.cast(starts_chain, tf.int32)) - 1
    chain_start = tf.gather(tf.gather(candidates, tf.where(starts_chain)[:, 0]), chain)
    firsts = tf.gather(candidates, tf.where((candidates - chain_start) % 2 == 0)[:, 0])

    positions = tf.concat([firsts, firsts + 1], axis=0)
    new_ids = tf.concat([tf.gather(phrase_ids, firsts), tf.zeros_like(firsts) + JOINED], axis=0)
    return tf.tensor_scatter_nd_update(ids.values, positions[:, None], new_ids)


def _pair_keys(ids: tf.RaggedTensor) -> tf.Tensor:
    """[words]: the key of each of the ids [batch, None] with the next one of its text, or with 0 at its end."""
    following = tf.pad(ids.values, [[0, 1]])
    text_starts = ids.row_splits[:, None]
    following = tf.tensor_scatter_nd_update(following, text_starts, tf.zeros_like(ids.row_splits))
    return ids.values * IDS + following[1:]
