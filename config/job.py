"""One request to run the pipeline."""

from pathlib import Path
from typing import Literal

from .section import Section
from .settings import Settings

WORD2VEC = "word2vec"


class Job(Section):
    """What `train` or `embed` was asked to do: the sources, the workspace, the flags and the settings."""

    verb: Literal["train", "embed"]
    out: Path
    data: str
    """Labelled texts for `train`, a corpus for `embed`."""
    test: str | None = None
    validation: str | None = None
    vectors: str | None = None
    """A file, a workspace, or `word2vec` to train them."""
    corpus: str | None = None
    unlabelled: str | None = None
    start_from: str | None = None
    """For `embed`: the workspace or the version whose vectors it trains further."""
    force: bool = False
    push: bool = True
    settings: Settings = Settings()

    @property
    def kind(self) -> Literal["classifier", "embeddings"]:
        """The kind of model that the job publishes."""
        return "classifier" if self.verb == "train" else "embeddings"

    @property
    def trains_vectors(self) -> bool:
        return self.verb == "embed" or self.vectors == WORD2VEC or self.corpus is not None

    @property
    def has_vectors(self) -> bool:
        """Whether a classifier starts from word vectors, trained or given."""
        return bool(self.vectors or self.corpus)

    @property
    def own_module(self) -> str | None:
        """The module of the user's own model, if the job trains one."""
        module, colon, _ = self.settings.classifier.model.partition(":")
        return module if colon and self.verb == "train" else None

    @property
    def sources(self) -> dict[str, str]:
        """The paths and addresses that the job reads, by the name of their field."""
        fields = ("data", "test", "validation", "corpus", "vectors", "unlabelled", "start_from")
        named = {name: getattr(self, name) for name in fields}
        return {name: path for name, path in named.items() if path and (name, path) != ("vectors", WORD2VEC)}
