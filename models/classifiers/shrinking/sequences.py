"""Shrinks any Keras model on token ids. It rounds the weights, a rare token's more coarsely, and drops the rarest."""

from dataclasses import replace

import numpy as np

from ..network import Network, SequenceNetwork
from ..prediction import RowPredictor
from ..selection.off_topic import WORDS
from ..spelling import SpellingNetwork
from ..task import Task
from ..token_rows import hash_table
from ..training.rows import LabelledRows
from .ladder import RUNGS_PER_OCTAVE, Ladder, SmallNetwork
from .rounding import RoundedMatrix, RoundedWeights, matrices_among, typical_size

# Steps are in units of a weight's typical size.
FINEST_STEP, RUNGS = 2**-8, 136
"""For the commonest tokens' rows. The last rung's step is 1.4."""
LONGEST_ROW_STEP = 1.5
"""With a longer one, too little of a token's row is left to be worth its place in the vocabulary."""
LONGEST_LAYER_STEP = 0.5
"""It leaves about 3 bits."""
COMMON_TOKENS = 500
"""Past so many, a token's uses are taken to fall in proportion to its rank."""
LEAST_USEFUL_RUNG = 120
EXTRA_WORD_BYTES = 10
"""Of the graph's table of the words that only the pretrained vectors have."""


class SequenceLadder(Ladder):
    """A dropped token reads as an unknown one. Only rung 0 gives unknown words vectors from their spelling."""

    rungs, graph_bytes = RUNGS, 48_000

    def __init__(self, judged: Network, exported: Network, task: Task) -> None:
        super().__init__()
        self._judged, self._exported, self._task = judged, exported, task
        self._judged_values = matrices_among(judged.model.weights)
        self._exported_values = self._judged_values if exported is judged else matrices_among(exported.model.weights)
        self._token_rows = _without_spelling(judged).token_rows
        self._unknown_row = int(self._token_rows.unknown_rows.default_value)
        token_tables = {id(table) for table in judged.tables if table.shape[0] == self._token_rows.size}
        self._tables = {place for place in self._judged_values if id(judged.model.weights[place]) in token_tables}
        self._drops_tokens = bool(self._tables) and self._unknown_row < self._token_rows.size
        self._predictors: dict[bool, RowPredictor] = {}

    def small(self, rung: int) -> SmallNetwork:
        weights, kept_rows = self._rounded(self._exported, self._exported_values, rung), self._kept_rows(rung)
        size = weights.size + EXTRA_WORD_BYTES * max(kept_rows - self._unknown_row - 1, 0)
        if self._spells(rung):
            assert self._token_rows.speller
            network, lost = self._exported, ""
            size += sum(variable.numpy().nbytes for variable in self._token_rows.speller.variables)
        else:
            network = self._with_fewer_extra_words(_without_spelling(self._exported), kept_rows)
            lost = ", and no vectors from spellings" if isinstance(self._exported, SpellingNetwork) else ""
        summary = f"keeps {kept_rows:,} of its {self._token_rows.size:,} token vectors{lost}"
        return SmallNetwork(size, summary, lambda: weights.for_export(network.predict), network.lookups)

    def logits(self, rung: int, rows: LabelledRows) -> np.ndarray:
        self._rounded(self._judged, self._judged_values, rung).assign()
        spells = self._spells(rung)
        if spells not in self._predictors:
            network = self._judged if spells else _without_spelling(self._judged)
            self._predictors[spells] = RowPredictor(network, self._task)
        return self._predictors[spells].logits(rows)

    def least_bytes(self) -> int:
        return self.size(LEAST_USEFUL_RUNG)

    def words(self, rung: int) -> int:
        return min(self._kept_rows(rung), self._unknown_row) - 1 if self._token_rows.feature == WORDS else 0

    def _spells(self, rung: int) -> bool:
        keeps_all = self._kept_rows(rung) == self._token_rows.size
        return rung == 0 and keeps_all and isinstance(self._judged, SpellingNetwork)

    def _row_steps(self, rung: int) -> np.ndarray:
        """[rows]: infinite for the dropped tokens. Rows are in the order of their tokens' frequency."""
        steps = _step(rung) * np.sqrt(1 + np.arange(self._token_rows.size) / COMMON_TOKENS)
        return np.where(steps > LONGEST_ROW_STEP, np.inf if self._drops_tokens else LONGEST_ROW_STEP, steps)

    def _kept_rows(self, rung: int) -> int:
        return int(np.isfinite(self._row_steps(rung)).sum())

    def _rounded(self, network: Network, values: dict[int, np.ndarray], rung: int) -> RoundedWeights:
        layer_step, matrices = min(_step(rung) / 2, LONGEST_LAYER_STEP), {}
        for place, own in values.items():
            unit = typical_size(own) + 1e-12
            if place in self._tables:
                centre = own[self._unknown_row] if self._drops_tokens else 0.0
                matrices[place] = RoundedMatrix.of(own, unit * self._row_steps(rung), centre)
            else:
                matrices[place] = RoundedMatrix.of(own, unit * layer_step)
        return RoundedWeights(network.model.weights, matrices)

    def _with_fewer_extra_words(self, network: SequenceNetwork, kept_rows: int) -> SequenceNetwork:
        ids, rows = (column.numpy() for column in self._token_rows.unknown_rows.export())
        kept = np.flatnonzero((rows > self._unknown_row) & (rows < kept_rows))
        kept = kept[np.argsort(rows[kept])]
        token_rows = replace(self._token_rows, unknown_rows=hash_table(ids[kept], rows[kept], self._unknown_row))
        return SequenceNetwork(network.model, token_rows, [])


def _step(rung: int) -> float:
    return FINEST_STEP * 2 ** (rung / RUNGS_PER_OCTAVE)


def _without_spelling(network: Network) -> SequenceNetwork:
    inner = network.inner if isinstance(network, SpellingNetwork) else network
    assert isinstance(inner, SequenceNetwork)
    return inner
