"""What the pipeline needs to know about the models before TensorFlow loads."""

from dataclasses import dataclass

from ....config.sections.classifier import MODELS


@dataclass(frozen=True)
class Reads:
    """The features that a model needs from the Transform."""

    tokenizer: str | None
    ngrams: bool


def model_names() -> list[str]:
    return list(MODELS)


def features_read_by(model: str) -> Reads:
    tokenizer = {"ngram": None, "bilstm": "char"}.get(model, "word")
    return Reads(tokenizer, ngrams=model in ("auto", "ngram"))
