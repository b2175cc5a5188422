"""The settings that all classifiers share. Each model declares its own keys in its entry of the registry."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from ..section import Section
from .gate import Metric

AUTO = "auto"
ENSEMBLE_KEYS = {
    "model",
    "networks",
    "refit",
    "metric",
    "class_weights",
    "target_precision",
    "off_topic",
    "unlabelled_rows",
}
"""The keys that act on a classifier's networks together."""

Optimizer = Literal["adam", "adamw", "rmsprop", "adagrad", "adadelta", "sgd"]
Embeddings = Literal["random", "one_hot", "static", "non_static", "two_channel"]


class ClassifierSettings(Section):
    """A setting whose default is null takes each model's own value."""

    model_config = ConfigDict(extra="allow")  # the models' own keys, which the registry checks

    model: str = AUTO
    networks: list[dict[str, Any]] | None = Field(None, min_length=1)
    """The networks that `auto` blends in place of its own choice, each as a `model` and its settings, such as
    `[{model: ngram, dropout: 0.5}, {model: cnn}]`. A search writes its winner in this form."""

    epochs: PositiveInt | None = None
    """The most passes over the training rows."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better validation score, and restore the best weights."""
    batch_size: PositiveInt | None = None
    """Rows in a step, over all devices together. By default the model's own size, which grows on GPUs, with several
    devices and, for `ngram`, on large data."""
    optimizer: Optimizer | None = None
    """`adam`, `adamw`, `rmsprop`, `adagrad`, `adadelta` or `sgd`. Of an embedding table, each updates only the rows
    that a batch uses."""
    learning_rate: PositiveFloat | None = None
    """The optimiser's step size. Where the default batch grows, the steps are lengthened to match."""
    warmup: float | None = Field(None, ge=0, lt=1)
    """The share of all steps over which the learning rate first rises linearly from zero. By default none."""
    decay: bool | None = None
    """Lower the learning rate linearly to zero. All the epochs then run, with no early stopping."""
    weight_decay: NonNegativeFloat | None = None
    """Decoupled weight decay, on all weights but biases and scales. By default 0.01 with `adamw`, else none."""
    clip_norm: PositiveFloat | None = None
    """Scale down a step's gradient if its L2 norm over all weights is above this. By default it is not clipped."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """The share of units, or for `ngram` of features, left out of each step."""
    embedding_dropout: float | None = Field(None, ge=0, lt=1)
    """The share of each token's vector left out of each step."""
    l2: NonNegativeFloat = 0
    """The L2 penalty on the weights of a network's output layer. `ngram` has no such layer."""
    refit: bool | None = None
    """Train once more on the training and validation rows together. By default `auto` and `ngram` do, on up to
    100,000 rows."""

    embeddings: Embeddings | None = None
    """Without word vectors, `random` (learned) or `one_hot` (frozen). With them, `static` (frozen), `non_static`
    (fine-tuned) or `two_channel` (one of each)."""
    embedding_dim: PositiveInt | None = None
    """The size of `random` embeddings."""

    metric: Metric | None = None
    """What early stopping, multi-label thresholds and the gate go by. By default accuracy, or micro-F1 for multi-label
    data."""
    class_weights: Literal["balanced"] | dict[str, PositiveFloat] | None = None
    """`balanced` gives each class the same total weight in training; or give weights by label. By default classes are
    not weighted, except in multi-label data: there a label that is N times rarer than the commonest counts √N times,
    up to 20."""
    target_precision: float | None = Field(None, gt=0, lt=1)
    """The share of accepted answers that must be right. The export marks less confident ones as not `accepted`."""
    off_topic: float | None = Field(None, gt=0, lt=1)
    """Mark the texts that fit no class as not `accepted`, and give up at most this share of ordinary texts for it."""
    unlabelled_rows: PositiveInt | None = None
    """The most texts of `--unlabelled` to learn from. By default 50,000, and fewer if they are long."""

    def for_network(self, own: dict[str, Any], inherits: bool = True) -> Self:
        """The settings of one network: its `own` values, over those of this section if it `inherits` them."""
        shared = self.model_dump(exclude_defaults=True, exclude={"model", "networks"}) if inherits else {}
        return self.model_validate(shared | own)
