"""Measures subwords, phrases, text embeddings and continued training, each beside its peer.

    python benchmarks/word_vector_features.py DATA [SUITE...] [--corpus FILE] [--words N] [--keep FOLDER]

    subwords      time, word similarity and typos, beside fastText's skip-gram
    typos         a classifier's accuracy on test texts with typos, with and without `vectors.ngrams`
    phrase_time   `embed` with and without phrases
    phrases       the share of gensim's best phrases that are found
    texts         cosines of reviews, and nearest-neighbour accuracy on CLINC150, beside the plain mean
    continuing    `embed --from` with a tenth more text, beside gensim's continued training

DATA holds corpus.txt, wordeval/, imdb/, mr/, trec/, banking77/ and clinc150/. The corpus is as for word2vec.py. With
--keep, a later call reuses the trainings of an earlier one.
"""

import argparse
import json
import random
import string
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import regex
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence
from measuring import TEXTMILL, Measured, measure, read_csv
from word2vec import add_corpus_options, chosen_corpus, textmill_command

import textmill
from textmill.config.processes.hardware import usable_cpus
from textmill.config.sections.vectors import VectorSettings
from textmill.config.word_pattern import STANDS_ALONE
from textmill.formats.vectors import WordVectors
from textmill.formats.vectors.arrays import unit_length
from textmill.formats.vectors.scores import alignment, median_cosine

EPOCHS = 3
TYPO_CASES = [("mr", "cnn"), ("trec", "cnn"), ("banking77", "cnn"), ("trec", "auto")]
TYPO_SHARE, TYPO_DRAWS, TYPO_SEEDS = 0.3, 5, 2
FASTTEXT_JOB = """
import sys, fasttext
corpus, model, epochs, threads = sys.argv[1:]
options = {"epoch": int(epochs), "thread": int(threads), "t": 1e-3, "verbose": 0}
fasttext.train_unsupervised(corpus, "skipgram", **options).save_model(model)
"""


@dataclass(frozen=True)
class Bench:
    data: Path
    corpus: Path
    folder: Path

    def run(self, name: str, *command: object) -> Measured:
        """Measure a command, unless the folder has its result."""
        record = self.folder / f"{name}.json"
        if not record.exists():
            record.write_text(json.dumps(asdict(measure(*command))))
        return Measured(**json.loads(record.read_text()))

    def embed(self, name: str, *options: object, corpus: Path | None = None) -> Measured:
        return self.run(
            name, *textmill_command(corpus or self.corpus, self.folder / name, {"epochs": EPOCHS}, 1, []), *options
        )

    def classifier(self, name: str, model: str, ngrams: int, seed: int) -> Path:
        """The workspace of a model that is trained on one of the data sets, with the vectors that have subwords."""
        data, out = self.data / name, self.folder / f"{name}-{model}-{ngrams}-{seed}"
        sources = [data / "train.csv", "--test", data / "test.csv", "--vectors", self.folder / "subwords"]
        options = [f"--model={model}", f"--set=vectors.ngrams={ngrams}", f"--set=runtime.seed={seed}"]
        self.run(out.name, TEXTMILL, "train", *sources, "--out", out, *options)
        return out

    def similarity_scores(self, vectors: WordVectors) -> str:
        peer, files = vectors.to_gensim(), ("wordsim353.tsv", "simlex999.txt")
        scores = [peer.evaluate_word_pairs(str(self.data / "wordeval" / name))[1][0] for name in files]
        return "WordSim-353 {:.3f}, SimLex-999 {:.3f}".format(*scores)


def misspelt(word: str, chance: random.Random) -> str:
    """The word with one letter replaced, inserted, dropped or swapped with the next."""
    place, letter = chance.randrange(len(word)), chance.choice(string.ascii_lowercase)
    before, own, after = word[:place], word[place], word[place + 1 :]
    return before + chance.choice([letter + after, letter + own + after, after, after[:1] + own + after[1:]])


