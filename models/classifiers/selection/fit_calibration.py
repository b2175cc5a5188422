"""Scales the fit of texts to a run's validation rows, and finds its thresholds."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import tensorflow as tf

from ....transforms.pretrained.tokenizer import ENCODER_IDS
from ...encoders.encoding import ENCODING
from ..builder import NetworkBuilder
from ..networks.encoder import ENTRIES, FINE_TUNED
from ..networks.parts.encoder_networks import FineTunedNetwork
from ..saved_network import SavedNetwork
from ..training.rows import ID_LISTS_SPEC, LabelledRows, ValueLists
from .calibration import Calibration
from .off_topic import WORDS, FitScore, Subspace, fit_levels, fit_signals

SUBSPACE_ROWS = 1500
ROUGH_ROWS = 1000
"""Enough validation rows, unless the threshold decides which answers are accepted."""


@dataclass(frozen=True)
class EncoderView:
    """Where an encoder puts the training texts, and the first validation rows."""

    subspace: Subspace | None
    encodings: np.ndarray | tf.Tensor
    """[rows, width]."""


@dataclass(frozen=True)
class FitCalibrator:
    builder: NetworkBuilder
    validation: LabelledRows
    off_topic: float | None

    def view_of(self, saved: SavedNetwork, judged_rows: int) -> EncoderView | None:
        """None unless the network is an encoder."""
        if not (encoder := self.builder.encoder) or saved.record.settings.model not in ENTRIES:
            return None
        row_sets = encoder.train.first(SUBSPACE_ROWS), encoder.validation.first(self._rows_to_use(judged_rows))
        trained, encodings = self._encodings(saved, *row_sets)
        return EncoderView(Subspace.around(trained), encodings)

    def add_to(
        self, calibration: Calibration, logits: np.ndarray, view: EncoderView | None
    ) -> tuple[Calibration, np.ndarray]:
        """Give the calibration its fit. The mask [rows] has the validation rows that their fit lets be accepted.

        `logits` [networks, rows, labels] are the blend's, and the `view` is its encoder's, if it has one.
        """
        judged_rows = logits.shape[1]
        count = self._rows_to_use(judged_rows)
        subspace, encodings = (view.subspace, tf.constant(view.encodings[:count])) if view else (None, None)
        multi_label, blended = self.builder.task.multi_label, calibration.blend.logits(logits[:, :count])
        words = _column(self.validation.first(count), WORDS).ragged()
        signals = fit_signals(blended, words, encodings, multi_label, subspace).numpy()
        score = FitScore.scaled_to(signals, multi_label, subspace)
        fits = score.of_signals(signals).numpy()
        levels = fit_levels(fits, self.off_topic)
        is_eligible = fits >= levels.least if self.off_topic else np.ones(judged_rows, bool)
        return replace(calibration, fit=score, fit_levels=levels, rejects_unfit=bool(self.off_topic)), is_eligible

    def moved_to(self, calibration: Calibration, refit: SavedNetwork) -> Calibration:
        """The calibration for the last network's refit. Fine-tuned anew, an encoder gives other encodings."""
        score, encoder = calibration.fit, self.builder.encoder
        if not (score and score.subspace and encoder and refit.record.settings.model == FINE_TUNED):
            return calibration
        (trained,) = self._encodings(refit, encoder.train.first(SUBSPACE_ROWS))
        return replace(calibration, fit=replace(score, subspace=Subspace.around(trained) or score.subspace))

    def _rows_to_use(self, judged_rows: int) -> int:
        return judged_rows if self.off_topic else min(judged_rows, ROUGH_ROWS)

    def _encodings(self, saved: SavedNetwork, *row_sets: LabelledRows) -> list[tf.Tensor]:
        """What an encoder makes of each set of rows: [rows, width]."""
        if saved.record.settings.model != FINE_TUNED:
            return [_column(rows, ENCODING).ragged().to_tensor() for rows in row_sets]
        network = self.builder.load(saved)
        assert isinstance(network, FineTunedNetwork)
        encode = tf.function(lambda ids: network.encode(ids.ragged()), [ID_LISTS_SPEC], autograph=False)
        return [encode(_column(rows, ENCODER_IDS)) for rows in row_sets]


def _column(rows: LabelledRows, feature: str) -> ValueLists:
    return ValueLists.of(pa.concat_tables(rows.pools([feature]))[feature])
