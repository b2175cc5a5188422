"""What an export says about itself, in its assets.extra folder.

A manifest travels with the export, so it never holds paths or `runtime` options, which may hold credentials.
"""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from ...config.sections.classifier import ClassifierSettings
from ...config.sections.encoder import EncoderSettings
from ...config.sections.text import TextSettings
from ...config.sections.word2vec import Word2VecSettings
from ...config.winner import Winner

EXTRA = "assets.extra"
MANIFEST = f"{EXTRA}/manifest.json"
Kind = Literal["classifier", "embeddings"]
MADE_UP_TEXTS = ["a short request", "", "Déjà vu: 这是一个请求, and one that goes on for a little longer!"]
"""For warming up and probing an export, which must hold no text of the user's."""
USUAL_OFF_TOPIC = 0.05
"""The share of ordinary texts that count as fitting no class, unless `classifier.off_topic` is set."""


class Manifest(BaseModel):
    """What a client needs in order to load an export of either kind and to read its outputs."""

    kind: Kind
    labels: list[str] = []
    multi_label: bool = False
    abstains: bool = False
    needs_text_ops: bool = False
    """Whether TF Text's ops must be registered before loading."""

    @classmethod
    def read(cls, export: Path) -> Self:
        return cls.model_validate_json((export / MANIFEST).read_bytes())

    def write(self, export: Path) -> None:
        (export / EXTRA).mkdir(exist_ok=True)
        (export / MANIFEST).write_text(self.model_dump_json(indent=1), "utf-8")


class Epoch(BaseModel):
    """A network's scores after one pass over the training rows."""

    loss: float
    accuracy: float
    validation_loss: float | None = None
    validation_score: float | None = None


class ClassifierTraining(BaseModel):
    """How a classifier's training went."""

    model: str
    """The networks in the export, joined by `+`."""
    history: dict[str, list[Epoch]]
    """By network."""
    notes: list[str]
    """Sentences for the user."""
    code: str
    """A digest of the code that built the graph."""
    validation: dict[str, float] = {}
    """The main metric on the validation rows, before any refit on them. Empty in an export of an earlier release."""


class ClassifierManifestSettings(BaseModel):
    text: TextSettings
    classifier: ClassifierSettings
    encoder: EncoderSettings = EncoderSettings()
    seed: int


class FitLevels(BaseModel):
    """Marks on the scale by which an export says how well a text fits its classes."""

    least: float
    """Under this, a text fits no class. So do up to `classifier.off_topic` of ordinary texts, or `USUAL_OFF_TOPIC`."""
    low: float
    """A fifth of ordinary texts are under this."""


class ClassifierManifest(Manifest):
    """A classifier's manifest, with the settings that shaped it and how its training went."""

    kind: Literal["classifier"] = "classifier"
    settings: ClassifierManifestSettings
    training: ClassifierTraining
    fit: FitLevels | None = None
    """None in an export of an earlier release, which cannot tell how well a text fits."""
    winner: Winner | None = None
    """What a search found, which `settings` includes."""


class LossPoint(BaseModel):
    """One point on word2vec's training curve."""

    epoch: float
    step: int
    loss: float
    learning_rate: float
    words_per_second: float


class Origin(BaseModel):
    """What a continued training was made from, as two digests, by which a rerun knows it."""

    manifest: str
    """Of the version that it started from."""
    corpus: str


class Continuation(BaseModel):
    """How far a training has moved from the vectors that it started from."""

    origin: Origin
    earlier_corpus_words: int
    """Of the largest corpus that those had learnt from."""
    new_words: int
    word_cosine: float
    """The median over the commonest words, between each one's earlier and new vector."""
    text_cosine: float
    """The median over a sample of this corpus, between each text's earlier and new embedding."""


class EmbeddingsTraining(BaseModel):
    """How the training of word vectors went."""

    corpus_words: int
    vocabulary_size: int
    seconds: float = 0
    epochs: int = 0
    words_per_second: float = 0
    devices: str = ""
    held_out_loss: float | None = None
    history: list[LossPoint] = []
    notes: list[str] = []
    """Sentences for the user."""
    continuation: Continuation | None = None

    @property
    def largest_corpus_words(self) -> int:
        """Of this training's corpus and those of the trainings that it continues."""
        return max(self.corpus_words, self.continuation.earlier_corpus_words if self.continuation else 0)


class EmbeddingsManifestSettings(BaseModel):
    word2vec: Word2VecSettings
    lowercase: bool
    pretokenized: bool = False
    seed: int

    @property
    def pooling(self) -> Literal["weighted", "mean"]:
        """A manifest of textmill 0.1 names none, and its export takes the mean."""
        return self.word2vec.pooling or "mean"


class EmbeddingsManifest(Manifest):
    """The manifest of word vectors, with the settings that shaped them and how their training went."""

    kind: Literal["embeddings"] = "embeddings"
    settings: EmbeddingsManifestSettings
    training: EmbeddingsTraining


def read_whole_manifest(export: Path) -> ClassifierManifest | EmbeddingsManifest:
    """The manifest of an export whose kind the caller does not know, with its settings and training."""
    is_classifier = Manifest.read(export).kind == "classifier"
    return ClassifierManifest.read(export) if is_classifier else EmbeddingsManifest.read(export)
