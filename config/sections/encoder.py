"""The settings of a pretrained encoder."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from ..section import Section


class EncoderSettings(Section):
    """A pretrained transformer that joins the classifier."""

    name: str | None = None
    """`auto`, a model's name on the Hugging Face hub, or a checkpoint's folder. `--encoder` sets it."""
    revision: str | None = None
    """A commit on the hub, or a tag or branch, which is looked up once. By default, the served version's commit."""
    fine_tune: bool | None = None
    """Whether to train the encoder too. By default it is trained on a GPU, and on a CPU if the data is small."""
    blend: bool = True
    """Blend it with `classifier.model`, and keep it only if it helps. If false, the encoder alone is the model."""
    cascade: bool = True
    """Let the other models answer where they are sure, and run the encoder only on the rest."""
    max_length: Annotated[int, Field(ge=16)] = 256
    """The most tokens that it reads of a text. Of a longer one it reads the start and the end."""
    max_rows: PositiveInt | None = None
    """The most training rows to encode. By default, as many as take a few minutes on two cores."""
    prefix: str | None = None
    """What goes before each text. By default the checkpoint's own prompt, such as `query: ` for E5."""
    epochs: PositiveInt | None = None
    """Of fine-tuning. By default 2, and more with few rows."""
    batch_size: PositiveInt | None = None
    """Of fine-tuning, over all devices together. By default 32 for each device."""
    learning_rate: PositiveFloat | None = None
    """Of fine-tuning. By default it follows the encoder's size."""
