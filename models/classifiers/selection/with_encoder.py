"""How a run trains its encoder, and whether it keeps it."""

import math
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ....config.sections.classifier import ClassifierSettings
from ....transforms.pretrained.tokenizer import ENCODER_IDS
from ... import devices
from ...encoders.choice import are_intents
from ..encoder_data import EncoderData
from ..networks.encoder import ENTRIES, FINE_TUNED, FROZEN
from ..task import Task
from ..training.rows import LabelledRows
from .blend import Blend
from .candidate import CandidateNetwork

SMALL_ENCODER_COST = 21e6
"""The `cost_per_token` of an encoder with 12 layers of 384 units."""
MOST_TOKENS_TO_FINE_TUNE = 100_000
"""On a CPU, and fewer with a larger encoder. That takes a minute or two; with more, a frozen one is about as good."""
MOST_ROWS_TO_FINE_TUNE_ON_A_GPU = 500_000
FINE_TUNING_STEPS, STEPS_FOR_INTENTS = 100, 140
"""With few rows, there are as many epochs as give about so many steps."""
LEAST_EPOCHS, MOST_EPOCHS = 2, 10
SMALL_ENCODER_RATE, HIGHEST_RATE = 1.5e-4, 3e-4
MOST_ROWS_TO_FINE_TUNE_TWICE = 3000
"""With more, the validation rows add too little to be worth a second fine-tuning."""

LEAST_GAIN = 0.04
"""The share of the validation loss that an encoder must save, to be worth its size and its time at serving."""
MOST_RELATIVE_MISTAKES, CHANCE_MISTAKES = 1.3, 10
"""An encoder with so many times the others' mistakes, and so many more, knows little of such texts, as of names."""
CLEAR_GAIN = 0.15
"""If it saves so much of the first model's loss, the other models that `auto` would try are not worth their time."""


def head_values(settings: ClassifierSettings) -> dict[str, Any]:
    """Those of a frozen encoder's head. Of the `classifier` section, only its own entry in `networks` applies to it."""
    return next((own for own in settings.networks or [] if own["model"] == FROZEN), {"model": FROZEN})


def frozen_candidate(encoder: EncoderData, settings: ClassifierSettings) -> CandidateNetwork:
    own = settings.for_network(head_values(settings), inherits=False)
    return CandidateNetwork(FROZEN, own, encoder.training_rows, encoder.validation, refits=settings.refit is not False)


def should_fine_tune(encoder: EncoderData) -> bool:
    """It goes by the data's size and never by the clock, so that a run repeats."""
    if encoder.settings.fine_tune is not None:
        return encoder.settings.fine_tune
    if devices.has_gpu():
        return True
    return token_counts(encoder.train).sum() * max(1, relative_cost(encoder)) <= MOST_TOKENS_TO_FINE_TUNE


def relative_cost(encoder: EncoderData) -> float:
    """The work of a token in this encoder, where that in a small one is 1."""
    return encoder.stored.record.architecture.cost_per_token / SMALL_ENCODER_COST


def token_counts(rows: LabelledRows) -> np.ndarray:
    """[rows]: how many tokens the encoder reads of each."""
    return np.concatenate([pc.list_value_length(pool[ENCODER_IDS]) for pool in rows.pools([ENCODER_IDS])])


def fine_tuned_candidate(
    encoder: EncoderData, task: Task, rows: LabelledRows, validation: LabelledRows, refit: bool | None
) -> CandidateNetwork:
    """Fine-tuning reads token ids, so it is not held to the rows that have been encoded."""
    given = encoder.settings
    most_rows = given.max_rows or (None if given.fine_tune else MOST_ROWS_TO_FINE_TUNE_ON_A_GPU)
    rows = (rows.first(most_rows) if most_rows else rows) + encoder.names
    steps = STEPS_FOR_INTENTS if are_intents(len(task.labels), task.multi_label) else FINE_TUNING_STEPS
    epochs = epochs_for(steps, rows, given.batch_size)
    # A larger encoder needs smaller steps: this gives about 4e-5 for a base-sized one.
    rate = min(SMALL_ENCODER_RATE / relative_cost(encoder), HIGHEST_RATE)
    settings = ClassifierSettings(
        model=FINE_TUNED,
        epochs=given.epochs or min(max(epochs, LEAST_EPOCHS), MOST_EPOCHS),
        batch_size=given.batch_size,
        learning_rate=given.learning_rate or rate,
    )
    refits = rows.totals()[0] <= MOST_ROWS_TO_FINE_TUNE_TWICE if refit is None else refit
    return CandidateNetwork(FINE_TUNED, settings, rows, validation, refits)


def epochs_for(steps: int, rows: LabelledRows, batch_size: int | None) -> int:
    """The epochs of fine-tuning that come nearest to so many steps. It may be 0."""
    row_count, _ = rows.totals()
    return round(steps / math.ceil(row_count / (batch_size or ENTRIES[FINE_TUNED].recipe.batch_size)))


def encoder_gain(logits: np.ndarray, truth: np.ndarray, multi_label: bool) -> float:
    """The share of the others' validation loss that the last of some networks [networks, rows, labels] saves."""
    without, beside, alone = (Blend.fit(part, truth, multi_label).loss for part in (logits[:-1], logits, logits[-1:]))
    return 1 - min(beside, alone) / without


def reason_to_leave_out(logits: np.ndarray, truth: np.ndarray, multi_label: bool) -> str | None:
    """A sentence for the user, if the last of some networks [networks, rows, labels] is not worth keeping."""
    top_labels = (Blend.fit(own, truth, multi_label).logits(own).argmax(axis=1) for own in (logits[:-1], logits[-1:]))
    others, alone = (np.sum(~truth[np.arange(len(truth)), top]) for top in top_labels)
    if alone > MOST_RELATIVE_MISTAKES * others + CHANCE_MISTAKES:
        cause = f"it gets {alone:,} validation rows wrong, and the rest only {others:,}"
    elif (gain := encoder_gain(logits, truth, multi_label)) < LEAST_GAIN:
        cause = f"it saves only {max(gain, 0):.1%} of the validation loss"
    else:
        return None
    return f"The encoder is left out, as {cause}. To use it alone, set encoder.blend=false."


def fine_tuning_does_harm(frozen: np.ndarray, fine_tuned: np.ndarray, truth: np.ndarray, multi_label: bool) -> bool:
    """Whether its validation logits [rows, labels] are worse than the frozen encoder's, by more than their noise."""
    before, after = (Blend.fit(logits[None], truth, multi_label).loss for logits in (frozen, fine_tuned))
    return after > before * (1 + len(truth) ** -0.5)
