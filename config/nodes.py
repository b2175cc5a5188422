"""What the graph tells TFX's Transforms and Trainers, which take their options as one `custom_config`.

A node's config is part of its cache key, so it holds only what that node reads.
"""

from pathlib import Path
from typing import Any

from pydantic import Field

from .section import Section
from .sections.classifier import ClassifierSettings
from .sections.encoder import EncoderSettings
from .sections.export import ExportSettings
from .sections.search import SearchSettings
from .sections.text import TextSettings
from .sections.vectors import VectorSettings
from .sections.word2vec import Word2VecSettings
from .winner import Winner


class NodeConfig(Section):
    """The options of one node."""

    code: str = ""
    """A digest of the code that the node runs, which TFX's cache cannot see by itself."""

    def as_custom_config(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class CorpusTransformConfig(NodeConfig):
    """For the Transform that turns a corpus into word ids."""

    lowercase: bool
    min_count: int
    pretokenized: bool = False
    phrase_threshold: float | None = None
    """None joins no words."""


class TextTransformConfig(NodeConfig):
    """For the Transform that makes a classifier's features."""

    text: TextSettings
    tokenizer: str
    """The tokeniser whose ids the networks read."""
    ngrams: bool
    """Whether to emit each text's n-grams too."""
    spellings: bool = False
    """Whether to emit the spellings of its unknown words, for vectors that have subwords."""
    encoder_length: int = EncoderSettings().max_length
    encoder_prefix: str | None = None
    """These two are `encoder.max_length` and `encoder.prefix`, for a Transform that is given an encoder."""


class EncodeConfig(NodeConfig):
    """For the node that runs a frozen encoder."""

    max_rows: int | None = None
    will_fine_tune: bool = False


class TeacherConfig(NodeConfig):
    """For the node that labels unlabelled text."""

    most_rows: int | None = None


class TrainerConfig(NodeConfig):
    """What both kinds of Trainer take."""

    seed: int
    cpu_devices: int
    tensorboard: Path
    checkpoints: Path
    """Where a killed training leaves what its rerun can use."""


class ClassifierTrainerConfig(TrainerConfig):
    """For the Trainer of a classifier."""

    classifier: ClassifierSettings
    vectors: VectorSettings = VectorSettings()
    encoder: EncoderSettings = EncoderSettings()
    export: ExportSettings = ExportSettings()
    winner: Winner | None = None
    """The served version's, for a run that has no Tuner."""
    is_teacher: bool = False
    """Whether its model only labels the unlabelled text. It then keeps its networks for the Trainer that follows."""
    more_inputs: dict[str, str] = Field(default_factory=dict)
    """The folders of the inputs that TFX's own Trainer lacks, by name. The executor fills it in."""


class TunerConfig(ClassifierTrainerConfig):
    """For the Tuner, which trains as the classifier's Trainer does."""

    search: SearchSettings
    cross_validates: bool = True
    """False if the validation rows are unlike the training rows, as when they are later or of other groups."""


class Word2VecTrainerConfig(TrainerConfig):
    """For the Trainer of word vectors."""

    word2vec: Word2VecSettings
    lowercase: bool
    pretokenized: bool = False
