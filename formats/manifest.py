"""What an export says about itself, in its assets.extra folder."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

EXTRA = "assets.extra"
Kind = Literal["classifier", "embeddings"]
MADE_UP_TEXTS = ["a short request", "", "Déjà vu: 这是一个请求, and one that goes on for a little longer!"]
"""For warming up and probing an export, which must hold no text of the user's."""


class Manifest(BaseModel):
    kind: Kind
    labels: list[str] = []
    multi_label: bool = False
    abstains: bool = False
    needs_text_ops: bool = False
    """Whether TF Text's ops must be registered before loading."""
    settings: dict[str, Any] = {}
    """The settings that shaped the model. Never paths or `runtime` options, which may hold credentials."""
    training: dict[str, Any] = {}
    """Facts about the training, such as what `auto` chose or the corpus's size."""

    @classmethod
    def read(cls, export: Path) -> Self:
        return cls.model_validate_json((export / EXTRA / "manifest.json").read_bytes())

    def write(self, export: Path) -> None:
        (export / EXTRA).mkdir(exist_ok=True)
        (export / EXTRA / "manifest.json").write_text(self.model_dump_json(indent=1), "utf-8")