def with_typos(words: list[str], count: int = 1000) -> dict[str, str]:
    """A misspelling for each of the commonest words of four letters or more. None is among the words."""
    chance, known = random.Random(0), set(words)
    typos: dict[str, str] = {}
    for word in [word for word in words if len(word) >= 4 and word.isalpha()][:count]:
        while typos.get(word, word) in known:
            typos[word] = misspelt(word, chance)
    return typos


def typos_found(vectors: WordVectors, typos: dict[str, str], typo_vectors: np.ndarray) -> float:
    """The share of the typos whose word is among the ten nearest."""
    cosines = unit_length(typo_vectors) @ vectors.unit.T  # [typos, words]
    own = cosines[np.arange(len(typos)), vectors.exact_rows(typos)]
    return float(np.mean((cosines > own[:, None]).sum(axis=1) < 10))


def subwords(bench: Bench) -> None:
    import fasttext

    ours, model_file = bench.embed("subwords", "--set=word2vec.subwords=true"), bench.folder / "fasttext.bin"
    theirs = bench.run("fasttext", sys.executable, "-c", FASTTEXT_JOB, bench.corpus, model_file, EPOCHS, usable_cpus())
    vectors, model = WordVectors.load(bench.folder / "subwords"), fasttext.load_model(str(model_file))
    peer = WordVectors(model.words, np.array([model[word] for word in model.words]))
    mistyped = with_typos([*vectors.words, *peer.words])
    cases = {
        "textmill": (ours, vectors, vectors[mistyped.values()]),
        "fastText": (theirs, peer, np.array([model[typo] for typo in mistyped.values()])),
    }
    for name, (run, own, typo_vectors) in cases.items():
        found = typos_found(own, mistyped, typo_vectors)
        print(f"{name}: {run.seconds:.1f} s, {run.peak_mb:.0f} MB, {bench.similarity_scores(own)}, typos {found:.1%}")
    training = ours.json["metrics"]["corpus_words"] * EPOCHS / ours.json["words_per_second"]
    print(f"Whole job: {theirs.seconds / ours.seconds:.1f}x. textmill's training took {training:.1f} s of it.")


def typos(bench: Bench) -> None:
    bench.embed("subwords", "--set=word2vec.subwords=true")
    chance = random.Random(0)

    def now_and_then_misspelt(word: regex.Match) -> str:
        return misspelt(word[0], chance) if chance.random() < TYPO_SHARE else word[0]

    for name, model in TYPO_CASES:
        clean, labels = read_csv(bench.data / name / "test.csv")
        texts = clean + [regex.sub(r"\p{L}{4,}", now_and_then_misspelt, text) for text in clean * TYPO_DRAWS]
        for ngrams in (0, VectorSettings().ngrams):
            workspaces = [bench.classifier(name, model, ngrams, seed) for seed in range(TYPO_SEEDS)]
            answers = [answer["label"] for out in workspaces for answer in textmill.load(out).predict(texts)]
            right = np.reshape(answers, (TYPO_SEEDS, -1, len(labels))) == labels  # [seeds, 1 + draws, texts]
            files = filter(Path.is_file, (workspaces[0] / "serving").rglob("*"))
            scores = f"{right[:, 0].mean():.1%}, and with typos {right[:, 1:].mean():.1%}"
            megabytes = sum(file.stat().st_size for file in files) / 1e6
            print(f"{name}, {model}, {ngrams:,} n-grams: {scores}. {megabytes:.1f} MB", flush=True)


def phrase_time(bench: Bench) -> None:
    plain, joined = bench.embed("plain"), bench.embed("phrases", "--set=word2vec.phrases=true")
    print(f"{plain.seconds:.1f} s, and with phrases {joined.seconds:.1f} s: {joined.seconds / plain.seconds - 1:+.0%}")
    print(f"Memory: {plain.peak_mb:.0f} MB and {joined.peak_mb:.0f} MB")


