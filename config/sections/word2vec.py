"""Settings for training word vectors and for judging them."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from ..section import Section

GATE_KEYS = {
    "analogy_files",
    "similarity_files",
    "max_score_drop",
    "min_size_ratio",
    "min_neighbors_kept",
    "min_alignment",
}
"""Keys that only the evaluator reads, so that changing one retrains nothing."""


class Word2VecSettings(Section):
    dim: PositiveInt = 100
    """The length of each word's vector."""
    window: int = Field(5, ge=1, le=50)
    """How many words on each side of a word are its context. Nearer ones count for more."""
    negatives: int = Field(5, ge=1, le=100)
    """Negative samples (noise words) for each pair of a word and its context."""
    sample: float = Field(1e-3, ge=0, lt=1)
    """The subsampling threshold: uses of words above this share of the corpus are skipped at random. 0 skips none."""
    min_count: PositiveInt = 5
    """A word gets a vector if it occurs this often, and in at least two documents. 1 keeps every word."""
    phrases: bool = False
    """Find pairs of words that belong together, and give each one vector, as `new_york`. Only `embed` does."""
    phrase_threshold: float = Field(0.5, gt=0, lt=1)
    """The normalised pointwise mutual information above which a pair that occurs `min_count` times is a phrase."""
    subwords: bool = False
    """Also fit vectors for character n-grams, so that a misspelt or unseen word gets a vector from its spelling."""
    pooling: Literal["weighted", "mean"] | None = None
    """How a text's embedding is made from its words' vectors. By default `weighted`, or with `--from` as before."""
    epochs: PositiveInt | None = None
    """Passes over the corpus. By default, 20,000 divided by the square root of its word count, within 2 to 500."""
    learning_rate: PositiveFloat = 0.05
    """The learning rate at the first step."""
    loss: Literal["negative_sampling", "nce"] = "negative_sampling"
    """`nce` is noise-contrastive estimation, with a bias for each word and the noise correction."""
    schedule: Literal["linear", "exponential"] = "linear"
    """How the learning rate falls: `linear` to zero at the end, `exponential` by `decay_rate` every `decay_steps`."""
    decay_rate: float = Field(0.95, gt=0, le=1)
    """What the exponential schedule multiplies the learning rate by in each period."""
    decay_steps: PositiveInt = 1000
    """The period of the exponential schedule, in the steps of one CPU, whatever the devices."""
    staircase: bool = False
    """Lower the exponential rate once a period, not at every step."""
    threads: PositiveInt | None = None
    """Training threads on a CPU; by default one for each core. Only with 1 does a seed repeat a run exactly."""
    sized_for: Literal["cpu", "gpu"] | None = None
    """The kind of device to size the steps for. By default the one that trains."""
    checkpoint_seconds: PositiveFloat = 60
    """Seconds between checkpoints, from which a killed run resumes."""
    analogy_files: list[str] = Field(default_factory=list)
    """Files of analogies, four words a line (`man king woman queen`), on which the gate scores the vectors."""
    similarity_files: list[str] = Field(default_factory=list)
    """Files of rated word pairs, one a line (`tiger cat 7.35`), on which the gate scores the vectors."""
    max_score_drop: NonNegativeFloat = 0.05
    """Refuse vectors that score more than this below the served ones on any of those files."""
    min_neighbors_kept: float = Field(0.5, ge=0, le=1)
    """Without such files, refuse vectors in which common words keep less than this share of their served neighbours."""
    min_size_ratio: float = Field(0.5, ge=0, le=1)
    """Refuse vectors whose corpus or vocabulary is under this share of the served version's."""
    min_alignment: float = Field(0.9, ge=-1, le=1)
    """With `--from`, refuse vectors whose commonest words have a lower median cosine with their served vectors."""
