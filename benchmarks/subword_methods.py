"""Compares two ways to get n-gram vectors, on one thread: fitted to trained words, or trained jointly as in fastText.

    python benchmarks/subword_methods.py DATA [--documents N]

It trains on the first documents of DATA/corpus.txt. `joint` is textmill's kernel with a word's vector the mean of its
own row and its n-grams' rows, whose updates are summed. `joint, one wins` keeps one update of each row in a step.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf
from word_vector_features import EPOCHS, Bench, typos_found, with_typos

from textmill.config.sections.word2vec import Word2VecSettings
from textmill.formats.vectors import WordVectors
from textmill.formats.vectors.subwords import ngrams_of
from textmill.models.word2vec.corpus import EncodedCorpus, write_corpus
from textmill.models.word2vec.export.spelling import with_subwords
from textmill.models.word2vec.feed import Feed
from textmill.models.word2vec.kernel import SkipGram, WordWeights
from textmill.models.word2vec.workers import ThreadWorkers

SETTINGS = Word2VecSettings(epochs=EPOCHS)


class Joint(SkipGram):
    """Skip-gram in which a centre is the mean of several shared rows, each of which gets the centre's whole move."""

    def __init__(self, feed: Feed, words: list[str], sums: bool) -> None:
        super().__init__(SETTINGS, feed.sampling, seed=0)
        self.sums, self.row_of = sums, {}
        parts = [[f" {word}", *ngrams_of(word)] for word in [*words, ""]]  # the last is the padding
        rows = [self.row_of.setdefault(part, len(self.row_of)) for own in parts for part in own]
        self.rows_of_word = tf.RaggedTensor.from_row_lengths(rows, list(map(len, parts)))
        start = np.random.default_rng(0).uniform(-1, 1, (len(self.row_of), SETTINGS.dim)) / SETTINGS.dim
        self.shared = tf.Variable(start, dtype=tf.float32)

    def train(self, words: tf.Tensor, documents: tf.Tensor, rates: tf.Tensor) -> None:
        rows_of_steps = tf.gather(self.rows_of_word, tf.reshape(words, [-1]))
        all_rows, all_positions = rows_of_steps.values, rows_of_steps.value_rowids()
        step_words = words.shape[1] * words.shape[2]
        starts = rows_of_steps.row_splits[::step_words]

        def take_step(step: tf.Tensor) -> list[tf.Tensor]:
            own = slice(starts[step], starts[step + 1])
            rows, positions = all_rows[own], all_positions[own] % step_words
            parts, contexts = tf.gather(self.shared, rows), tf.gather(self.tables.contexts, words[step])
            centres = tf.reshape(tf.math.segment_mean(parts, positions), contexts.shape)
            moves = self.moves(WordWeights(centres, contexts), words[step], documents[step], rates[step])
            row_moves = tf.gather(tf.reshape(moves.centres, [step_words, -1]), positions)
            if self.sums:
                self.shared.scatter_add(tf.IndexedSlices(row_moves, rows))
            else:
                self.shared.scatter_update(tf.IndexedSlices(parts + row_moves, rows))
            self.tables.contexts.scatter_update(tf.IndexedSlices(contexts + moves.contexts, words[step]))
            return [step + 1]

        tf.while_loop(lambda step: step < tf.size(rates), take_step, [0], parallel_iterations=1)

    def vectors(self, words: list[str]) -> np.ndarray:
        shared = self.shared.numpy()
        rows = [[self.row_of[part] for part in [f" {word}", *ngrams_of(word)] if part in self.row_of] for word in words]
        return np.array([shared[own].sum(axis=0) for own in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--documents", type=int, default=5000)
    args = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(-1)
    with (args.data / "corpus.txt").open() as file:
        documents = [line.split() for line in itertools.islice(file, args.documents)]
    counts = {word: count for word, count in Counter(itertools.chain(*documents)).most_common() if count >= 5}
    words, uses, ids = list(counts), np.array(list(counts.values())), dict(zip(counts, itertools.count()))
    typos = with_typos(words)

    with tempfile.TemporaryDirectory() as scratch:
        bench, file = Bench(args.data, args.data / "corpus.txt", Path(scratch)), Path(scratch, "ids")
        encoded = [[ids[word] for word in document if word in ids] for document in documents]
        write_corpus(file, [(np.concatenate(encoded), np.array(list(map(len, encoded))))])
        feed = Feed(EncodedCorpus(file, uses), SETTINGS, seed=0)
        print(f"{uses.sum():,} words")
        for name in ("fitted", "joint", "joint, one wins"):
            started = time.perf_counter()
            model = SkipGram(SETTINGS, feed.sampling, 0) if name == "fitted" else Joint(feed, words, name == "joint")
            ThreadWorkers(model, feed, 1).run(0, np.inf, lambda: None)
            if isinstance(model, Joint):
                vectors, spelt = WordVectors(words, model.vectors(words)), model.vectors
            else:
                trained = WordVectors(words, model.tables.centres.numpy()[:-1])
                vectors = with_subwords(trained, uses, is_new=np.ones(len(words), bool))
                spelt = vectors.subwords.vectors
            seconds, found = time.perf_counter() - started, typos_found(vectors, typos, spelt(list(typos.values())))
            print(f"{name}: {seconds:.1f} s, {bench.similarity_scores(vectors)}, typos {found:.1%}", flush=True)


if __name__ == "__main__":
    main()
