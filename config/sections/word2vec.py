"""Settings for training word vectors and for judging them."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from ..section import Section

GATE_KEYS = {"analogy_files", "similarity_files", "max_score_drop", "min_size_ratio"}
"""Keys that only the evaluator reads, so that changing one retrains nothing."""


class Word2VecSettings(Section):
    dim: PositiveInt = 100
    """Numbers in each vector."""
    window: int = Field(5, ge=1, le=50)
    """How far a word's context reaches on each side. Nearer words weigh more."""
    negatives: int = Field(5, ge=1, le=100)
    """Noise words for each pair of word and context."""
    sample: float = Field(1e-3, ge=0, lt=1)
    """Words above this share of the corpus are thinned out at random. 0 keeps every word."""
    min_count: PositiveInt = 5
    """Words that occur less often are left out."""
    epochs: PositiveInt | None = None
    """Passes over the corpus. By default 20,000 over the square root of its words, within 2 to 500."""
    learning_rate: PositiveFloat = 0.05
    """The rate at the first step."""
    loss: Literal["negative_sampling", "nce"] = "negative_sampling"
    """`nce` is noise-contrastive estimation, with a bias for each word and the noise correction."""
    schedule: Literal["linear", "exponential"] = "linear"
    """`linear` falls to zero at the last step. `exponential` falls by `decay_rate` every `decay_steps`."""
    decay_rate: float = Field(0.95, gt=0, le=1)
    """The factor of the exponential schedule."""
    decay_steps: PositiveInt = 1000
    """The period of the exponential schedule, in steps."""
    staircase: bool = False
    """Lower the exponential rate once a period, not at every step."""
    threads: PositiveInt | None = None
    """Training threads on a CPU; by default one for each core. Only with 1 does a seed repeat a run exactly."""
    checkpoint_seconds: PositiveFloat = 60
    """Time between checkpoints, from which a killed run resumes."""
    analogy_files: list[str] = Field(default_factory=list)
    """Files with four words a line, `a b c d`, on which the gate scores the vectors."""
    similarity_files: list[str] = Field(default_factory=list)
    """Files with two words and a score a line, on which the gate scores the vectors."""
    max_score_drop: NonNegativeFloat = 0.05
    """Refuse vectors that score this much below the served ones on any of those files."""
    min_size_ratio: float = Field(0.5, ge=0, le=1)
    """Refuse vectors whose corpus or vocabulary is under this share of the served version's."""