def phrases(bench: Bench) -> None:
    bench.embed("phrases", "--set=word2vec.phrases=true")
    ours, documents = WordVectors.load(bench.folder / "phrases"), LineSentence(str(bench.corpus))
    scores = Phrases(documents, min_count=5, threshold=0.5, scoring="npmi").freeze().find_phrases(documents)
    best = sorted(scores, key=lambda phrase: (-scores[phrase], phrase))[:1000]
    print(f"{np.mean([phrase in ours for phrase in best]):.1%} of gensim's best {len(best):,} phrases have a vector.")


def texts(bench: Bench) -> None:
    bench.embed("plain")
    model = textmill.load(bench.folder / "plain", "embeddings")

    def plain_means(batch: list[str]) -> np.ndarray:
        rows = (model.vectors.exact_rows(regex.sub(STANDS_ALONE, r" \g<0> ", text.lower()).split()) for text in batch)
        return unit_length(np.array([model.vectors.matrix[own[own >= 0]].sum(axis=0) for own in rows]))

    reviews = random.Random(0).sample(read_csv(bench.data / "imdb/test.csv")[0], 2000)
    (known, labels), (asked, right) = (read_csv(bench.data / f"clinc150/{split}.csv") for split in ("train", "test"))
    for name, embed in {"weighted": model.embed, "plain mean": plain_means}.items():
        cosine = median_cosine(embed(reviews[::2]), embed(reviews[1::2]))
        accuracy = np.mean(np.array(labels)[(embed(asked) @ embed(known).T).argmax(axis=1)] == right)
        print(f"{name}: median cosine of random reviews {cosine:.3f}, CLINC150 {accuracy:.1%}")


def continuing(bench: Bench) -> None:
    lines = bench.corpus.read_text().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    first, more, cut = bench.folder / "first.txt", bench.folder / "more.txt", len(lines) * 10 // 11
    first.write_text("".join(lines[:cut]))
    more.write_text("".join(lines[cut:]))

    bench.embed("first", corpus=first)
    continued = bench.embed("continued", "--from", bench.folder / "first", corpus=more)
    print(*(note for note in continued.json["notes"] if note.startswith("Continued")), f"{continued.seconds:.1f} s")

    def copy_of(vectors: KeyedVectors) -> WordVectors:
        return WordVectors(list(vectors.index_to_key), vectors.vectors.copy())

    peer = Word2Vec(corpus_file=str(first), sg=1, epochs=EPOCHS, workers=usable_cpus())
    peer_before = copy_of(peer.wv)
    peer.build_vocab(corpus_file=str(more), update=True)
    peer.train(corpus_file=str(more), total_words=peer.corpus_total_words, epochs=EPOCHS)
    cases = {
        "textmill": (WordVectors.load(bench.folder / "first"), WordVectors.load(bench.folder / "continued")),
        "gensim": (peer_before, copy_of(peer.wv)),
    }
    for name, (before, after) in cases.items():
        same_words = WordVectors(before.words, after[before.words])  # so that both are scored on the same pairs
        print(f"{name}: median cosine {alignment(before, after):.3f}, {len(after) - len(before):,} new words")
        print(f"  before: {bench.similarity_scores(before)}; after: {bench.similarity_scores(same_words)}")


SUITES = {suite.__name__: suite for suite in (subwords, typos, phrase_time, phrases, texts, continuing)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpus_options(parser)
    parser.add_argument("suites", nargs="*", default=list(SUITES), metavar="SUITE")
    parser.add_argument("--keep", type=Path, help="a folder for this corpus's trainings")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.data, chosen_corpus(args, Path(scratch)), args.keep or Path(scratch))
        bench.folder.mkdir(exist_ok=True)
        for name in args.suites:
            print(f"\n{name}", flush=True)
            SUITES[name](bench)


if __name__ == "__main__":
    main()
