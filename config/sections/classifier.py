"""Settings for the classifiers."""

import re
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from ..section import Section
from .gate import Metric

MODELS = ("auto", "ngram", "average", "cnn", "bigru", "bilstm")
Optimizer = Literal["adam", "rmsprop", "adagrad", "adadelta", "sgd"]
Embeddings = Literal["random", "one_hot", "static", "non_static", "two_channel"]


class ClassifierSettings(Section):
    """A setting whose default is null takes each model's own value."""

    model: str = "auto"
    """`auto`, `ngram`, `average`, `cnn`, `bigru`, `bilstm`, or `module:function` for a Keras model of your own."""

    epochs: PositiveInt | None = None
    """The most passes over the training rows."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better validation score, and restore the best weights."""
    batch_size: PositiveInt | None = None
    """Rows in a step, over all devices together."""
    optimizer: Optimizer | None = None
    """Each updates only the embedding rows that a batch uses."""
    learning_rate: PositiveFloat | None = None
    """The optimiser's step size."""
    decay: bool | None = None
    """Lower the learning rate in a line to zero. All the epochs then run, with no early stopping."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """The share of units, or for `ngram` of features, left out of each step."""
    embedding_dropout: float | None = Field(None, ge=0, lt=1)
    """The share of each token's vector left out of each step."""
    l2: NonNegativeFloat = 0
    """The L2 penalty on the output layer's weights."""
    refit: bool | None = None
    """Train once more on the training and validation rows together. By default `auto` and `ngram` do."""

    embeddings: Embeddings | None = None
    """Without word vectors, `random` (learned) or `one_hot` (frozen). With them, `static` (frozen), `non_static`
    (fine-tuned) or `two_channel` (one of each)."""
    embedding_dim: PositiveInt | None = None
    """The size of `random` embeddings."""
    hidden_units: PositiveInt = 16
    """`average`: the size of the hidden layer."""
    widths: list[PositiveInt] = Field([3, 4, 5], min_length=1)
    """`cnn`: the tokens that each group of filters spans."""
    filters: PositiveInt = 100
    """`cnn`: the filters of each width."""
    max_norm: PositiveFloat | None = 3
    """`cnn`: the largest length of each output unit's weights; null for no limit."""
    gru_units: PositiveInt = 32
    """`bigru`: the units in each direction."""
    lstm_layers: list[PositiveInt] = Field([64, 64], min_length=1)
    """`bilstm`: the units in each direction, layer by layer."""
    lstm_pooling: Literal["final", "max"] = "final"
    """`bilstm`: read the last layer's two final states, or each unit's maximum over time."""
    weighting: Literal["naive_bayes", "tfidf"] = "naive_bayes"
    """`ngram`: weigh an n-gram by how unevenly it falls among the classes, or by how rare it is."""
    max_ngrams: PositiveInt | None = None
    """`ngram`: the most n-grams of each kind to keep. By default 2 million, and fewer with many classes."""

    metric: Metric | None = None
    """What early stopping and the gate go by first. By default accuracy, or micro-F1 for multi-label data."""
    class_weights: Literal["balanced"] | dict[str, PositiveFloat] | None = None
    """`balanced` gives each class the same total weight in training; or give weights by label. By default
    classes are not weighted, except that in multi-label data a label weighs the root of its rarity."""
    target_precision: float | None = Field(None, gt=0, lt=1)
    """Mark as not `accepted` the answers too unsure for this share of the rest to be right."""

    @field_validator("model")
    @classmethod
    def _check_model(cls, name: str) -> str:
        if name not in MODELS and not re.fullmatch(r"\w+(\.\w+)*:\w+", name):
            raise ValueError(f"choose from {', '.join(MODELS)}, or name your own as module:function")
        return name
